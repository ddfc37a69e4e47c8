// @ts-check
// The filters and the cells that the Requests and Waiting lists share.
import { now } from "./clock.js";
import { h } from "./dom.js";
import { amount, count, dateTime, resourceNames, span } from "./format.js";
import { indexLegend, indexStrip } from "./indexes.js";
import { field, link } from "./parts.js";
import { changed, route, to } from "./route.js";

const shownLabels = 3;
/** @type {Record<string, string>} */
const conditions = { success: "", failure: " fails", any: " ends" };
/** @type {Record<string, [when: string, why: string]>} */
const noStarts = {
  never_fits: ["never", "as the nodes and queues are"],
  dropped: ["never", "its max_wait ends first"],
  blocked: ["never", "unless something changes"],
  skipped: ["not as things stand", "it is expected to be skipped"],
  too_far: ["not known", "too much work is ahead"],
  busy: ["not known yet", ""],
};

/** A choice that is off by default. @param {string} label @param {string} name @param {Record<string, string>} titles @param {string} [hint] */
export function filterChoice(label, name, titles, hint) {
  const options = Object.entries({ "": "Any", ...titles }).map(([value, title]) => h("option", { value, selected: value === (route().params[name] ?? "") }, title));
  return h("label", { "data-key": name }, label, h("select", { name }, options), hint && h("span.hint", { role: "alert" }, hint));
}

/** @param {FilterHints} hints @param {Child[]} choices */
export const filters = (hints, ...choices) => h("div.list-filters", { role: "search" },
  field("Find", "find", "part of an id or a queue", hints.find), field("User", "user", "", hints.user), field("Queue", "queue", "", hints.queue),
  choices, field("Label", "label", "key=value", hints.label));

/** @param {import("./route.js").Params} params */
export const isFiltered = (params) => ["find", "user", "queue", "label", "state", "reason", "verdict"].some((name) => params[name]);

export const clearFilters = () => isFiltered(route().params) && h("a", { href: to(route().page) }, "Clear the filters");

/** Each label, with the filter that selects it. That is JSON if key=value would be misread. @param {Record<string, string>} labels */
export const labelsOf = (labels = {}) => Object.entries(labels).map(([key, value]) =>
  ({ text: `${key}=${value}`, filter: /^\s|,|\s$/.test(value) ? JSON.stringify({ [key]: value }) : `${key}=${value}` }));

/** @param {RequestRow} r */
export function nameCell(r) {
  const labels = labelsOf(r.labels);
  return [
    link("request", r.request),
    r.after && h("small", {}, "after ", r.after.map((d, i) => [i > 0 && ", ", link("request", d.request), conditions[d.on]]), more(r.after_count, r.after.length)),
    labels.length > 0 && h("small.list-labels", {},
      labels.slice(0, shownLabels).map(({ text, filter }) => [h("a", { href: changed({ label: filter }) }, text), " "]), more(labels.length, shownLabels)),
  ];
}

const more = (total = 0, shown = 0) => total > shown && ` and ${amount("", total - shown)} more`;

/** @param {RequestRow} r */
export const queueCell = (r) => h("a.list-quiet", { href: changed({ queue: r.queue }) }, r.queue);

/** @param {RequestRow} r */
export function asksCell(r) {
  const kind = r.gang ? "gang" : r.map && "array";
  const asks = resourceNames([r.resources]).map((name, i) => [i > 0 && ", ", h("span.list-amount", {}, `${amount(name, r.resources?.[name])} ${name}`)]);
  return [asks, kind && h("small", {}, `${kind} of ${amount("", r.count)}`, !!r.max_running && `, ${amount("", r.max_running)} at a time`)];
}

/** @param {RequestRow} r */
export function allocationsCell(r) {
  if (r.map) return indexStrip(r.map);
  return [r.running && `${amount("", r.running)} running`, r.pending && `${amount("", r.pending)} waiting`].filter(Boolean).join(", ");
}

/** @param {RequestRow[]} rows */
export const rowsLegend = (rows) => indexLegend(rows.flatMap((r) => r.map ?? []));

/** @param {RequestRow} r @param {ExpectedStarts | undefined} starts */
export function startCell(r, starts) {
  if (r.state !== "waiting") return "";
  if (r.down_count) return ["not known", h("small", {}, `needs ${count(r.down_count, "node")} back up`)];
  const start = r.verdict === "never_fits" ? { no_start: r.verdict } : starts?.[r.request];
  if (!start) return h("span.list-quiet", {}, "not known yet");
  const [when, why] = start.at ? [until(start.at), caveats(r, start)] : noStarts[start.no_start ?? ""] ?? ["not known"];
  const notBefore = r.not_before && r.not_before > now() && `not before ${dateTime(r.not_before)}`;
  return [h("span", { title: !!start.at && dateTime(start.at) }, when), (notBefore || why) && h("small", {}, notBefore || why)];
}

/** @param {RequestRow} r @param {ExpectedStart} start */
const caveats = (r, start) => [r.count > 1 && !r.gang && "its next index", start.guess && "by a guess"].filter(Boolean).join(", ");

/** @param {number} time */
function until(time) {
  const left = time - now(), slack = 5000;
  if (left > 0) return `in ${span(left + 999)}`;
  return left > -slack ? "at any moment" : `was due ${span(-left)} ago`;
}
