// @ts-check
// The pieces that pages share. A named field sets the URL's parameter of that name.
import { h } from "./dom.js";
import { amount, resources, span, words } from "./format.js";
import { changed, route, to } from "./route.js";

/** @param {string} title @param {Child[]} content */
export const card = (title, ...content) => h("section", { "data-key": title }, h("h2", {}, title), content);

/** @param {Child[]} content */
export const note = (...content) => h("p.note", {}, content);

/** @param {string} title @param {Child[]} advice */
export const empty = (title, ...advice) => h("section.empty", {}, h("h2", {}, title), note(advice));

/** @param {string} title @param {Child[]} controls */
export const heading = (title, ...controls) => h("div.heading", {}, h("h1", {}, title), controls);

/** @param {"node" | "request"} page @param {string} id */
export const link = (page, id) => h("a", { href: to(page, { id }) }, id);

/** @param {string | undefined} page */
export const nextPage = (page) => page && note(h("a", { href: changed({ page }) }, "Next page →"));

/** @param {string} label @param {string} name @param {string[]} values */
export function choice(label, name, values) {
  const chosen = route().params[name];
  return h("label", {}, label, h("select", { name }, values.map((v) => h("option", { value: v, selected: v === chosen }, v))));
}

/** @param {string} name @param {string[]} values */
export const chosen = (name, values) => values.find((v) => v === route().params[name]) ?? values[0];

/** @param {string[]} columns @param {[key: string, ...cells: Child[]][]} rows */
export function table(columns, rows) {
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map((c) => h("th", { scope: "col" }, c)))),
    h("tbody", {}, rows.map(([key, ...cells]) =>
      h("tr", { "data-key": key }, cells.map((cell, i) => h("td", { "data-label": columns[i] }, cell))))));
}

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => `${whole > 0 ? Math.min(100, (100 * part) / whole).toFixed(1) : 0}%`;

/** A decorative bar. Callers put its figures beside it as text. @param {number} whole @param {Record<string, number>} layers */
export const bar = (whole, layers) => h("div.bar", { "aria-hidden": "true" },
  Object.entries(layers).map(([kind, n]) => h(`i.${kind}`, { style: `width:${percent(n, whole)}` })));

/** @param {string} resource */
export const usedOf = (resource, used = 0, total = 0) =>
  [bar(total, { max: total, used }), h("small", {}, `${amount(resource, used)} used of ${amount(resource, total)}`)];

/** @param {[swatch: string, meaning: string][]} entries */
export const legend = (entries) => h("p.legend", {}, entries.map(([swatch, meaning]) => h("span", {}, h(`i.${swatch}`), meaning)));

/** A live page uses the browser's clock too, since the log's clock stops between inputs. @param {number} then @param {number} now */
export const age = (then, now) => span((route().params.at ? now : Math.max(now, Date.now())) - then);

/** @param {Allocation[]} allocations @param {number} now */
export const allocationTable = (allocations, now) => table(["Allocation", "Node", "Holds", "Running for"], allocations.map((a) => [
  a.allocation, h("a", { href: to("request", { id: a.request }) }, a.allocation), link("node", a.node), resources(a.resources),
  age(a.started, now) + (a.stopping ? `, stopping (${words(a.stopping)})` : ""),
]));
