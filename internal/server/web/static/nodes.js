// @ts-check
// The nodes, as a map or a list. The map is one tab stop, and the arrow keys move within it.
import { view } from "./api.js";
import { h } from "./dom.js";
import { amount, count, resources } from "./format.js";
import { conditionCells, conditionColumns, conditionLine, deviceBoxes, freeRoom, looks, stateName } from "./node_parts.js";
import { card, choice, empty, field, heading, link, pager, percent, table, usedOf } from "./parts.js";
import { changed, route, to } from "./route.js";

/** @param {import("./route.js").Params} params */
export async function nodesPage({ filter, group, resource, sort, show, page, trouble }) {
  const map = await view("nodes", { filter, group, resource, sort, show, page, trouble });
  if (!map.total) return [heading("Nodes"), empty("No nodes yet", "Run ", h("code", {}, "allot agent"), " on a machine to make it one.")];
  return [
    heading("Nodes", choice("Show as", "show", ["map", "list"]), !map.list && choice("Group by", "group", map.keys),
      choice("Resource", "resource", map.resources), choice("Sort by", "sort", ["name", "most free", "least free"])),
    h("div.node-filter", {}, field("Filter", "filter", "a name, rack=r1, state=lost, gpu>=1 cpu>=4", map.hints?.join(" "))),
    states(map),
    map.trouble.page.total > 0 && troubleCard(map.trouble),
    h("p.legend", {}, h("b", {}, `${amount("", map.matching)} of ${count(map.total, "node")}`), map.groups && [
      h("span", {}, `Filled by ${map.resource}:`), h("span", {}, h("i.used"), "in use"), h("span", {}, h("i.max"), "free"),
      h("span.key-help", {}, "Arrow keys move, and Enter opens.")]),
    !map.matching ? empty("No node matches", "A node must match every term. Values match whole, and a name matches in part.")
      : map.list ? nodeList(map.list, map.resources) : tiles(map),
  ];
}

/** The legend of states. Each counts its nodes, and filters by them. @param {NodeMap} map */
function states(map) {
  /** @param {string} filter @param {Child} label @param {number} nodes @param {import("./route.js").Params} also */
  const toggle = (filter, label, nodes, also = {}) => {
    const on = route().params.filter === filter;
    return h("a.chip", { href: changed(on ? { filter: "" } : { filter, trouble: "", ...also }), "aria-current": on && "true", "data-key": filter },
      label, " ", h("b", {}, amount("", nodes)));
  };
  return h("p.node-states", {}, map.states.map(({ state, nodes }) => toggle(state, stateName(state), nodes)),
    map.resources.includes("gpu") && toggle("gpu>=1", "with a whole GPU free", map.free_gpus, { resource: "gpu" }));
}

/** @param {NodeRows} trouble */
const troubleCard = ({ rows, page }) => card("Out of service or overcommitted",
  table(["Node", ...conditionColumns], rows.flatMap((n) => n.conditions.filter((c) => looks[c.state].tone !== "kept").map((c) =>
    /** @type {[string, ...Child[]]} */ ([`${n.node} ${c.state}`, link("node", n.node), ...conditionCells(c)])))),
  page.pages > 1 && pager(page, "node", "trouble"));

/** @param {NodeRows} list @param {string[]} names of resources */
const nodeList = ({ rows, page }, names) => h("section.node-list", {},
  table(["Node", "State", ...names], rows.map((n) => [
    n.node,
    [link("node", n.node), h("small", {}, Object.entries({ partition: [n.partition], ...n.attributes }).map(([key, values]) => `${key}=${values}`).join(" "))],
    n.conditions.map(conditionLine),
    ...names.map((name) => amountCell(n, name)),
  ])),
  pager(page, "node"));

/** @param {NodeRow} n @param {string} name */
function amountCell(n, name) {
  if (!n.has[name] && !n.used[name]) return "none";
  const [bar, figures] = usedOf(name, n.used[name], n.has[name]);
  return [(name === "gpu" && deviceBoxes(n.devices)) || bar, h("div", {}, freeRoom(name, n.room[name])), figures];
}

/** @param {NodeMap} map */
function tiles({ groups = [], key, resource }) {
  const sorted = groups.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const all = sorted.flatMap((g) => g.tiles), focused = document.activeElement?.getAttribute("data-key");
  const stop = all.find((t) => t.node === focused) ?? all[0];
  return h(stop.detail ? "div.map.named" : "div.map", {}, sorted.map((g) =>
    h("section", { "data-key": g.name, style: `--nodes:${g.tiles.length}` },
      h("h2", {}, `${key} ${g.name}`, h("small", {}, count(g.tiles.length, "node"))),
      h("div.tiles", {}, g.tiles.map((t) => tile(t, resource, t === stop))))));
}

/** A small tile shows its label, by CSS, while it has the focus or the pointer. @param {NodeTile} t @param {string} resource @param {boolean} tabStop */
function tile({ node, states, used, has, room, detail }, resource, tabStop) {
  const { mark, tone } = looks[states[0]], isDown = states[0] === "lost" || states[0] === "stopped";
  const use = isDown ? "offers nothing" : has ? `${Math.round((100 * used) / has)}% of ${resource}, ${freeRoom(resource, room)}` : `no ${resource}`;
  return h("a.tile", {
    href: to("node", { id: node }), "data-key": node, "data-tone": tone, "data-none": !has && "", tabindex: tabStop ? 0 : -1,
    "aria-label": `${node}: ${states.join(", ")}; ${use}`, style: `--fill:${percent(used, has)}`,
  }, !detail ? mark : [
    h("b", {}, node), detail.conditions.filter((c) => c.state !== "in service").map(conditionLine),
    h("small", {}, use), h("small", {}, `${isDown ? "had" : "has"} ${resources(detail.has)}`), deviceBoxes(detail.devices),
  ]);
}

/** @param {KeyboardEvent} event */
function moveOnMap(event) {
  const from = event.target;
  if (!(from instanceof HTMLElement && from.matches(".tile") && from.parentElement) || event.altKey || event.metaKey) return;
  const all = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".tile")]), i = all.indexOf(from);
  const row = Math.min(getComputedStyle(from.parentElement).gridTemplateColumns.split(" ").length, from.parentElement.childElementCount);
  const next = all[{ ArrowLeft: i - 1, ArrowRight: i + 1, ArrowUp: i - row, ArrowDown: i + row, Home: 0, End: all.length - 1 }[event.key] ?? -1];
  if (!next) return;
  event.preventDefault();
  from.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

addEventListener("keydown", moveOnMap);
