// @ts-check
// The queue tree of each partition, and how each queue stands against its share.
import { view } from "./api.js";
import { curvesCard } from "./curves.js";
import { h } from "./dom.js";
import { amount, count, meanAmount, resourceNames, resources } from "./format.js";
import { bar, card, empty, heading, legend, note, pager, table } from "./parts.js";
import { to } from "./route.js";

/** @param {import("./route.js").Params} params */
export async function queuesPage(params) {
  const reply = await view("queues", { page: params.page }), { partitions, queues, page } = reply;
  const names = reply.resources ?? [], byPartition = Map.groupBy(queues, (q) => q.partition);
  return [
    heading("Queues", legend([["used", "used"], ["over", "used past guarantee"], ["guarantee", "guarantee"], ["max", "max"]])),
    !names.length && empty("No nodes yet", "Queues share what nodes bring. Run ", h("code", {}, "allot agent"), " on a machine."),
    partitions?.map((p) => byPartition.has(p.partition) && tree(p, byPartition.get(p.partition) ?? [])),
    page.pages > 1 && pager(page, "queue"),
    names.length > 0 && await curvesCard(names, partitions ?? []),
  ];
}

/** @param {PartitionSummary} partition @param {Queue[]} queues */
function tree(partition, queues) {
  const names = resourceNames([partition.total, ...queues.map((q) => q.used)]), fair = queues.filter((q) => q.users?.length);
  return card(`Partition ${partition.partition}`, summary(partition),
    h("div.shares", {}, table(["Queue", ...names], queues.map((q) => [q.queue, label(q), ...names.map((name) => share(q, name, partition.total[name] ?? 0))]))),
    fair.length > 0 && pastOfUsers(fair),
    queues.some((q) => q.past_use || q.users) && note("Past use is a mean in which old use fades by half with each half_life. A queue or a user with more of it is served later."));
}

/** @param {PartitionSummary} p */
function summary(p) {
  if (!resourceNames([p.total]).length) return note("None of its nodes is in service, so there is nothing to share. ", h("a", { href: to("nodes") }, "See the nodes"));
  const standings = Object.entries({ "Over their guarantee": p.over, "Under their guarantee, with work waiting": p.under, "At their max": p.at_max, Stopped: p.stopped });
  const said = standings.filter(([, some]) => some.count).map(([standing, { names, count: all }]) => {
    const shown = (names ?? []).map((name) => name.replace(/^root\./, ""));
    return h("span", {}, `${standing}: `, h("b", {}, shown.join(", ")), all > shown.length && ` and ${amount("", all - shown.length)} more`, ". ");
  });
  return note(said.length ? said : "No queue is over its guarantee, and none waits under it.");
}

/** @param {Queue} q */
function label(q) {
  const steps = q.queue.split(".");
  const waiting = h("a", { href: to("waiting", { queue: q.queue }) }, `${amount("", q.pending)} waiting`);
  const blocked = h("a", { href: to("waiting", { queue: q.queue, verdict: "blocked" }) }, `${amount("", q.blocked)} blocked`);
  return h("div", { style: `padding-left:${steps.length - 1}rem`, title: q.queue }, h("a", { href: to("requests", { queue: q.queue }) }, h("b", {}, steps.at(-1))),
    h("small", {}, `${count(q.running, "allocation")} running`, q.pending > 0 && [" · ", waiting], !!q.blocked && [" · ", blocked]),
    q.stopped && h("small.standing.stopped", {}, "stopped: it takes no new requests"),
    q.over && h("small.standing.is-over", {}, `over its guarantee by ${resources(q.over)}`),
    q.at_max && h("small.standing.is-over", {}, `at its max of ${q.at_max.join(" and ")}`),
    q.under && h("small.standing", {}, "under its guarantee, with work waiting"));
}

/** @param {Queue} q @param {string} name @param {number} whole */
function share(q, name, whole) {
  const [used, guarantee, max] = [q.used, q.guarantee, q.max].map((r) => r?.[name] ?? 0);
  return [bar(whole, { max, over: used, used: Math.min(used, guarantee), guarantee }),
    h("small", {}, h("b", {}, amount(name, used)), ` · guarantee ${amount(name, guarantee)} · `, h("span", {}, `max ${amount(name, max)}`)),
    q.past_use && h("small", {}, `past use ${meanAmount(name, q.past_use[name])}`)];
}

/** @param {Queue[]} leaves */
const pastOfUsers = (leaves) => h("div", {}, h("h3", {}, "Users with the most past use"), table(["User", "Queue", "Uses now", "Past use"], leaves.flatMap((q) => (q.users ?? []).map((u) =>
  /** @type {[string, ...Child[]]} */ ([`${q.queue} ${u.user}`, h("a", { href: to("requests", { user: u.user }) }, u.user), q.queue, resources(u.used), resources(u.past, meanAmount)])))));
