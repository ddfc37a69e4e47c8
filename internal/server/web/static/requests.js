// @ts-check
// All requests: those that run or wait, the oldest first, and then those that have finished, the latest first.
import { view, viewSoon } from "./api.js";
import { age } from "./clock.js";
import { h } from "./dom.js";
import { amount, dateTime, span } from "./format.js";
import { empty, heading, link, note, pager, table } from "./parts.js";
import { allocationsCell, asksCell, clearFilters, filterChoice, filters, isFiltered, nameCell, queueCell, rowsLegend, startCell } from "./rows.js";
import { verdictTitles } from "./waiting.js";

const states = { running: "Running", waiting: "Waiting", finished: "Finished" };
/** @type {Record<string, string>} */
const outcomes = { completed: "Completed", failed: "Failed", cancelled: "Cancelled", skipped: "Skipped", timed_out: "Timed out", lost: "Lost", preempted: "Preempted" };

/** @param {import("./route.js").Params} params */
export async function requestsPage(params) {
  const list = await view("requests", params), { state, queue } = params;
  const reasons = state === "waiting" ? verdictTitles : state === "finished" ? outcomes : { ...verdictTitles, ...outcomes };
  const chosenReason = Object.entries({ ...verdictTitles, ...outcomes }).filter(([code]) => code === params.reason);
  return [
    heading(queue && !list.hints.queue ? `Requests in ${queue}` : "Requests", clearFilters()),
    filters(list.hints, filterChoice("State", "state", states, list.hints.state),
      filterChoice("Reason", "reason", { ...reasons, ...Object.fromEntries(chosenReason) }, list.hints.reason)),
    list.lacks_history && note("The finished requests are left out, since the server is still reading its history."),
    openByID(params.find?.trim() ?? "", list),
    list.page.total ? requestsCard(list, params) : isFiltered(params)
      ? empty("No request matches", clearFilters())
      : empty("No requests yet", "A request shows here as soon as it is accepted."),
    !!list.trimmed_through && note(`The requests that finished by ${dateTime(list.trimmed_through)} are no longer kept.`),
  ];
}

/** A whole id may be on a later page, or be that of a request which was rejected, and so is in no list. @param {string} id @param {Views["requests"]} list */
function openByID(id, { hints, page, rows }) {
  const mayBeElsewhere = page.pages > 1 ? !rows.some((r) => r.request === id) : !page.total;
  return /^[^/~]+\/[^/~]+$/.test(id) && !hints.find && mayBeElsewhere && note("Open ", link("request", id), " by its id.");
}

/** @param {Views["requests"]} list @param {import("./route.js").Params} params */
function requestsCard({ rows, page, running, waiting, finished }, params) {
  const forecasts = rows.some((r) => r.state === "waiting"), starts = forecasts ? viewSoon("request_starts", params) : undefined;
  const totals = Object.entries({ running, waiting, finished }).filter(([, n]) => n).map(([state, n]) => `${amount("", n)} ${state}`);
  const columns = ["Request", "Queue", "State", "Each asks", "Allocations", "Time", ...(forecasts ? ["Expected start"] : [])];
  return h("section.list.list-requests", { "data-key": "requests" },
    h("h2", {}, totals.join(" · ")),
    table(columns, rows.map((r) => [`${r.request} ${r.submitted}`,
      nameCell(r), queueCell(r), stateCell(r), asksCell(r), allocationsCell(r), timeCell(r), ...(forecasts ? [startCell(r, starts)] : [])])),
    rowsLegend(rows), pager(page, "request"));
}

/** @param {RequestRow} r */
function stateCell(r) {
  if (r.outcome) {
    const cause = r.because ? ["because of ", link("request", r.because)] : r.how_it_ended;
    return [h(`span.list-state.is-${r.outcome}`, {}, outcomes[r.outcome] ?? r.outcome), cause && h("small", {}, cause)];
  }
  const title = r.cancelling ? "Cancelling" : r.state === "running" ? "Running" : r.running ? "Partly waiting" : "Waiting";
  return [h(`span.list-state.is-${r.state}`, {}, title), r.verdict && h("small", {}, verdictTitles[r.verdict]?.toLowerCase())];
}

/** @param {RequestRow} r */
function timeCell(r) {
  if (r.state === "waiting") return `waited ${age(r.waiting_since)}`;
  if (r.state === "running") return r.started ? `started ${age(r.started)} ago` : `sent ${age(r.submitted)} ago`;
  return [h("span", { title: dateTime(r.finished) }, `ended ${age(r.finished)} ago`), !!r.started && h("small", {}, `ran for ${span(r.finished - r.started)}`)];
}
