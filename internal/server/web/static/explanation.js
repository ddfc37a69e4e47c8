// @ts-check
// Why a request waits, in words and in charts, and when it will start.
import { viewSoon } from "./api.js";
import { now } from "./clock.js";
import { h, onClick, redraw } from "./dom.js";
import { amount, count, dateTime, words } from "./format.js";
import { bar, card, link, note, table } from "./parts.js";
import { verdicts } from "./waiting.js";

/** @type {Record<string, string>} */
const checks = {
  partition: "in another partition", dedicated: "dedicated to others", constraint: "the wrong KEY", maintenance: "in maintenance",
  spread: "at the limit for their KEY", insufficient: "too little KEY", reserved: "reserved for others", locality: "not preferred",
  borrow_wait: "not yet open to borrowing", same: "not in the same KEY as the rest", unhealthy: "unhealthy", set_aside: "set aside",
  window: "due for maintenance", booked: "booked for others", failed_here: "its work has failed there",
};

/** How old a forecast may be before the page says so. */
const freshMillis = 10000;
/** Counts the clicks on Ask again. As a parameter, it gets past the cache. */
let forecastAttempt = 0;

onClick("#forecast", () => {
  forecastAttempt++;
  redraw();
});

/** @param {RequestNow} request */
export function explanationCard({ why, explained }) {
  const title = !why.verdict ? "Being stopped" : why.down ? "Needs a node that is down" : verdicts[why.verdict]?.[0] ?? "Waiting";
  return card(title, explanation(explained));
}

/** It leaves out the rows that a forecast may correct. @param {Explained} explained @returns {Child} */
const explanation = ({ summary, rows, next }) =>
  [h("p.summary", {}, summary), rowList((rows ?? []).filter((row) => !row.forecast)), next && explanation(next)];

/** @param {ExplainedRow[]} rows */
const rowList = (rows) => h("dl", {}, rows.map(({ form, term, detail }) =>
  (form === "note" ? h("dd.whole", {}, detail) : [term?.trim() && h("dt", {}, term.trim()), h("dd", {}, detail)])));

/** The page does not wait for a forecast, which may take seconds. @param {string} id @param {string} basis */
export function forecastCard(id, basis) {
  const forecast = viewSoon("forecast", { id, basis, attempt: String(forecastAttempt) });
  if (!forecast) return card("Expected start", note("Working it out…"));
  const { time, expected_start: start, rows, busy } = forecast, old = now() - time > freshMillis;
  return card("Expected start",
    start !== undefined && start > time && h("p.summary", {}, dateTime(start)), rowList(rows),
    (old || busy) && note(`As of ${dateTime(time)}. `, h("button", { id: "forecast" }, "Ask again")));
}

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
