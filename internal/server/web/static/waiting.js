// @ts-check
// The waiting requests, grouped by reason. Only the oldest few of each group are fetched.
import { list } from "./api.js";
import { h } from "./dom.js";
import { amount, count, resources } from "./format.js";
import { age } from "./clock.js";
import { card, empty, heading, link, nextPage, note, table } from "./parts.js";
import { changed, to } from "./route.js";

const mostShapes = 2000;
/** @type {Record<string, [title: string, meaning: string]>} */
export const verdicts = {
  never_fits: ["Does not fit", "These would not fit the nodes that are up, even if those were empty."],
  limit: ["Held by a limit", "A limit stops these, whatever room there is."],
  no_room: ["No room", "No eligible node has room now."],
  preempting: ["Room is being cleared", "Other work has been told to stop."],
  delayed: ["Delayed", "There is room, but these hold out for a better place."],
  blocked: ["Blocked", "These wait for other requests or for a start time, and not for room."],
};

/** @param {import("./route.js").Params} params */
export async function waitingPage({ queue, verdict, page }) {
  const demand = await list("demand", { queue }, mostShapes);
  const groups = [];
  for (const [code, [title, meaning]] of Object.entries(verdicts)) {
    const pending = demand.rows.reduce((sum, d) => sum + (d.verdicts[code] ?? 0), 0);
    const uncounted = demand.next || code === "blocked"; // blocked requests make no demand
    if ((verdict && verdict !== code) || (!pending && !uncounted)) continue;
    const { rows, time, next } = await list("requests", { queue, verdict: code, page }, verdict ? 100 : 10);
    if (!rows.length) continue;
    const known = count(Math.max(pending, rows.reduce((sum, r) => sum + r.pending, 0)), "allocation");
    const total = uncounted && (next || page) ? `At least ${known}` : known;
    groups.push(card(title, note(`${total}. ${meaning}`),
      table(["Request", "Queue", "Each asks", "Waiting", "Waited"], rows.map((r) => [r.request, [link("request", r.request), r.down_count !== undefined && h("small", {}, ` needs ${count(r.down_count, "node")} back up`)], r.queue,
        resources(r.resources), `${amount("", r.pending)} of ${amount("", r.count)}`, age(r.waiting_since)])),
      verdict ? nextPage(next) : next && note(h("a", { href: changed({ verdict: code }) }, "Show more →"))));
  }
  return [
    heading(queue ? `Waiting in ${queue}` : "Waiting", (queue || verdict) && h("a", { href: to("waiting") }, "All that waits")),
    groups.length ? groups : empty("Nothing waits", "A request that cannot start at once shows here, with the reason."),
  ];
}
