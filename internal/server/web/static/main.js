// @ts-check
// Draws the page that the URL names, and keeps it current.
import { Refusal, ask } from "./api.js";
import { h, render } from "./dom.js";
import { forgetFixes } from "./fixes.js";
import { header, pastNotice, setShown } from "./header.js";
import { nodePage } from "./node.js";
import { moveOnMap, nodesPage } from "./nodes.js";
import { empty } from "./parts.js";
import { queuesPage } from "./queues.js";
import { requestPage } from "./request.js";
import { requestsPage } from "./requests.js";
import { changed, route, to } from "./route.js";
import { waitingPage } from "./waiting.js";

const pages = new Map(Object.entries({ queues: queuesPage, nodes: nodesPage, node: nodePage, waiting: waitingPage, requests: requestsPage, request: requestPage }));
/** @type {Record<string, string>} */
const refusals = { not_kept: "That moment is not kept", future: "That moment has not come yet", not_found: "Not found" };
const [top, notice, main] = ["header", "#notice", "main"].map((s) => /** @type {HTMLElement} */ (document.querySelector(s)));
const pollMillis = 1500;
let timer = 0, turn = 0, drawn = "";

/** Builds the page. A refused query becomes an error page, unless a retry may help. */
async function load() {
  const { page, params } = route(), draw = pages.get(page);
  if (!draw) return empty("No such page", h("a", { href: to("queues") }, "See the queues"));
  try {
    const [moment, content] = await Promise.all([ask("nodes", { limit: "1" }), draw(params)]);
    setShown(moment.time || Date.now());
    return content;
  } catch (error) {
    if (!(error instanceof Refusal) || error.code === "unavailable") throw error;
    return empty(refusals[error.code] ?? "That cannot be shown", `${error.message}. `, params.at && h("a", { href: changed({ at: "" }) }, "Back to live"));
  }
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn, began = performance.now();
  if (document.hidden) return;
  render(top, header());
  const { content, problem } = await load().then((content) => ({ content, problem: "" }), (error) => ({ content: undefined, problem: error.message }));
  if (mine !== turn) return;
  if (!problem) show(content);
  render(top, header());
  render(notice, problem ? `⚠ The server is out of reach (${problem}). What is shown may be old. Trying again…` : pastNotice());
  // The past does not change, so it is not polled. A slow page is polled less often.
  if (problem || !route().params.at) timer = setTimeout(refresh, pollMillis + Math.min(3 * (performance.now() - began), 10000));
}

/** @param {Child} content */
function show(content) {
  const { page, params } = route(), subject = `${page} ${params.id ?? ""}`;
  render(main, h("div", { "data-key": subject }, content));
  document.title = `${main.querySelector("h1, h2")?.textContent} · Allot`;
  if (drawn && drawn !== subject) main.focus();
  drawn = subject;
}

/** @param {string} url @param {boolean} replace */
function go(url, replace) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  clearTimeout(timer);
  timer = setTimeout(refresh, 150); // wait for more keystrokes
}

addEventListener("input", ({ target }) => {
  const { name, value, tagName } = /** @type {HTMLInputElement} */ (target);
  if (name === "at" && !Date.parse(value)) return; // half typed
  // Consecutive keystrokes make one history entry.
  go(changed({ [name]: name === "at" ? new Date(value).toISOString() : value }), tagName === "INPUT" && name in route().params);
});
addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.id === "search") {
    forgetFixes();
    refresh();
  }
});
addEventListener("keydown", moveOnMap);
for (const event of ["hashchange", "visibilitychange", "stale"]) addEventListener(event, refresh);
refresh();
