// @ts-check
// The timeline's scale of time, and what is drawn across all its rows.
import { present } from "./clock.js";
import { h } from "./dom.js";
import { dateTime } from "./format.js";
import { changed, route } from "./route.js";

const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
const tickSteps = [15 * second, minute, 5 * minute, 15 * minute, 2 * hour, 6 * hour, 2 * day, 7 * day];
const mostTicks = 8;

/** How far across the chart a time is, in percent. @param {Timeline} chart @param {number} time */
export const across = ({ from, until }, time) => Math.min(100, Math.max(0, (100 * (time - from)) / (until - from)));

/** The style of an element that spans a time. @param {Timeline} chart @param {number} from @param {number} until */
export const spanning = (chart, from, until) =>
  `left:${across(chart, from).toFixed(2)}%;width:${(across(chart, until) - across(chart, from)).toFixed(2)}%`;

/** The URL of this chart at a moment, if that has been and is kept. @param {number} time @param {number} known */
export const momentURL = (time, known) => time >= known && time <= present() && changed({ at: new Date(time).toISOString() });

/** Round times in the reader's zone. @param {Timeline} chart */
function ticks({ from, until }) {
  const step = tickSteps.find((s) => (until - from) / s <= mostTicks) ?? 7 * day;
  const offset = (/** @type {number} */ time) => new Date(time).getTimezoneOffset() * minute;
  const all = [];
  for (let local = Math.ceil((from - offset(from)) / step) * step; local + offset(local) < until; local += step) {
    const time = local + offset(local), date = new Date(time);
    const label = local % day === 0 && step > minute
      ? date.toLocaleDateString([], { month: "short", day: "numeric" })
      : date.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", second: step < minute ? "2-digit" : undefined, hourCycle: "h23" });
    all.push({ time, label });
  }
  return all;
}

/** @param {Timeline} chart */
export const axis = (chart) => h("div.gantt-axis", {}, h("div.gantt-track", {},
  ticks(chart).filter(({ time }) => Math.abs(across(chart, time) - 50) < 47).map(({ time, label }) =>
    h("a.gantt-tick", { "data-key": time, href: momentURL(time, chart.known), title: dateTime(time), style: `left:${across(chart, time).toFixed(2)}%` }, label))));

/** @param {Timeline} chart */
export const overlay = (chart) => h("div.gantt-overlay", { "aria-hidden": "true" },
  ticks(chart).map(({ time }) => h("i.gantt-grid", { style: spanning(chart, time, time) })),
  chart.known > chart.from && h("div.gantt-unknown", { style: spanning(chart, chart.from, chart.known) },
    h("span", {}, chart.trimmed ? "Trimmed from the log" : "Before the cluster began")),
  !!chart.forecast && chart.forecast < chart.until && h("div.gantt-unforecast", { style: spanning(chart, chart.forecast, chart.until) },
    h("span", {}, "Starts not forecast")),
  h("div.gantt-now", { style: spanning(chart, chart.now, chart.now) }, h("b", {}, route().params.at ? "then" : "now")));
