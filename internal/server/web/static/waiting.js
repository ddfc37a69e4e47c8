// @ts-check
// The waiting requests, grouped by reason. A group shows its oldest few, or all of them in pages if it is the one chosen.
import { view, viewSoon } from "./api.js";
import { age } from "./clock.js";
import { h } from "./dom.js";
import { amount, count } from "./format.js";
import { empty, heading, note, pager, table } from "./parts.js";
import { changed } from "./route.js";
import { allocationsCell, asksCell, clearFilters, filterChoice, filters, isFiltered, nameCell, queueCell, rowsLegend, startCell } from "./rows.js";

/** @type {Record<string, [title: string, meaning: string]>} */
export const verdicts = {
  never_fits: ["Does not fit", "These would not fit under their queue's max, or on the nodes that are up, even if nothing else ran."],
  limit: ["Held by a limit", "A limit stops these, whatever room there is."],
  no_room: ["No room", "No eligible node has room now."],
  preempting: ["Room is being cleared", "Other work has been told to stop."],
  delayed: ["Delayed", "There is room, but these hold out for a better place."],
  blocked: ["Blocked", "These wait for other requests or for a start time, and not for room."],
};

export const verdictTitles = Object.fromEntries(Object.entries(verdicts).map(([code, [title]]) => [code, title]));

/** @param {import("./route.js").Params} params */
export async function waitingPage(params) {
  const { hints, groups } = await view("waiting", params);
  const starts = groups.length ? viewSoon("waiting_starts", params) : undefined;
  return [
    heading(params.queue && !hints.queue ? `Waiting in ${params.queue}` : "Waiting", clearFilters()),
    filters(hints, filterChoice("Reason", "verdict", verdictTitles, hints.reason)),
    groups.length > 1 && note(`${sizeOf(groups)} in all.`),
    groups.map((group) => groupCard(group, starts, !!params.verdict)),
    !groups.length && (isFiltered(params)
      ? empty("No waiting request matches", clearFilters())
      : empty("Nothing waits", "A request that cannot start at once shows here, with the reason.")),
  ];
}

/** @param {WaitingGroup[]} groups */
function sizeOf(groups) {
  const requests = groups.reduce((sum, g) => sum + g.page.total, 0), allocations = groups.reduce((sum, g) => sum + g.allocations, 0);
  return `${count(requests, "request")} for ${count(allocations, "allocation")}`;
}

/** @param {WaitingGroup} group @param {ExpectedStarts | undefined} starts @param {boolean} paged */
function groupCard(group, starts, paged) {
  const { verdict, page, rows } = group, [title, meaning] = verdicts[verdict];
  return h("section.list.list-waiting", { "data-key": verdict },
    h("h2", {}, title), note(`${sizeOf([group])}. ${meaning}`),
    table(["Request", "Queue", "Each asks", "Allocations", "Waited", "Expected start"], rows.map((r) =>
      [r.request, nameCell(r), queueCell(r), asksCell(r), allocationsCell(r), age(r.waiting_since), startCell(r, starts)])),
    rowsLegend(rows),
    page.pages > 1 && (paged ? pager(page, "request") : note(h("a", { href: changed({ verdict }) }, `Show all ${amount("", page.total)} →`))));
}
