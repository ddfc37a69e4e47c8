// @ts-check
// A request's fixes. A server searches for one request at a time, so polling must not start the search again.
import { ask } from "./api.js";
import { h, onClick, redraw } from "./dom.js";
import { dateTime } from "./format.js";
import { card, note } from "./parts.js";

/** @type {{url: string, reply?: Why & Reply, error?: Error}} */
let search = { url: "" };

onClick("#search", () => {
  search = { url: "" };
  redraw();
});

/** Starts a search unless one was started for this URL. The page does not wait for it. @param {string} request */
export function fixesCard(request) {
  if (search.url !== location.hash) {
    const started = (search = { url: location.hash });
    ask("why", { request, fix: "true" }, { once: true })
      .then((reply) => Object.assign(started, { reply }), (error) => Object.assign(started, { error }))
      .then(() => dispatchEvent(new Event("stale")));
  }
  return card("Fixes", h("ol.fixes", {}, (search.reply?.fixes ?? []).map(fix)), note(summary()), h("button", { id: "search" }, "Search again"));
}

function summary() {
  const { reply, error } = search;
  if (!reply) return error ? `The search failed: ${error.message}.` : "Searching…";
  const found = reply.fixes?.length ? "Each fix started the request" : "None of the changes that were tried started the request";
  return `${found} on a copy of the cluster as of ${dateTime(reply.time)}.${reply.fixes_unfinished ? " The search had to stop, so there may be others." : ""}`;
}

/** @param {Fix} f */
const fix = (f) => h("li", {}, f.text,
  f.commands?.length ? h("pre", {}, f.commands.join("\n")) : !!f.inputs?.length && note("It cannot be typed; allot why --fix --json has the inputs to send."),
  f.payload_withheld && note("That prints the commands, which hold the payload and so are for its owner only."));
