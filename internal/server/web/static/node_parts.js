// @ts-check
// What the map of nodes and a node's page both draw: states, attributes and GPUs.
import { age, now } from "./clock.js";
import { h } from "./dom.js";
import { amount, dateTime, span } from "./format.js";
import { percent } from "./parts.js";
import { to } from "./route.js";

/** Each state has a mark, so that its colour is not the only signal. @type {Record<NodeState, {mark: string, tone: string}>} */
export const looks = {
  lost: { mark: "×", tone: "down" },
  stopped: { mark: "S", tone: "down" },
  overcommitted: { mark: "+", tone: "down" },
  unhealthy: { mark: "!", tone: "closed" },
  "set aside": { mark: "A", tone: "closed" },
  draining: { mark: "d", tone: "closed" },
  drained: { mark: "D", tone: "closed" },
  cordoned: { mark: "C", tone: "closed" },
  "some GPUs out": { mark: "G", tone: "closed" },
  booked: { mark: "B", tone: "kept" },
  reserved: { mark: "R", tone: "kept" },
  "window ahead": { mark: "w", tone: "kept" },
  "booking ahead": { mark: "b", tone: "kept" },
  "in service": { mark: "", tone: "open" },
};

/** @param {NodeState} state */
export const stateName = (state) => h("span.node-state", { "data-tone": looks[state].tone },
  looks[state].mark && h("i", { "aria-hidden": "true" }, looks[state].mark), state);

/** A state in brief, with how long it has lasted or how soon it begins. @param {NodeCondition} condition */
export const conditionLine = ({ state, since, begins }) => h("div.node-condition", {}, stateName(state), " ",
  h("small", {}, begins ? `in ${span(begins - now())}` : [lasted(since), state === "booked" && " so far"]));

/** A state in full, as the cells of `conditionColumns`. @param {NodeCondition} condition @returns {Child[]} */
export const conditionCells = ({ state, since, reason }) => [
  stateName(state),
  since.time ? [lasted(since), h("small", {}, `since ${dateTime(since.time)}${since.or_earlier ? " or earlier" : ""}`)] : "not known",
  reason ?? "no reason given",
];

export const conditionColumns = ["State", "How long", "Why"];

/** @param {NodeCondition["since"]} since */
const lasted = ({ time, or_earlier }) => !!time && `for ${or_earlier ? "at least " : ""}${age(time)}`;

/** Each attribute, as a link to the nodes that share it if a filter can say that. @param {NodeRow} n */
export const attributeLinks = (n) => Object.entries(n.attributes ?? {}).flatMap(([key, values]) => values.map((value) => {
  const sayable = !/^(state|partition)$/i.test(key) && /^[^\s",=<>]([^",]*[^\s",])?$/.test(value);
  return h("a.chip", { href: sayable && to("nodes", { filter: `${key}=${/\s/.test(value) ? `"${value}"` : value}` }) }, `${key}=${value}`);
}));

/** @param {GPUDevice} device */
export const deviceUse = ({ used, closed }) =>
  [used ? `${used === 1 ? "all" : amount("gpu", used)} in use` : !closed && "free", closed && "out of service"].filter(Boolean).join(", ");

/** One box for each GPU, filled by its use. @param {GPUDevice[]} devices */
export const deviceBoxes = (devices) => devices.length > 0 &&
  h("span.gpus", { role: "img", "aria-label": devices.map((d, i) => `GPU ${i}: ${deviceUse(d)}`).join("; ") },
    devices.map((d) => h(d.closed ? "i.out" : "i", { style: `--fill:${percent(d.used, 1)}` })));

/** What one more allocation could get. For GPUs that is whole devices, or else a part of one. @param {string} resource */
export function freeRoom(resource, room = 0) {
  if (resource !== "gpu") return `${room ? amount(resource, room) : "no"} ${resource} free`;
  if (room >= 1) return `${room} whole GPU${room > 1 ? "s" : ""} free`;
  return room ? `only ${amount(resource, room)} of a GPU free` : "no GPU free";
}
