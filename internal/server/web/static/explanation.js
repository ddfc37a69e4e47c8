// @ts-check
// The charts of why a request waits.
import { h } from "./dom.js";
import { amount, count, words } from "./format.js";
import { bar, card, link, note, table } from "./parts.js";

/** @type {Record<string, string>} */
const checks = {
  partition: "in another partition", dedicated: "dedicated to others", constraint: "the wrong KEY", maintenance: "in maintenance",
  spread: "at the limit for their KEY", insufficient: "too little KEY", reserved: "reserved for others", locality: "not preferred",
  borrow_wait: "not yet open to borrowing", same: "not in the same KEY as the rest", unhealthy: "unhealthy", set_aside: "set aside",
  window: "due for maintenance", booked: "booked for others", failed_here: "its work has failed there",
};

/** @param {Why} why */
export function explanationCharts(why) {
  // These charts count only the nodes that are up, and none that the request may not use.
  if (why.down || why.limits?.some((l) => l.code === "no_access")) return [];
  const short = (why.nearest?.reasons ?? []).filter((r) => r.need !== undefined);
  const limits = (why.limits ?? []).filter((l) => l.key);
  return [
    limits.length > 0 && card("Limits", limits.map(limit)),
    why.nearest && short.length > 0 && card("The nearest node", note(link("node", why.nearest.node), " comes closest."), short.map(shortage)),
    why.reasons?.length > 0 && card("Nodes that fail each check",
      note(`Eligible: ${amount("", why.eligible)} of ${count(why.nodes, "node")}. A node counts under each check that it fails.`),
      table(["Check", "Nodes that fail it", "Fail nothing else"], why.reasons.map((r) => [r.code + r.key,
        checks[r.code]?.replace("KEY", () => r.key) ?? words(r.code),
        [bar(why.nodes, { max: why.nodes, over: r.nodes }), h("small", {}, `${amount("", r.nodes)} of ${count(why.nodes, "node")}`)],
        count(r.only, "node")]))),
  ];
}

/** Bars on one scale. @param {string} title @param {string} resource @param {[label: string, n: number, kind: string][]} rows */
function comparison(title, resource, rows) {
  const whole = Math.max(...rows.map(([, n]) => n));
  return [h("h3", {}, title), h("div.compare", {}, rows.map(([label, n, kind]) =>
    [h("span", {}, label), bar(whole, { [kind]: n }), h("b", {}, amount(resource, n))]))];
}

/** @param {Shortage} r */
const shortage = (r) => comparison(r.key, r.key, [["One allocation asks", r.need ?? 0, "over"],
  r.total === undefined ? ["Free on the node", r.have ?? 0, "used"] : ["The node has in all", r.total, "used"]]);

/** @param {Limit} l */
const limit = (l) => comparison(`${words(l.code)} of ${l.key} in ${l.queue}`, l.key,
  [["Used now", l.used, "used"], ["With this request", l.used + l.need, "over"], ["Allowed", l.limit, "max"]]);
