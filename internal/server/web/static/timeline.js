// @ts-check
// Who held which nodes over a period, and who is expected to next.
import { view } from "./api.js";
import { h, redraw } from "./dom.js";
import { count, dateTime } from "./format.js";
import { empty, field, heading, link, note, pager } from "./parts.js";
import { changed, route } from "./route.js";
import { axis, overlay } from "./timeline_axis.js";
import { readout, wayBack } from "./timeline_input.js";
import { kinds, ownerName, row } from "./timeline_rows.js";

/** @typedef {import("./route.js").Params} Params */

const filters = { node: "n1", user: "ann", queue: "ml", request: "ann/train" };

/** The URL whose forecast has come. */
let forecastFor = "";
addEventListener("hashchange", () => (forecastFor = ""));

/** A chart is first drawn without its forecast. Once that has come, only the view that has it is asked for. @param {Params} params */
async function load(params) {
  const { hash } = location;
  const whole = forecastFor === hash && (await view("timeline_forecast", params).catch(() => undefined));
  if (whole) return whole;
  forecastFor = "";
  const chart = await view("timeline", params);
  if (chart.waiting) {
    view("timeline_forecast", params).then(() => {
      forecastFor = hash;
      redraw();
    }, () => {}); // the chart stands without it, and asks again
  }
  return chart;
}

/** @param {Params} params */
export async function timelinePage(params) {
  const chart = await load(params);
  const narrowed = Object.keys(filters).some((name) => params[name]) || wayBack().length > 0;
  if (!chart.nodes && !narrowed && !chart.too_many) return [heading("Timeline"), empty("No nodes yet", "Run ", h("code", {}, "allot agent"), " on a machine to make it one.")];
  return [
    heading("Timeline", option("Period", "period", chart.period), option("Group by", "group", groupOption(chart)),
      option("Resource", "resource", chart.resource), option("Colour by", "by", chart.by)),
    h("div.gantt-filters", {}, Object.entries(filters).map(([name, example]) => field(name[0].toUpperCase() + name.slice(1), name, example))),
    chart.nodes ? chartCard(chart) : noChart(chart, params),
  ];
}

/** Says why there is no row, and what may help. @param {Timeline} chart @param {Params} params */
function noChart(chart, { request }) {
  if (chart.too_many) return empty("Too much to draw", "Too many allocations ended in this period. Choose a shorter one, or a node, user, queue or request.");
  const { value, values } = chart.period, longer = values[values.indexOf(value) + 1];
  return empty("Nothing to show in this period",
    "No work that matches holds a node in it, or is forecast to. Names must match in full. ",
    longer && [h("a", { href: changed({ period: longer }) }, `Show ${longer}`), ". "],
    request && ["Or open ", link("request", request.trim()), ". "],
    chart.trimmed && `The log is trimmed through ${dateTime(chart.known)}. `,
    wayBack());
}

/** @param {string} label @param {string} name @param {TimelineOption} option */
const option = (label, name, { value, values }) =>
  h("label", {}, label, h("select", { name }, values.map((v) => h("option", { value: v, selected: v === value }, v))));

/** Without a choice, the server groups only where it helps. @param {Timeline} chart */
const groupOption = ({ group, kind }) => (kind === "group" || route().params.group ? group : { ...group, value: "name" });

/** @param {Timeline} chart */
function chartCard(chart) {
  const back = wayBack();
  return h("section.gantt", { "data-from": chart.from, "data-until": chart.until, "data-known": chart.known },
    h("div.gantt-top", {}, h("p", {}, back, !route().params.node && [back.length > 0 && " · ", h("b", {}, count(chart.nodes, "node"))]), ownerLegend(chart)),
    chart.guesses > 0 && note(`The end of ${count(chart.guesses, "running allocation")} is only a guess, so room may not come free when it seems to.`),
    h("div.gantt-chart", {}, axis(chart), chart.rows.map((r) => row(chart, r)), overlay(chart)),
    readout(),
    kindLegend(chart),
    chart.page.pages > 1 && pager(chart.page, chart.kind),
    chart.bar_page && pager(chart.bar_page, "bar"),
    notes(chart));
}

/** Each owner links to a chart of its work alone. @param {Timeline} chart */
const ownerLegend = (chart) => h("p.legend", {},
  chart.owners.map((owner, i) => owner && h("a", { href: changed({ [chart.by.value]: owner }) }, h(`i.owner.colour${i}`), ownerName(chart, i))),
  chart.others > 0 && h("span", {}, h(`i.owner.colour${chart.owners.length}`), ownerName(chart, chart.owners.length)));

/** Explains only what is drawn. @param {Timeline} chart */
function kindLegend(chart) {
  const drawn = new Set(chart.rows.flatMap(({ bars = [], fold }) => [
    ...[...bars, ...(fold?.bands ?? [])].map(({ kind }) => (kind === "lost" ? "failed" : kind)),
    ...(fold?.marks ?? []).flatMap((m) => [m.preempted ? "preempted" : "", m.failed ? "failed" : ""]),
  ]));
  return h("p.legend", {},
    h("span", {}, h("i.hold.ended"), "held"), h("span", {}, h("i.hold.running", { style: "--past:0%" }), "expected to hold"),
    Object.entries(kinds).filter(([kind, { legend }]) => legend && drawn.has(kind)).map(([kind, { legend, mark }]) =>
      h("span", {}, mark ? h(`b.gantt-mark.${kind}`, {}, mark) : h(`i.hold.${kind}`), legend)));
}

/** @param {Timeline} chart */
function notes({ from, until, known, trimmed, later, waiting, forecast, rows, resource }) {
  return note(
    known > from && (trimmed ? `The log is trimmed through ${dateTime(known)}, so earlier use is not known. ` : `The cluster began on ${dateTime(known)}. `),
    rows.some((r) => r.fold) && `A stacked row shows the mean ${resource.value} held, out of what its nodes have. `,
    waiting && (forecast ? "Forecast starts assume that expected run times hold, and that nothing new arrives. " : "Starts are being forecast… "),
    !!forecast && forecast < until && `To spare the server, the forecast stops at ${dateTime(forecast)}. `,
    later > 0 && `A longer period would show ${count(later, "more reservation")}, ${later === 1 ? "booking or window" : "bookings or windows"}. `);
}
