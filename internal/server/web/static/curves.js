// @ts-check
// Each partition's use over time, stacked by queue.
import { view } from "./api.js";
import { h } from "./dom.js";
import { amount, count, dateTime, meanAmount } from "./format.js";
import { card, choice, chosen, legend, note, percent } from "./parts.js";

/** @type {Record<string, number>} */
const periods = { "5 minutes": 3e5, "1 minute": 6e4, "1 hour": 36e5, "1 day": 864e5, "30 days": 2592e6 };

/** @param {string[]} names @param {PartitionSummary[]} partitions */
export async function curvesCard(names, partitions) {
  const resource = chosen("resource", names), millis = String(periods[chosen("period", Object.keys(periods))]);
  const curves = await view("curves", { resource, millis }), { edges, beginning: { time: began, trimmed } } = curves;
  if (curves.lacks_history) return card("Use over time", note("The server is still reading its history."));
  return card("Use over time",
    h("div.heading", {}, note(`${dateTime(edges[0])} to ${dateTime(edges[edges.length - 1])}.`),
      choice("Resource", "resource", names), choice("Period", "period", Object.keys(periods))),
    began > edges[0] && note(trimmed ? `The log is trimmed, so use before ${dateTime(began)} is not known.` : `The cluster began at ${dateTime(began)}.`,
      " The time before is hatched, and left out of the means."),
    !curves.partitions && note(`No queue held any ${resource} in ${trimmed ? "the time that is kept" : "this period"}.`),
    h("div.charts", {}, curves.partitions?.map((p) =>
      chart(p, curves, resource, partitions.find((known) => known.partition === p.partition)?.total[resource] ?? 0))));
}

/** The curves to stack, each with its colour. They are in the order of their names, so that colours seldom change. @param {PartitionCurves} p */
function layersOf({ total, busiest, others }) {
  const layers = busiest.toSorted((a, b) => a.queue.localeCompare(b.queue)).map((curve, i) => ({ ...curve, colour: `colour${i}` }));
  const rest = (/** @type {(c: Curve) => number} */ of) => Math.max(0, busiest.reduce((left, c) => left - of(c), of(total)));
  if (others) layers.push({ queue: count(others, "other queue"), colour: "colour8", mean: rest((c) => c.mean), means: total.means.map((_, i) => rest((c) => c.means[i])) });
  return layers;
}

/** @param {PartitionCurves} p @param {Views["curves"]} curves @param {string} resource @param {number} capacity */
function chart(p, { edges, beginning }, resource, capacity) {
  const layers = layersOf(p), peak = Math.max(...p.total.means), top = Math.max(peak, capacity);
  const column = (/** @type {number} */ i) => {
    if (edges[i + 1] <= beginning.time) return h("span.unknown", { title: "not in the log" });
    const title = [`${dateTime(edges[i])}: ${meanAmount(resource, p.total.means[i])}`, ...layers.map((l) => `${l.queue}: ${meanAmount(resource, l.means[i])}`)].join("\n");
    return h("span", { title }, layers.map((l) => l.means[i] > 0 && h(`i.${l.colour}`, { style: `height:${percent(l.means[i], top)}` })));
  };
  return h("figure", { "data-key": p.partition },
    h("figcaption", {}, h("b", {}, `Partition ${p.partition}`),
      h("small", {}, `mean ${meanAmount(resource, p.total.mean)} · highest mean ${meanAmount(resource, peak)} · ${amount(resource, capacity)} ${resource} to share now`)),
    h("div.columns", { "aria-hidden": "true", "data-top": meanAmount(resource, top) }, p.total.means.map((_, i) => column(i))),
    legend(layers.map((l) => [l.colour, `${l.queue.replace(/^root\./, "")}: mean ${meanAmount(resource, l.mean)}`])));
}
