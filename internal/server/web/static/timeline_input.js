// @ts-check
// Getting about the timeline by pointer and keyboard. A row is one tab stop, and the arrow keys move within and between rows.
import { h, onClick } from "./dom.js";
import { changed, route } from "./route.js";
import { momentURL } from "./timeline_axis.js";
import { rangeName } from "./timeline_rows.js";

const help = "Choose a bar for its request, a name to open it, or a time to go there. Arrow keys move between bars.";
const described = ".gantt-tracks [aria-label]";

/** What is pointed at, or else has the focus. */
function readoutText() {
  const element = document.querySelector(`${described}:focus-visible`) ?? document.querySelector(`${described}:hover`);
  return element?.getAttribute("aria-label") ?? "";
}

/** Says in words what a bar is. A screen reader has that from the bar itself. */
export const readout = () => h("p.gantt-readout", { "aria-hidden": "true", "data-help": help }, readoutText());

for (const event of ["focusin", "focusout", "pointerover"]) {
  addEventListener(event, () => {
    const line = document.querySelector(".gantt-readout");
    if (line) line.textContent = readoutText();
  });
}

/** Links to the wider charts that this one was opened from. @returns {Child[]} */
export function wayBack() {
  const { params } = route();
  const steps = [
    ...Object.keys(params).filter((p) => p.startsWith("in.")).map((p) => ({ name: `${p.slice(3)} ${params[p]}`, by: [p] })),
    ...(params.first ? [{ name: rangeName(params.first, params.last ?? ""), by: ["first", "last"] }] : []),
    ...(params.node ? [{ name: params.node, by: ["node"] }] : []),
  ];
  return steps.map((step, i) => {
    const undone = Object.fromEntries(steps.slice(i).flatMap(({ by }) => by.map((p) => [p, ""])));
    return [h("a", { href: changed(undone) }, steps[i - 1]?.name ?? "All nodes"), " › ", i === steps.length - 1 && step.name];
  });
}

onClick(".gantt-track", (track, { target, clientX }) => {
  if (/** @type {Element} */ (target).closest("a")) return;
  const { from, until, known } = /** @type {HTMLElement} */ (track.closest(".gantt")).dataset;
  const { left, width } = track.getBoundingClientRect();
  const url = momentURL(Math.round(Number(from) + ((clientX - left) / width) * (Number(until) - Number(from))), Number(known));
  if (url) location.hash = url;
});

/** @param {Element | null} row @returns {HTMLElement[]} */
const stopsOf = (row) => [.../** @type {NodeListOf<HTMLElement>} */ (row?.querySelectorAll(`.gantt-name a, ${described}`) ?? [])];

/** The stop of another row that is most nearly above or below one. @param {Element | null} row @param {HTMLElement} from */
function nearest(row, from) {
  const [name, ...rest] = row?.matches(".gantt-row") ? stopsOf(row) : [];
  if (from.closest(".gantt-name")) return name;
  const distance = (/** @type {HTMLElement} */ e) => Math.abs(e.getBoundingClientRect().left - from.getBoundingClientRect().left);
  return rest.sort((a, b) => distance(a) - distance(b))[0] ?? name;
}

addEventListener("keydown", (event) => {
  const from = /** @type {HTMLElement} */ (event.target), row = from.closest?.(".gantt-row");
  if (!row || event.altKey || event.ctrlKey || event.metaKey) return;
  const stops = stopsOf(row), at = stops.indexOf(from);
  /** @type {Record<string, () => HTMLElement | undefined>} */
  const moves = {
    ArrowLeft: () => stops[at - 1], ArrowRight: () => stops[at + 1], Home: () => stops[0], End: () => stops.at(-1),
    ArrowUp: () => nearest(row.previousElementSibling, from), ArrowDown: () => nearest(row.nextElementSibling, from),
  };
  const next = moves[event.key]?.();
  if (!next) return;
  event.preventDefault();
  next.focus();
});
