// @ts-check
// The charts of why a request waits.
import { h } from "./dom.js";
import { amount, count, words } from "./format.js";
import { bar, card, link, note, table } from "./parts.js";

/** @param {any} why */
export function explanationCharts(why) {
  const short = (why.nearest?.reasons ?? []).filter((/** @type {any} */ r) => r.need !== undefined);
  return [
    why.limits?.some((/** @type {any} */ l) => l.key) && card("Limits", why.limits.filter((/** @type {any} */ l) => l.key).map(limit)),
    short.length > 0 && card("The nearest node", note(link("node", why.nearest.node), " comes closest."), short.map(shortage)),
    why.reasons?.length > 0 && card("Nodes that fail each check",
      note(`Eligible: ${amount("", why.eligible)} of ${count(why.nodes, "node")}. A node counts under each check that it fails.`),
      table(["Check", "Nodes that fail it", "Fail nothing else"], why.reasons.map((/** @type {any} */ r) => [r.code + r.key,
        `${words(r.code)} ${r.key ?? ""}`,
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

/** @param {any} r */
const shortage = (r) => comparison(r.key, r.key, [["One allocation asks", r.need, "over"],
  r.total === undefined ? ["Free on the node", r.have, "used"] : ["The node has in all", r.total, "used"]]);

/** @param {any} l */
const limit = (l) => comparison(`${words(l.code)} of ${l.key} in ${l.queue}`, l.key,
  [["Used now", l.used, "used"], ["With this request", l.used + l.need, "over"], ["Allowed", l.limit, "max"]]);
