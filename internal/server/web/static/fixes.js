// @ts-check
// A request's fixes. A search is costly, so there is one for each visit, and another only when what holds the request changes.
import { isPassing, view } from "./api.js";
import { copyButton } from "./copy.js";
import { h, onClick, redraw } from "./dom.js";
import { count, dateTime } from "./format.js";
import { card, note } from "./parts.js";
import { route } from "./route.js";

/** After this many searches in one visit, the next waits for `rest` times as long as the last took. */
const promptSearches = 4, rest = 400;

/**
 * @typedef {{visit: string, basis: string, number: number, restsUntil: number, reply?: Views["fixes"], error?: Error}} Search
 * @type {Search | undefined}
 */
let search;

/** The request and the moment that are shown. Another page of its history is the same visit. */
function visit() {
  const { page, params } = route();
  return `${page} ${params.id} ${params.at}`;
}

addEventListener("hashchange", () => search?.visit !== visit() && (search = undefined));
addEventListener("newcluster", () => (search = undefined));
onClick("#search", () => {
  search = undefined;
  redraw();
});

/** The page does not wait for the search. @param {string} id @param {string} basis changes when the fixes may no longer hold */
export function fixesCard(id, basis) {
  if (id !== route().params.id) return undefined; // the page was left while it was being built
  if (search?.visit !== visit()) search = start(id, basis, 1);
  else if ((search.basis !== basis || isPassing(search.error)) && performance.now() >= search.restsUntil) search = start(id, basis, search.number + 1);
  const current = search.basis === basis;
  return card("Fixes",
    h("ol.fixes", {}, current && search.reply?.fixes.map(fix)),
    note(current ? summary(search) : "What holds the request has changed since the last search."),
    h("button", { id: "search" }, "Search again"));
}

/** @param {string} id @param {string} basis @param {number} number */
function start(id, basis, number) {
  /** @type {Search} */
  const started = { visit: visit(), basis, number, restsUntil: Infinity }, began = performance.now();
  view("fixes", { id }, { once: true })
    .then((reply) => (started.reply = reply), (error) => (started.error = error))
    .then(() => {
      started.restsUntil = number < promptSearches ? 0 : began + rest * (performance.now() - began);
      redraw();
    });
  return started;
}

/** @param {Search} search */
function summary({ reply, error }) {
  if (!reply) return error ? `The search failed: ${error.message}.` : "Searching…";
  const found = reply.fixes.length ? "Each fix started the request" : "None of the changes that were tried started the request";
  return `${found} on a copy of the cluster as of ${dateTime(reply.time)}.${reply.unfinished ? " The search had to stop, so there may be others." : ""}`;
}

/** @param {Fix} f */
const fix = (f) => h("li", {}, h("span.summary", {}, f.text),
  f.steps.map((s) => step(s, f.text)),
  f.untypeable && note("It cannot be typed; allot why --fix --json has the inputs to send."),
  f.payload_withheld && note("That prints the commands, which hold the payload and so are for its owner only."));

/** @param {FixStep} step @param {string} aim */
const step = ({ needs, script, shown, left }, aim) => [
  needs && h("small", {}, `${needs}:`),
  h("div.command", {}, h("pre", {}, shown.map((line) => h("code", {}, line))), copyButton(script, `${needs ? `${needs}: copy` : "Copy"} the commands to ${aim}`)),
  !!left && note(`Copy also takes the other ${count(left, "command")}.`),
];
