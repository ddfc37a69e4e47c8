// @ts-check
// The timeline's rows: bars for a node, and stacked amounts for a group or a crowded node.
import { h } from "./dom.js";
import { amount, count, dateTime, span } from "./format.js";
import { changed, route, to } from "./route.js";
import { across, spanning } from "./timeline_axis.js";

/** What each kind of hold is called, in a bar's description and in the legend. @type {Record<HoldKind, {verb: string, legend?: string, mark?: string}>} */
export const kinds = {
  ended: { verb: "ran" },
  running: { verb: "running" },
  preempted: { verb: "preempted", legend: "preempted", mark: "▼" },
  failed: { verb: "failed", legend: "failed or lost", mark: "✕" },
  lost: { verb: "lost with its node", mark: "✕" },
  forecast: { verb: "forecast", legend: "forecast start" },
  reservation: { verb: "reserved", legend: "reservation" },
  clearing: { verb: "being cleared for it", legend: "clearing" },
  booking: { verb: "booked", legend: "booking" },
  maintenance: { verb: "maintenance", legend: "maintenance" },
  unhealthy: { verb: "unhealthy", legend: "unhealthy" },
  set_aside: { verb: "set aside", legend: "set aside" },
  down: { verb: "lost or stopped", legend: "node lost or stopped" },
};

/** @param {string} path */
const queueName = (path) => path.replace(/^root\./, "");

/** @param {Timeline} chart @param {number} colour */
export function ownerName({ owners, others, by }, colour) {
  if (colour === owners.length) return count(others, `other ${by.value}`);
  return by.value === "queue" ? queueName(owners[colour]) : owners[colour];
}

/** @param {Timeline} chart @param {number} n */
const quantity = ({ resource }, n) => `${amount(resource.value, n)} ${resource.value}`;

/** @param {Timeline} chart @param {TimelineRow} r */
export function row(chart, r) {
  const { name, href } = destination(chart, r), { fold, bars } = r;
  const about = fold && [chart.kind !== "node" && count(r.nodes, "node"), count(fold.allocations, "allocation")].filter(Boolean).join(" · ");
  return h("div.gantt-row", { "data-key": name },
    h("div.gantt-name", {}, h("a", { href }, name), about && h("small", {}, about)),
    h("div.gantt-tracks", {},
      fold && foldTrack(chart, fold),
      (bars || !fold) && h("div.gantt-track.gantt-lanes", { style: `--lanes:${r.lanes ?? 1}` }, bars?.map((b) => bar(chart, b, r.first)))));
}

/** Says a long prefix only once, as in rack-node-001 – 050. @param {string} first @param {string} last */
export function rangeName(first, last) {
  const prefix = first.replace(/\d+$/, "");
  if (first === last) return first;
  return `${first} – ${prefix.length > 3 && prefix === last.replace(/\d+$/, "") ? last.slice(prefix.length) : last}`;
}

/** A row opens into its nodes, a node into its own chart, and that into the node's page. @param {Timeline} chart @param {TimelineRow} r */
function destination({ kind, group }, { value, first, last }) {
  if (kind === "group") return { name: `${group.value} ${value}`, href: changed({ [`in.${group.value}`]: value }) };
  if (kind === "range") return { name: rangeName(first, last), href: changed({ first, last }) };
  return { name: first, href: route().params.node ? to("node", { id: first }) : changed({ node: first }) };
}

/** @param {Timeline} chart @param {TimelineBar} b @param {string} node */
function bar(chart, b, node) {
  const from = Math.max(b.from, chart.from, chart.known), until = Math.min(b.until ?? Infinity, chart.until);
  const { mark, verb } = kinds[b.kind], text = describe(chart, b);
  const past = b.kind === "running" ? `;--past:${((100 * (chart.now - from)) / Math.max(1, until - from)).toFixed(1)}%` : "";
  return h(`a.hold.${b.kind}.colour${b.colour}${b.guessed ? ".guessed" : ""}`, {
    "data-key": `${b.request ?? b.name} ${b.lane}`, href: b.request ? to("request", { id: b.request }) : to("node", { id: node }),
    title: text, "aria-label": text, tabindex: -1, style: `${spanning(chart, from, until)};--lane:${b.lane}${past}`,
  }, h("span", {}, b.request ?? [verb + gpusOnly(b), b.name].filter(Boolean).join(": ")), mark && h(`b.gantt-mark.${b.kind}`, {}, mark));
}

/** @param {TimelineBar} b */
const gpusOnly = (b) => (b.gpus ? `, GPU ${b.gpus.join(", ")} only` : "");

