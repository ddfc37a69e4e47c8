// @ts-check
// Each queue's mean use over time, from exact resource-seconds.
import { Refusal, list } from "./api.js";
import { h } from "./dom.js";
import { amount, dateTime } from "./format.js";
import { card, choice, chosen, note, percent } from "./parts.js";

const columns = 30, mostQueues = 12;
/** @type {Record<string, number>} */
const periods = { "5 minutes": 3e5, "1 minute": 6e4, "1 hour": 36e5, "1 day": 864e5, "30 days": 2592e6 };

/** @typedef {{from: number, to: number, rows: Usage[]}} Slice */
/** A slice that has ended never changes, so it is asked for once. @type {Slice[]} */
let known = [];

/** @param {number} from @param {number} to @returns {Promise<Slice>} */
async function slice(from, to) {
  try {
    return known.find((s) => s.from === from && s.to === to) ??
      { from, to, rows: (await list("usage", { from: String(from), to: String(to), at: "" })).rows };
  } catch (error) {
    if (error instanceof Refusal && error.code === "not_kept") return { from, to, rows: [] };
    throw error;
  }
}

/** @param {string[]} names @param {number} now */
export async function usageCard(names, now) {
  const resource = chosen("resource", names), step = periods[chosen("period", Object.keys(periods))] / columns;
  const start = (Math.ceil(now / step) - columns) * step, slices = [];
  for (let from = start; from < now; from += step) slices.push(await slice(from, Math.min(from + step, now)));
  known = slices;
  const series = meansByQueue(slices, resource), shown = series.slice(0, mostQueues);
  const top = Math.max(...shown.map((s) => s.peak));
  return card("Use over time",
    h("div.heading", {}, note(`${dateTime(start)} to ${dateTime(now)}, over all partitions, on one scale.`),
      choice("Resource", "resource", names), choice("Period", "period", Object.keys(periods))),
    !series.length && note(`No queue held any ${resource} in this period.`),
    h("div.charts", {}, shown.sort((a, b) => a.queue.localeCompare(b.queue)).map(({ queue, means, peak }) => h("figure", {},
      h("div.columns", { "aria-hidden": "true" }, means.map((mean, i) =>
        h("i", { style: `height:${percent(mean, top)}`, title: `${dateTime(start + i * step)}: ${amount(resource, mean)}` }))),
      h("figcaption", {}, h("b", {}, queue), h("small", {}, `highest mean: ${amount(resource, Number(peak.toPrecision(3)))} ${resource}`))))),
    series.length > mostQueues && note(`These are the ${mostQueues} busiest of ${series.length} queues.`));
}

/** The busiest first. @param {Slice[]} slices @param {string} resource */
function meansByQueue(slices, resource) {
  /** @type {Map<string, number[]>} */
  const byQueue = new Map();
  slices.forEach(({ from, to, rows }, i) => {
    for (const row of rows) {
      const means = byQueue.get(row.queue) ?? Array(columns).fill(0);
      means[i] += ((row.resource_seconds[resource] ?? 0) * 1000) / (to - from);
      byQueue.set(row.queue, means);
    }
  });
  return [...byQueue].map(([queue, means]) => ({ queue, means, peak: Math.max(...means) }))
    .filter((s) => s.peak > 0).sort((a, b) => b.peak - a.peak);
}
