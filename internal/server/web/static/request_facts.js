// @ts-check
// What a request asked for, how far it has come, and the requests that it has to do with.
import { h } from "./dom.js";
import { amount, count, dateTime, resources, span, words } from "./format.js";
import { card, link } from "./parts.js";
import { to } from "./route.js";
import { labelsOf } from "./rows.js";

/** @typedef {[term: string, detail: Child]} Fact a fact with no detail is left out */

const relationTerms = {
  successor: "submitted again as", dependency: "runs after", dependent: "blocks", preempted: "has preempted", preempted_by: "preempted for",
};
const conditions = { success: "must complete", failure: "must fail", any: "must end" };

/** @param {RequestPage} request */
export function factsCard(request) {
  const lists = [[...progress(request), ...request.relations.map(relation)], terms(request)].map((facts) => facts.filter(([, detail]) => detail));
  return lists.flat().length > 0 && card("Details", h("div.side-by-side", {},
    lists.map((facts) => h("dl", {}, facts.map(([term, detail]) => [h("dt", {}, term), h("dd", {}, detail)])))));
}

/** @param {RequestPage} request @returns {Fact[]} */
function progress({ story, asks, ending, tally }) {
  const { submitted, started, finished, outcome } = story;
  /** @param {number | undefined} time @param {number | undefined} since */
  const after = (time, since) => time !== undefined && dateTime(time) + (since === undefined ? "" : `, after ${span(time - since)}`);
  return [
    ["submitted", after(submitted, undefined)],
    ["started", after(started, submitted)],
    ["finished", after(finished, started ?? submitted)],
    ["outcome", outcome && words(outcome) + (ending ? `: ${ending}` : story.exit_code === 0 ? ", with exit code 0" : "")],
    ["failed on", story.node && link("node", story.node)],
    [asks?.gang ? "members" : "array", tally],
  ];
}

/** @param {RequestPage} request @returns {Fact[]} */
function terms({ story, terms = {}, asks }) {
  const labels = labelsOf(story.labels);
  /** @type {Fact[]} */
  const kept = [
    ["queue", story.queue && h("a", { href: to("requests", { queue: story.queue }) }, story.queue)],
    ["labels", labels.length > 0 && labels.map(({ text, filter }) => h("a.chip", { href: to("requests", { label: filter }) }, text))],
  ];
  if (!asks) return kept;
  const { count: size, priority, max_running } = asks;
  return [
    ["asks", resources(asks.resources) + (size > 1 ? `, for each of ${count(size, "allocation")}` : "")],
    ["gang", asks.gang && `all ${amount("", size)} start together, or none`],
    ...kept,
    ["partition", asks.partition !== "default" && asks.partition],
    ["priority", priority !== 0 && String(priority)],
    ["max_running", !!max_running && amount("", max_running)],
    ["not before", !!terms.not_before && dateTime(terms.not_before)],
    ["estimate", terms.estimate],
    ["max_run", terms.max_run],
    ["max_wait", terms.max_wait],
    ["retries", !!terms.retries && String(terms.retries)],
  ];
}

/** @param {Relation} relation @returns {Fact} */
function relation({ kind, relatives, total, recent }) {
  const more = total - relatives.length;
  return [relationTerms[kind], [
    relatives.map((r) => h("div", {}, link("request", r.request), " ", h("span.aside", {}, [
      r.on && conditions[r.on], r.allocations && count(r.allocations, "allocation"), standing(r),
    ].filter(Boolean).join(" · ")))),
    more > 0 && h("div.aside", {}, `and ${amount("", more)} more`),
    recent && h("div.aside", {}, "counted in its latest decisions only"),
  ]];
}

/** @param {Relative} r */
const standing = (r) => (r.state ? words(r.outcome ?? r.state) : "no longer kept");
