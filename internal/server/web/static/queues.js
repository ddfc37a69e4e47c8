// @ts-check
// The queue tree of each partition.
import { list } from "./api.js";
import { h } from "./dom.js";
import { amount, count, resourceNames } from "./format.js";
import { bar, card, empty, heading, legend, table } from "./parts.js";
import { to } from "./route.js";
import { usageCard } from "./usage.js";

export async function queuesPage() {
  const { rows, time } = await list("queues");
  const names = resourceNames(rows.map((q) => q.max));
  return [
    heading("Queues", legend([["used", "used"], ["over", "used past guarantee"], ["guarantee", "guarantee"], ["max", "max"]])),
    !names.length && empty("No nodes yet", "Queues share what nodes bring. Run ", h("code", {}, "allot agent"), " on a machine."),
    [...Map.groupBy(rows, (q) => q.partition)].map(([partition, queues]) => tree(partition, queues)),
    names.length > 0 && await usageCard(names, time),
  ];
}

/** @param {string} partition @param {Queue[]} queues */
function tree(partition, queues) {
  const names = resourceNames(queues.map((q) => q.max));
  // Sort by name, since the scheduling order would make the rows jump.
  const path = (/** @type {Queue} */ q) => q.queue.replaceAll(".", " ");
  const shown = queues.filter((q) => q.access || q.running).sort((a, b) => (path(a) < path(b) ? -1 : 1));
  return card(`Partition ${partition}`, table(["Queue", ...names], shown.map((q) =>
    [q.queue, label(q), ...names.map((name) => share(q, name, queues[0].max[name]))])));
}

/** @param {Queue} q */
function label(q) {
  const steps = q.queue.split(".");
  const waiting = h("a", { href: to("waiting", { queue: q.queue }) }, `${amount("", q.pending)} waiting`);
  const blocked = h("a", { href: to("waiting", { queue: q.queue, verdict: "blocked" }) }, `${amount("", q.blocked)} blocked`);
  return h("div", { style: `padding-left:${steps.length - 1}rem`, title: q.queue }, h("a", { href: to("requests", { queue: q.queue }) }, h("b", {}, steps.at(-1))),
    h("small", {}, `${count(q.running, "allocation")} running`, q.pending > 0 && [" · ", waiting], !!q.blocked && [" · ", blocked]));
}

/** @param {Queue} q @param {string} name @param {number} whole */
function share(q, name, whole) {
  const [used, guarantee, max] = [q.used, q.guarantee, q.max].map((r) => r?.[name] ?? 0);
  return [bar(whole, { max, over: used, used: Math.min(used, guarantee), guarantee }),
    h("small", {}, h("b", {}, amount(name, used)), ` · guarantee ${amount(name, guarantee)} · max ${amount(name, max)}`)];
}
