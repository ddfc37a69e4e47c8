// @ts-check
// The navigation and the time control.
import { h } from "./dom.js";
import { dateTime } from "./format.js";
import { changed, route, to } from "./route.js";

const tabs = [["Queues", "queues"], ["Nodes", "nodes", "node"], ["Waiting", "waiting"], ["Requests", "requests", "request"]];
/** @type {Record<string, number>} */
const steps = { "−1h": -36e5, "−1m": -6e4, "−10s": -1e4, "+10s": 1e4, "+1m": 6e4, "+1h": 36e5 };

/** The time of the moment that was last shown. */
let shown = Date.now();

/** @param {number} time */
export function setShown(time) {
  shown = time;
}

/** @param {string} at a time, or an input's sequence */
const timeOf = (at) => (at.includes("T") && Date.parse(at)) || shown;

export function header() {
  const { page, params: { at = "" } } = route(), time = timeOf(at);
  const local = new Date(time - new Date(time).getTimezoneOffset() * 6e4).toISOString().slice(0, 19);
  return [
    h("b.brand", {}, h("img", { src: "dashboard/icon.svg", alt: "" }), "Allot"),
    h("nav", { "aria-label": "Pages" }, tabs.map(([title, ...pages]) => h("a", { href: to(pages[0]), "aria-current": pages.includes(page) && "page" }, title))),
    h("div.time", { role: "group", "aria-label": "Moment shown" },
      Object.entries(steps).filter(([, step]) => at || step < 0).map(([label, step]) =>
        h("a.button", { "data-key": label, href: changed({ at: step > 0 && time + step >= Date.now() ? "" : new Date(time + step).toISOString() }) }, label)),
      h("input", { type: "datetime-local", name: "at", step: 1, value: at && local, "aria-label": "Show a past moment" }),
      h("a.button", { id: "live", href: changed({ at: "" }), "aria-current": !at && "time" }, at ? "Back to live" : "● Live")),
  ];
}

export function pastNotice() {
  const { at } = route().params;
  return at && `Showing the past: ${dateTime(timeOf(at))}.`;
}
