// @ts-check
// The navigation, the time control, and the notice that says how far to trust the page.
import { now, present } from "./clock.js";
import { h, onClick } from "./dom.js";
import { dateTime, span } from "./format.js";
import { atMoment, route, to } from "./route.js";

/**
 * @typedef {object} Standing
 * @property {string} [outage] why the page cannot be kept current
 * @property {boolean} [refused] whether the moment in the URL cannot be shown
 * @property {number} [behind] how many milliseconds old the page is, if the cluster has moved on
 * @property {Pulse["others"]} [others] the cluster's other servers
 */

const tabs = [["Queues", "queues"], ["Nodes", "nodes", "node"], ["Waiting", "waiting"], ["Requests", "requests", "request"], ["Timeline", "timeline"], ["Usage", "usage"]];
/** @type {Record<string, number>} */
const steps = { "−1h": -36e5, "−1m": -6e4, "−10s": -1e4, "+10s": 1e4, "+1m": 6e4, "+1h": 36e5 };
const noticeablyOld = 5000;

/** @param {number} step */
const stepped = (step) => atMoment(step > 0 && now() + step >= present() ? "" : new Date(now() + step).toISOString());

// The link was drawn a while ago, and a step counts from the click.
onClick("[data-step]", (link) => link.setAttribute("href", stepped(Number(link.dataset.step))));

/** @param {Standing} standing */
export function header(standing) {
  const { page, params: { at = "" } } = route(), time = now();
  const local = new Date(time - new Date(time).getTimezoneOffset() * 6e4).toISOString().slice(0, 19);
  return [
    h("b.brand", {}, h("img", { src: "dashboard/icon.svg", alt: "" }), "Allot"),
    h("nav", { "aria-label": "Pages" }, tabs.map(([title, ...pages]) => h("a", { href: to(pages[0]), "aria-current": pages.includes(page) && "page" }, title))),
    h("div.time", { role: "group", "aria-label": "Moment shown" },
      Object.entries(steps).filter(([, step]) => at || step < 0).map(([label, step]) => h("a.button", { "data-key": label, "data-step": step, href: stepped(step) }, label)),
      h("input", { type: "datetime-local", name: "at", step: 1, value: at && local, "aria-label": "Show a past moment" }),
      liveButton(standing)),
  ];
}

/** @param {Standing} standing */
function liveButton({ outage, behind = 0 }) {
  const link = { id: "live", href: atMoment("") };
  if (route().params.at) return h("a.button", link, "Back to live");
  if (outage) return h("a.button.warning", link, "○ Not current");
  return h("a.button", { ...link, "aria-current": "time", title: "Update now" }, behind < noticeablyOld ? "● Live" : `● ${span(behind)} old`);
}

/** @param {Standing} standing @returns {Child} */
export function notice({ outage, refused, others = [] }) {
  if (outage) return [`⚠ ${outage}. What is shown may be old. Trying again…`, others.length > 0 && [" Other servers:", others.map(otherServer)]];
  if (refused) return "⚠ The moment that was asked for cannot be shown.";
  return route().params.at && `Showing the past: ${dateTime(now())}.`;
}

/** A link to this page on another server. One that listens on every address is tried by its name. @param {{name: string, http: string}} server */
function otherServer({ name, http }) {
  const url = URL.parse(http);
  if (url?.protocol !== "http:") return ` ${name}`;
  if (["0.0.0.0", "[::]"].includes(url.hostname)) url.hostname = name;
  return [" ", h("a", { href: `${url.origin}/${location.hash}` }, name)];
}
