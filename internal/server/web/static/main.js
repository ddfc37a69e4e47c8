// @ts-check
// Draws the page that the URL names, and keeps it current.
import { Refusal, expire, forget, isPassing, pulse, replyAge, view } from "./api.js";
import { setPast, setPresent } from "./clock.js";
import { h, onClick, render, resetFields } from "./dom.js";
import { header, notice } from "./header.js";
import { nodePage } from "./node.js";
import { nodesPage } from "./nodes.js";
import { empty } from "./parts.js";
import { arrive, leave } from "./place.js";
import { queuesPage } from "./queues.js";
import { requestPage } from "./request.js";
import { requestsPage } from "./requests.js";
import { atMoment, changed, route, to } from "./route.js";
import { timelinePage } from "./timeline.js";
import { usagePage } from "./usage.js";
import { waitingPage } from "./waiting.js";

/** @type {Map<string, (params: import("./route.js").Params) => Promise<Child>>} */
const pages = new Map(Object.entries({
  queues: queuesPage, nodes: nodesPage, node: nodePage, waiting: waitingPage, requests: requestsPage, request: requestPage, timeline: timelinePage, usage: usagePage,
}));
/** @type {Record<string, string>} */
const refusals = { not_kept: "That moment is not kept", future: "That moment has not come yet", not_found: "Not found" };
const [top, banner, main] = ["header", "#notice", "main"].map((s) => /** @type {HTMLElement} */ (document.querySelector(s)));
const pollMillis = 1000, quietMillis = 5000;

/** The last pulse, and what is wrong with the server if anything is. @type {Partial<Pulse> & {outage?: string}} */
let server = {};
/** The last input that the replies are known to include. */
let askedAfter = 0;
/** What is on the screen. */
let drawn = { hash: "none", view: "", refused: false, busy: "" };
/** The field that the last entry in the history came from, while it keeps the focus. @type {EventTarget | null} */
let typingIn = null;
let turn = 0, typingTimer = 0, byField = false;

/** Builds the page. A refused query becomes an error page, unless asking again may help. @returns {Promise<{content: Child, refused?: boolean}>} */
async function build() {
  const { page, params } = route(), draw = pages.get(page);
  if (!draw) return { content: empty("No such page", h("a", { href: to("queues") }, "See the queues")) };
  let refused = !!params.at;
  try {
    if (params.at) setPast(params.at, (await view("moment")).now);
    refused = false;
    return { content: await draw(params) };
  } catch (error) {
    if (!(error instanceof Refusal) || isPassing(error)) throw error;
    return { refused, content: empty(refusals[error.code] ?? "That cannot be shown", `${error.message}. `, params.at && h("a", { href: changed({ at: "" }) }, "Back to live")) };
  }
}

async function draw() {
  const mine = ++turn;
  try {
    const { content, refused = false } = await build();
    if (mine === turn) show(content, refused);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (mine !== turn) return;
    // The old page stays through an outage, but not under another page's URL.
    if (drawn.hash !== location.hash && !byField) show(empty("No answer yet", "This page is drawn as soon as the server answers."), false);
    drawn.busy = error.code === "unreachable" ? "The server is out of reach" : `The server cannot answer: ${error.message}`;
  }
  drawHeader();
}

/** @param {Child} content @param {boolean} refused */
function show(content, refused) {
  const { page, params } = route(), moved = drawn.hash !== location.hash, anyTime = atMoment("");
  if (moved) leave();
  render(main, h("div", { "data-key": `${page} ${params.id ?? ""}` }, content));
  document.title = `${main.querySelector("h1, h2")?.textContent} · Allot`;
  if (moved) arrive(main, byField || !drawn.view || drawn.view === anyTime);
  drawn = { hash: location.hash, view: anyTime, refused, busy: "" };
  drawHeader(moved && !byField);
}

/** @param {boolean} evenFocused resets the field in focus too, as after Back */
function drawHeader(evenFocused = false) {
  const behind = server.seq === askedAfter ? 0 : replyAge();
  const standing = { outage: server.outage || drawn.busy, refused: drawn.refused, behind, others: server.others };
  render(top, header(standing));
  render(banner, notice(standing));
  resetFields(evenFocused ? null : document.activeElement);
}

async function takePulse() {
  try {
    const beat = await pulse();
    if (server.cluster && beat.cluster !== server.cluster) {
      forget();
      dispatchEvent(new Event("newcluster"));
    }
    setPresent(beat.now);
    server = { others: beat.problem ? server.others : [], ...beat, outage: beat.problem && beat.problem[0].toUpperCase() + beat.problem.slice(1) };
    return true;
  } catch {
    server.outage = "The server is out of reach";
    return false;
  }
}

/** Draws every second, so that times go on, but asks for the page again only when it may have changed. */
async function poll() {
  try {
    if (document.hidden) return;
    if (!(await takePulse()) && drawn.hash === location.hash) return drawHeader();
    const settled = route().params.at && !drawn.refused;
    if (!settled && (server.seq !== askedAfter || replyAge() > quietMillis) && expire()) askedAfter = server.seq ?? 0;
    drawHeader();
    await draw();
  } finally {
    setTimeout(poll, pollMillis);
  }
}

function drawAnew() {
  forget();
  askedAfter = server.seq ?? 0;
  draw();
}

addEventListener("input", ({ target }) => {
  const { name, value, type, checked } = /** @type {HTMLInputElement} */ (target);
  if (!name || (name === "at" && !Date.parse(value))) return; // half typed
  const url = changed({ [name]: name === "at" ? new Date(value).toISOString() : type === "checkbox" && !checked ? "" : value });
  // Consecutive keystrokes make one entry in the history.
  if (target === typingIn) history.replaceState(history.state, "", url);
  else history.pushState(null, "", url);
  typingIn = target instanceof HTMLInputElement && type !== "checkbox" ? target : null;
  byField = true;
  turn++;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(drawAnew, 150); // wait for more keystrokes
});
addEventListener("focusout", () => (typingIn = null));
addEventListener("hashchange", () => {
  [typingIn, byField] = [null, false];
  drawn.hash = "none"; // even if it is the same again, since a field may have been changed in between
  drawAnew();
});
addEventListener("stale", draw);
onClick("#live", () => !route().params.at && drawAnew());
poll();
