// @ts-check
// One node, and what runs on it.
import { view } from "./api.js";
import { age } from "./clock.js";
import { h } from "./dom.js";
import { amount, resourceNames, resources, words } from "./format.js";
import { attributeLinks, conditionCells, conditionColumns, deviceUse, freeRoom, looks, stateName } from "./node_parts.js";
import { bar, card, heading, link, note, pager, table, usedOf } from "./parts.js";
import { to } from "./route.js";

/** @param {import("./route.js").Params} params */
export async function nodePage({ id, page }) {
  const n = await view("node", { id, page }), names = resourceNames([n.has, n.used]);
  return [
    heading(n.node, h("span", {}, n.conditions.map((c) => stateName(c.state))), h("a.button", { href: to("timeline", { node: n.node }) }, "Timeline of this node")),
    note(`In partition ${n.partition}`, n.reserved_for && [", and reserved for ", link("request", n.reserved_for)], ". ", attributeLinks(n)),
    service(n),
    names.length > 0 && card("Resources", table(names, [["", ...names.map((name) => [usedOf(name, n.used[name], n.has[name]), freeRoom(name, n.room[name])])]])),
    n.devices.length > 0 && card("GPUs", h("div.gpu-cards", {}, n.devices.map((device, i) => gpu(i, device, n.holders[i])))),
    card("Allocations", n.page.total ? [allocations(n), pager(n.page, "allocation")] : note("Nothing runs here.")),
  ];
}

/** What keeps work off the node now, and then its reports, windows and bookings in full. @param {OneNode} n */
function service(n) {
  const now = n.conditions.filter((c) => c.since.time || ["down", "closed"].includes(looks[c.state].tone));
  return (now.length > 0 || n.service) && card("Service",
    now.length > 0 && table(conditionColumns, now.map((c) => [c.state, ...conditionCells(c)])),
    n.service && h("ul.node-service", {}, n.service.map((line) => h("li", {}, line))));
}

/** @param {{allocation: string, request: string}} held */
const allocationLink = ({ allocation, request }) => h("a", { href: to("request", { id: request }) }, allocation);

/** @param {OneNode} n */
const allocations = (n) => table(["Allocation", "Holds", "Running for"], n.allocations.map((a) => [
  a.allocation, allocationLink(a), [resources(a.resources), a.gpus && h("small", {}, `on GPU ${a.gpus.join(", ")}`)],
  age(a.started) + (a.stopping ? `, stopping (${words(a.stopping)})` : ""),
]));

/** @param {number} index @param {GPUDevice} device @param {GPUHolders} holders */
const gpu = (index, device, { first = [], count }) => h("div", { "data-key": `gpu ${index}` },
  h("b", {}, `GPU ${index}`), `: ${deviceUse(device)}`,
  bar(1, { [device.closed ? "over" : "max"]: 1, used: device.used }),
  first.map((holder) => h("div", {}, allocationLink(holder), holder.share < 1 && ` holds ${amount("gpu", holder.share)}`)),
  count > first.length && h("small", {}, `and ${count - first.length} more`));