/** @param {Timeline} chart @param {TimelineBar} b */
function describe(chart, b) {
  const what = b.request
    ? `${b.request} in ${queueName(b.queue ?? "")}, ${quantity(chart, b.amount)}: ${kinds[b.kind].verb}`
    : `${kinds[b.kind].verb}${gpusOnly(b)}${b.name ? ` (${b.name})` : ""}`;
  const from = `from ${dateTime(b.from)}${b.or_earlier ? " or earlier" : ""}`;
  if (!b.until) return `${what}, ${from}, with no end set`;
  const expected = ["running", "forecast", "reservation"].includes(b.kind);
  const end = expected ? `${b.guessed ? "at a guess" : "expected"} until` : "until";
  return `${what}, ${from}, ${end} ${dateTime(b.until)}${b.or_earlier ? "" : ` (${span(b.until - b.from)})`}`;
}

/** @param {Timeline} chart @param {TimelineFold} fold */
function foldTrack(chart, fold) {
  const bandKinds = [...new Set(fold.bands.map((b) => b.kind))];
  return [
    h("div.gantt-track.gantt-fold", { role: "img", "aria-label": summary(chart, fold), tabindex: -1 },
      areas(chart, fold),
      h("i.gantt-ahead", { style: spanning(chart, chart.now, chart.until) }),
      fold.marks.map((m) => columnMark(chart, m))),
    bandKinds.length > 0 && h("div.gantt-track.gantt-lanes.gantt-bands", { style: `--lanes:${bandKinds.length}` }, fold.bands.map(({ kind, from, until, nodes }) => {
      const text = `${kinds[kind].legend} on ${count(nodes, "node")}, from ${dateTime(from)}${until < chart.until ? ` until ${dateTime(until)}` : " on"}`;
      return h(`i.hold.${kind}`, { role: "img", title: text, "aria-label": text, tabindex: -1, style: `${spanning(chart, from, until)};--lane:${bandKinds.indexOf(kind)}` });
    })),
  ];
}

/** One shape for each colour, from the floor up to its running total. The highest is drawn first. @param {Timeline} chart @param {TimelineFold} fold */
function areas(chart, { layers, capacity }) {
  /** @type {number[][]} */
  const totals = [];
  for (const { means } of layers) totals.push(means.map((mean, i) => mean + (totals.at(-1)?.[i] ?? 0)));
  const top = Math.max(capacity, ...(totals.at(-1) ?? []));
  return layers.map((layer, i) =>
    h(`i.owner.colour${layer.colour}`, { title: layerText(chart, layer), style: `clip-path:${outline(chart, totals[i], top)}` })).reverse();
}

/** @param {Timeline} chart @param {number[]} heights @param {number} top */
function outline(chart, heights, top) {
  const x = (/** @type {number} */ column) => across(chart, Math.max(chart.known, chart.from + column * chart.step)).toFixed(2);
  const y = (height = 0) => (100 - (height && Math.max(3, (100 * height) / top))).toFixed(1); // the least use still shows
  const steps = [...heights, 0].flatMap((height, i) => (height === (heights[i - 1] ?? 0) ? [] : [`${x(i)}% ${y(heights[i - 1])}%`, `${x(i)}% ${y(height)}%`]));
  return `polygon(0 100%,${steps.join()},100% 100%)`;
}

/** @param {Timeline} chart @param {TimelineLayer} layer */
const layerText = (chart, { colour, means }) => `${ownerName(chart, colour)} up to ${quantity(chart, Math.max(...means))}`;

/** @param {Timeline} chart @param {TimelineFold} fold */
function summary(chart, { layers, capacity, marks }) {
  const held = layers.map((layer) => layerText(chart, layer)).join(", ") || "none held";
  const sum = (/** @type {"preempted" | "failed"} */ kind) => marks.reduce((n, m) => n + m[kind], 0);
  return [`Of ${quantity(chart, capacity)}: ${held}`, cutShort(sum("preempted"), sum("failed"))].filter(Boolean).join(". ");
}

/** @param {number} preempted @param {number} failed */
const cutShort = (preempted, failed) =>
  [preempted && `${amount("", preempted)} preempted`, failed && `${amount("", failed)} failed or lost`].filter(Boolean).join(", ");

/** @param {Timeline} chart @param {TimelineFold["marks"][number]} mark */
function columnMark(chart, { column, preempted, failed }) {
  const from = chart.from + column * chart.step;
  return h("span.gantt-marks", { title: cutShort(preempted, failed), style: spanning(chart, from, from + chart.step) },
    preempted > 0 && h("b.gantt-mark.preempted", {}, kinds.preempted.mark), failed > 0 && h("b.gantt-mark.failed", {}, kinds.failed.mark));
}
