// @ts-check
// One node, and what runs on it.
import { ask } from "./api.js";
import { h } from "./dom.js";
import { resourceNames } from "./format.js";
import { attributesOf, stateOf } from "./nodes.js";
import { allocationTable, card, heading, link, nextPage, note, table, usedOf } from "./parts.js";

/** @param {import("./route.js").Params} params */
export async function nodePage({ id, page }) {
  const { node, allocations, time, next, lines } = await ask("node", { node: id, page, limit: "100" });
  const names = resourceNames([node.resources, node.used]);
  return [
    heading(node.node, h("span.chip", {}, stateOf(node))),
    note(`In partition ${node.partition}`, node.reserved_for && [", and reserved for ", link("request", node.reserved_for)], "."),
    lines?.length > 0 && card("Service", lines.map((line) => note(line))),
    card("Resources", table(names, [["", ...names.map((name) => usedOf(name, node.used?.[name], node.resources?.[name]))]])),
    card("Attributes", attributesOf(node).map((text) => h("span.chip", {}, text))),
    card("Allocations", allocations?.length ? allocationTable(allocations) : note("Nothing runs here."), nextPage(next)),
  ];
}
