// @ts-check
// The requests that run or wait, and a search for any other by its id.
import { list } from "./api.js";
import { h } from "./dom.js";
import { amount, resources } from "./format.js";
import { age } from "./clock.js";
import { card, empty, heading, link, nextPage, note, table } from "./parts.js";
import { to } from "./route.js";

/** @param {import("./route.js").Params} params */
export async function requestsPage({ queue, find = "", page }) {
  const [user, id] = find.trim().split("/");
  const { rows, time, next } = await list("requests", { queue, user, page }, 100);
  return [
    heading(queue ? `Requests in ${queue}` : "Requests", queue && h("a", { href: to("requests") }, "All queues"),
      h("label", {}, "Find", h("input", { type: "search", name: "find", value: find, placeholder: "user, or user/id" }))),
    id && note("Open ", link("request", `${user}/${id}`), ", even if it has finished."),
    rows.length ? card("Running or waiting", table(["Request", "Queue", "Each asks", "Running", "Waiting", "Age"], rows.map((r) => [
      r.request, link("request", r.request), r.queue, resources(r.resources), amount("", r.running), amount("", r.pending), age(r.submitted),
    ])), nextPage(next)) : empty("Nothing runs or waits", "Find a request that has finished by its user/id."),
  ];
}
