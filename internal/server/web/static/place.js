// @ts-check
// Where the reader is on a page. A new page opens at its top, and Back returns to the place that was left.
import { onClick } from "./dom.js";

/** The place in each entry of the browser's history. @type {Map<number, {y: number, link?: string | null}>} */
const places = new Map();
/** The entry that is drawn, and the list whose pager was last clicked. */
let entry = 0, pagedList = "";

history.scrollRestoration = "manual";
// The browser keeps this through a reload.
addEventListener("scrollend", () => history.state?.entry === entry && history.replaceState({ entry, y: scrollY }, ""));
onClick(".pager a[href]", (link) => (pagedList = link.closest("section")?.dataset.key ?? ""));

/** Notes the place on the page that is drawn. Call it before drawing another. */
export function leave() {
  places.set(entry, { y: scrollY, link: document.activeElement?.closest("main a")?.getAttribute("href") });
}

/** Goes to the place for the page that was just drawn. @param {HTMLElement} main @param {boolean} stay keeps the place in a new entry */
export function arrive(main, stay) {
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  /** @type {{entry: number, y?: number}} */
  const state = history.state;
  const known = state.entry !== entry && (places.get(state.entry) ?? (state.y ? { y: state.y, link: undefined } : undefined));
  entry = state.entry;
  if (known) {
    scrollTo(0, known.y);
    [...main.querySelectorAll("a")].find((a) => a.getAttribute("href") === known.link)?.focus({ preventScroll: true });
  } else if (!stay) {
    openAtTop(main);
  }
  pagedList = "";
}

/** A list far down a page opens at its own top. @param {HTMLElement} main */
function openAtTop(main) {
  const list = [...main.querySelectorAll("section")].find((s) => pagedList && s.dataset.key === pagedList);
  const top = list ? list.getBoundingClientRect().top + scrollY : 0;
  scrollTo(0, top < innerHeight ? 0 : top - 48);
  if (list) list.tabIndex = -1;
  (list ?? main).focus({ preventScroll: true });
}
