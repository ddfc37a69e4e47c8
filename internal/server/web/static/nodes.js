// @ts-check
// The map of nodes. It is one tab stop, and the arrow keys move within it.
import { list } from "./api.js";
import { h } from "./dom.js";
import { count, resourceNames, resources } from "./format.js";
import { choice, chosen, empty, heading, legend, note, percent } from "./parts.js";
import { to } from "./route.js";

const mostNamed = 120;
/** @type {Record<string, string>} */
const marks = { "in service": "", reserved: "R", cordon: "C", drain: "D", unhealthy: "!", "set aside": "!", "some GPUs out": "G", booked: "B", stopped: "×", lost: "×" };

/** @param {Machine} n @returns {string} */
export function stateOf(n) {
  if (n.lost) return "lost";
  if (!resourceNames([n.resources]).length) return "stopped";
  if (n.maintenance && n.maintenance !== "none") return n.maintenance;
  if (n.unhealthy && !n.unhealthy.gpus?.length) return "unhealthy";
  if (n.set_aside) return "set aside";
  if (n.unhealthy || n.windows?.some((w) => w.begun)) return "some GPUs out";
  if (n.bookings?.some((b) => b.begun)) return "booked";
  return n.reserved_for ? "reserved" : "in service";
}

/** @param {Machine} n @returns {string[]} */
export const attributesOf = (n) => Object.entries(n.attributes ?? {}).flatMap(([key, values]) => values.map((v) => `${key}=${v}`));

/** @param {import("./route.js").Params} params */
export async function nodesPage({ filter = "" }) {
  const { rows } = await list("nodes", { all: "true" });
  if (!rows.length) return [heading("Nodes"), empty("No nodes yet", "Run ", h("code", {}, "allot agent"), " on a machine to make it one.")];
  const names = resourceNames(rows.map((n) => n.resources)), resource = chosen("resource", names);
  const keys = [...new Set(["partition", "state", ...rows.flatMap((n) => Object.keys(n.attributes ?? {}))])].filter((k) => k !== "host");
  const terms = filter.toLowerCase().split(/\s+/), key = chosen("group", keys);
  const shown = rows.filter((n) => {
    const about = [n.node, n.partition, stateOf(n), ...attributesOf(n)].join(" ").toLowerCase();
    return terms.every((term) => about.includes(term));
  });
  const groups = [...Map.groupBy(shown, (n) => groupOf(n, key))].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  const stop = shown.find((n) => n.node === document.activeElement?.getAttribute("data-key")) ?? groups[0]?.[1][0];
  return [
    heading("Nodes", h("label", {}, "Filter", h("input", { type: "search", name: "filter", value: filter, placeholder: "name or rack=r1" })),
      choice("Group by", "group", keys), choice("Fill by", "resource", names)),
    legend([["used", `share of ${resource} in use`], ["max", "free"]]),
    note(`${shown.length.toLocaleString("en")} of ${count(rows.length, "node")}. `,
      shown.length > mostNamed && "R reserved, C cordoned, D draining, B booked, ! unhealthy or set aside, G some GPUs out, × lost or stopped. ", "Arrow keys move, and Enter opens."),
    !shown.length && empty("No node matches", "Each word must be part of a node's name, partition, state or attributes."),
    h(shown.length > mostNamed ? "div.map" : "div.map.named", {}, groups.map(([name, nodes]) =>
      h("section", { "data-key": name }, h("h2", {}, `${key} ${name}`, h("small", {}, count(nodes.length, "node"))),
        h("div.tiles", {}, nodes.map((n) => tile(n, resource, n === stop, shown.length <= mostNamed)))))),
  ];
}

/** @param {Machine} n @param {string} key @returns {string} */
const groupOf = (n, key) => (key === "state" ? stateOf(n) : String((key === "partition" ? n.partition : new Map(Object.entries(n.attributes ?? {})).get(key)) ?? "(none)"));

/** @param {Machine} n @param {string} resource @param {boolean} tabStop @param {boolean} named */
function tile(n, resource, tabStop, named) {
  const state = stateOf(n), fill = percent(n.used?.[resource] ?? 0, n.resources?.[resource] ?? 0);
  const use = n.resources?.[resource] ? `${Math.round(parseFloat(fill))}% of ${resource}` : `no ${resource}`;
  const title = `${n.node}: ${state}, ${use}`;
  return h("a.tile", { href: to("node", { id: n.node }), "data-key": n.node, tabindex: tabStop ? 0 : -1, title, "aria-label": title, style: `--fill:${fill}` },
    named ? [h("b", {}, n.node), h("small", {}, marks[state] && h("b", {}, `${state} · `), use), h("small", {}, resources(n.resources ?? {}))] : marks[state]);
}

/** @param {KeyboardEvent} event */
function moveOnMap(event) {
  const from = event.target;
  if (!(from instanceof HTMLElement && from.matches(".tile") && from.parentElement) || event.altKey || event.metaKey) return;
  const tiles = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".tile")]), i = tiles.indexOf(from);
  const row = Math.min(getComputedStyle(from.parentElement).gridTemplateColumns.split(" ").length, from.parentElement.childElementCount);
  const next = tiles[{ ArrowLeft: i - 1, ArrowRight: i + 1, ArrowUp: i - row, ArrowDown: i + row, Home: 0, End: tiles.length - 1 }[event.key] ?? -1];
  if (!next) return;
  event.preventDefault();
  from.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

addEventListener("keydown", moveOnMap);
