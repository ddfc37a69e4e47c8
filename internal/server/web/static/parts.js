// @ts-check
// The pieces that pages share. A named field sets the URL's parameter of that name.
import { h } from "./dom.js";
import { amount, count } from "./format.js";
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

/** A list's total, and the links to its other pages. @param {Page} page @param {string} noun @param {string} param */
export function pager({ number, pages, total, from, to }, noun, param = "page") {
  if (pages < 2) return h("div.pager", {}, h("span", {}, count(total, noun)));
  const steps = { First: 1, Previous: number - 1, Next: number + 1, Last: pages };
  return h("nav.pager", { "aria-label": `Pages of ${noun}s` }, h("span", {}, `${amount("", from + 1)}–${amount("", to)} of ${count(total, noun)}`),
    Object.entries(steps).map(([label, n]) =>
      h("a.button", { href: n >= 1 && n <= pages && n !== number && changed({ page: route().params.page, [param]: n > 1 ? String(n) : "" }) }, label)));
}

/** A search box, with any hint beside it. @param {string} label @param {string} name @param {string} placeholder @param {string} [hint] */
export const field = (label, name, placeholder, hint) => h("label", { "data-key": name }, label,
  h("input", { type: "search", name, value: route().params[name] ?? "", placeholder, autocapitalize: "off", spellcheck: "false" }),
  hint && h("span.hint", { role: "alert" }, hint));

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
