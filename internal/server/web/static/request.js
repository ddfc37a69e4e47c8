// @ts-check
// One request: why it waits, its fixes, its allocations and its timeline.
import { ask, unlessMissing } from "./api.js";
import { h } from "./dom.js";
import { explanationCharts } from "./explanation.js";
import { fixesCard } from "./fixes.js";
import { dateTime, span, words } from "./format.js";
import { allocationTable, card, heading, nextPage, note, table } from "./parts.js";
import { changed } from "./route.js";
import { verdicts } from "./waiting.js";

/** @param {import("./route.js").Params} params */
export async function requestPage({ id = "", page }) {
  // Only history knows a request that finished over an hour ago.
  const [story, why, live] = await Promise.all([
    ask("history", { request: id, page, limit: "100" }),
    ask("why", { request: id }).catch(unlessMissing),
    ask("request", { request: id, limit: "50" }).catch(unlessMissing),
  ]);
  return [
    heading(id, h("span.chip", {}, words(story.outcome ?? story.state))),
    why?.verdict ? [
      card(why.down ? "Needs a node that is down" : verdicts[why.verdict]?.[0] ?? "Waiting", h("p", {}, why.lines[0]), details(why.lines.slice(1))),
      h("div.side-by-side", {}, explanationCharts(why)), fixesCard(id),
    ] : why?.stopping ? card("Being stopped", h("p", {}, why.lines[0]), details(why.lines.slice(1))) : why && note(why.lines[0]),
    live && live.allocations?.length > 0 && card("Allocations", allocationTable(live.allocations), live.next && note("Only the first 50 are shown.")),
    timeline(story),
  ];
}

/** Turns the command line's two columns into a definition list, which can wrap. @param {string[]} lines */
const details = (lines) => h("dl", {}, lines.map((line) => {
  const [, term, detail] = line.match(/^ *(\S.*?)  +(.*)$/) ?? line.match(/^  (preemption) (.*)$/) ?? [];
  return term ? [h("dt", {}, term), h("dd", {}, detail)] : h(/^ {5}/.test(line) ? "dd" : "dd.whole", {}, line.trim());
}));

/** @param {Story & Reply} story */
function timeline(story) {
  return card("Timeline",
    (story.waits ?? []).map((w) => h("span.chip", {}, `waited ${span(w.millis)}: ${words(w.verdict)}`)),
    story.trimmed && note(`What came before ${dateTime(story.trimmed.time)} is trimmed from the log.`),
    h("div.timeline", {}, table(["Time", "Decision", "Detail"], (story.decisions ?? []).map((d, i) => [String(d.n),
      h("a", { href: changed({ at: String(d.cause) }), title: "Show this moment" }, dateTime(d.time)), words(d.kind), story.lines[i]]))),
    nextPage(story.next));
}
