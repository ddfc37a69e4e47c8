// @ts-check
// Draws what has become of each index of an array. The server folds a large array, so that a cell stands for several.
import { view } from "./api.js";
import { h } from "./dom.js";
import { amount } from "./format.js";
import { legend, note } from "./parts.js";

/** In the order of indexState in view_indexes.go. Each has a pattern as well as a colour. */
const states = [
  { name: "done", meaning: "done" },
  { name: "failed", meaning: "failed" },
  { name: "running", meaning: "running" },
  { name: "waiting", meaning: "waiting" },
  { name: "stopped", meaning: "cancelled or dropped" },
  { name: "ended", meaning: "done or cancelled" },
];
const cellsPerGroup = 10;

/** The states that have any indexes. @param {IndexCounts} counts */
const present = (counts) => states.map((state, i) => ({ ...state, n: counts[i] })).filter(({ n }) => n > 0);

/** Writes "97 done, 3 failed". @param {IndexCounts} counts */
const inWords = (counts) => present(counts).map(({ n, meaning }) => `${amount("", n)} ${meaning}`).join(", ");

/** A cell of several states has a layer for each, so that one failure among thousands still shows. @param {IndexCell} cell */
function cellOf({ first, last, counts }) {
  const parts = present(counts);
  const title = first === last ? `Index ${first}: ${parts[0].meaning}` : `Indexes ${first}–${last}: ${inWords(counts)}`;
  return h("span", { title }, parts.map(({ name, n }) => h(`i.index-${name}`, { style: parts.length > 1 && `flex-grow:${n}` })));
}

/** The small map for a row of a list. @param {IndexMap} map */
export const indexStrip = ({ cells, counts }) => [
  h("div.index-cells.index-strip", { "aria-hidden": "true" }, cells.map(cellOf)),
  h("small", {}, inWords(counts)),
];

/** Says what the patterns in some maps mean. @param {IndexMap[]} maps */
export function indexLegend(maps) {
  const drawn = states.filter((_, i) => maps.some((map) => map.cells.some((cell) => cell.counts[i] > 0)));
  return drawn.length > 0 && legend(drawn.map(({ name, meaning }) => [`index-${name}`, meaning]));
}

/** The full map of a request's indexes, or undefined if it is no array. @param {string} requestId */
export async function indexMap(requestId) {
  const { map } = await view("indexes", { id: requestId });
  if (!map) return undefined;
  const groups = [];
  for (let from = 0; from < map.cells.length; from += cellsPerGroup) groups.push(map.cells.slice(from, from + cellsPerGroup));
  return h("div.index-map", {},
    note(`${inWords(map.counts)}.`, map.per_cell > 1 && ` Each cell is ${amount("", map.per_cell)} indexes.`),
    h("div.index-groups", { role: "img", "aria-label": "A map of the indexes" }, groups.map((cells) =>
      h("div", {}, h("small", {}, String(cells[0].first)), h("div.index-cells", {}, cells.map(cellOf))))),
    indexLegend([map]),
    map.failed && note(`Failed: ${map.failed}`),
    map.running && note(`Running: ${map.running}`));
}
