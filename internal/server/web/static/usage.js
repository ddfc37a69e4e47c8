// @ts-check
// The usage report: what each user, queue or label was allocated over a period.
import { Refusal, isPassing, view } from "./api.js";
import { now } from "./clock.js";
import { h } from "./dom.js";
import { dateTime } from "./format.js";
import { card, choice, chosen, field, heading, note, pager, table } from "./parts.js";
import { encode } from "./route.js";

/** @typedef {import("./route.js").Params} Params */

/** The start of a month in the browser's zone, counted from the one that is shown. @param {number} months */
const monthStart = (months) => String(new Date(new Date(now()).getFullYear(), new Date(now()).getMonth() + months).getTime());

/** The start of a day in the browser's zone. @param {string | undefined} date @param {number} later days */
function dayStart(date, later) {
  const day = new Date(`${date}T00:00`);
  return day.getTime() > 0 ? String(day.setDate(day.getDate() + later)) : "";
}

/** @type {Record<string, (params: Params) => Params>} */
const periods = {
  "this month": () => ({ from: monthStart(0) }),
  "last month": () => ({ from: monthStart(-1), to: monthStart(0) }),
  "1 day": () => ({ since: "24h" }),
  "7 days": () => ({ since: "168h" }),
  "30 days": () => ({ since: "720h" }),
  "all that is kept": () => ({}),
  "these days": ({ first, last }) => ({ from: dayStart(first, 0), to: dayStart(last, 1) }),
};
const groupings = ["user", "queue", "queue and user", "label"];

/** @param {Params} params */
export async function usagePage(params) {
  const period = chosen("period", Object.keys(periods)), by = chosen("by", groupings), label = params.label?.trim();
  const query = { ...periods[period](params), by: { "queue and user": "", label: `label:${label}` }[by] ?? by, user: params.user?.trim(), queue: params.queue?.trim() };
  const day = (/** @type {string} */ title, /** @type {string} */ name) => h("label", { "data-key": name }, title, h("input", { type: "date", name, value: params[name] ?? "" }));
  return [
    heading("Usage", choice("By", "by", groupings), by === "label" && field("Label", "label", "key"),
      choice("Period", "period", Object.keys(periods)), period === "these days" && [day("First", "first"), day("Last", "last")],
      field("Queue", "queue", "all"), field("User", "user", "all")),
    card("Resource-hours", by === "label" && !label ? note("Type the key of a label, such as team.") : await report(query, params)),
  ];
}

/** A refusal is shown in place of the table, so that the fields stay. @param {Params} query @param {Params} params @returns {Promise<Child>} */
async function report(query, { page, at }) {
  try {
    const r = await view("report", { ...query, page });
    return [
      h("div.heading", {}, note(`From ${r.from ? dateTime(r.from) : "the start of the log"} to ${dateTime(r.to)}.`, r.trimmed && " The log is trimmed, so nothing earlier is counted."),
        h("a.button", { href: `dashboard/usage.csv${encode({ ...query, at })}`, download: "usage.csv" }, "Download CSV")),
      r.rows.length ? [figures(r), pager(r.page, "row")] : note("Nothing was allocated in this period."),
    ];
  } catch (error) {
    if (!(error instanceof Refusal) || isPassing(error)) throw error;
    return h("p.hint", { role: "alert" }, `${error.message}.`);
  }
}

/** @param {Views["report"]} report */
const figures = ({ headings, rows, total, names }) => h(`div.report.names${names}`, {}, table(headings, [
  ...rows.map((row) => /** @type {[string, ...Child[]]} */ ([row.slice(0, names).join(" "), ...row])),
  ...(total ? [/** @type {[string, ...Child[]]} */ ([" total", ...total.map((cell) => h("b", {}, cell))])] : []),
]));
