// @ts-check
// One request: why it waits, its fixes, its allocations and its timeline.
import { view } from "./api.js";
import { age } from "./clock.js";
import { h } from "./dom.js";
import { explanationCard, explanationCharts, forecastCard } from "./explanation.js";
import { fixesCard } from "./fixes.js";
import { amount, dateTime, resources, span, words } from "./format.js";
import { indexMap } from "./indexes.js";
import { card, heading, link, note, pager, table } from "./parts.js";
import { factsCard } from "./request_facts.js";
import { changed, to } from "./route.js";

/** @param {import("./route.js").Params} params */
export async function requestPage({ id = "", page }) {
  const request = await view("request", { id, page }), { story, now } = request;
  const waits = now?.why.verdict, indexes = request.tally && !request.asks?.gang && (await indexMap(id));
  return h("div.request", {},
    heading(id, h("span.chip", {}, words(story.outcome ?? story.state)), h("a.button", { href: to("timeline", { request: id }) }, "Show on the timeline")),
    now && (waits || now.why.stopping) && explanationCard(now),
    waits && [waits !== "never_fits" && forecastCard(id, now.basis), fixesCard(id, now.basis), h("div.side-by-side", {}, explanationCharts(now.why))],
    factsCard(request),
    indexes && card("Indexes", indexes),
    now && now.allocations.length > 0 && allocations(now),
    decisions(request));
}

/** @param {RequestNow} now */
function allocations({ allocations, next, request }) {
  const gang = allocations.some((a) => a.rank !== undefined);
  return card("Allocations",
    table(["Allocation", gang ? "Rank" : "Index", "Node", "Holds", "Running for"], allocations.map((a) => [a.allocation,
      a.allocation, a.rank === 0 ? "0 (leader)" : String(a.rank ?? a.index ?? ""), link("node", a.node),
      resources(a.resources) + (a.gpus ? ` (GPU ${a.gpus.join(", ")})` : ""),
      age(a.started) + (a.stopping ? `, stopping (${words(a.stopping)})` : "")])),
    next && note(`These are the first ${allocations.length} of ${amount("", request.running)}. The timeline has them all.`));
}

/** @param {RequestPage} request */
function decisions({ story, timeline }) {
  return card("History",
    story.waits.map((w) => h("span.chip", {}, `waited ${span(w.millis)}: ${words(w.verdict)}`)),
    story.trimmed && note(`What came before ${dateTime(story.trimmed.time)} is trimmed from the log.`),
    h("div.decisions", {}, table(["Time", "Decision", "Detail"], timeline.decisions.map((d) => [String(d.n),
      h("a", { href: changed({ at: String(d.cause) }), title: "Show this moment" }, dateTime(d.time)), words(d.kind), d.detail]))),
    pager(timeline.page, "decision"));
}
