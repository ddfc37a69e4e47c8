// @ts-check
// Sends queries to the server. types.d.ts has the types of the replies.
import { encode, route } from "./route.js";

/** @typedef {import("./route.js").Params} Params */

export class Refusal extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/**
 * Sends a query, about the past if the URL has an `at` parameter.
 * @template {keyof Replies} Query
 * @param {Query} query @param {Params} params
 * @returns {Promise<Replies[Query] & Reply>}
 */
export async function ask(query, params = {}) {
  const url = `dashboard/query/${query}${encode({ at: route().params.at, ...params })}`;
  const { reply, lines } = await fetch(url, { signal: AbortSignal.timeout(15000) })
    .then((response) => response.json())
    .catch(() => ({ reply: { error: { code: "unavailable", message: "no answer" } } }));
  if (reply.error) throw new Refusal(reply.error);
  return { ...reply, lines };
}

/**
 * Fetches a list page by page, until it ends or has enough rows. The reply's list has the same name as the query.
 * @template {keyof Rows} Query
 * @param {Query} query @param {Params} params
 * @returns {Promise<{rows: Rows[Query][], time: number, next?: string}>}
 */
export async function list(query, params = {}, enough = Infinity) {
  let rows = /** @type {Rows[Query][]} */ ([]), page = params.page;
  for (;;) {
    const reply = await ask(query, { ...params, page, limit: String(Math.min(enough - rows.length, 10000)) });
    rows = rows.concat(/** @type {Record<Query, Rows[Query][]>} */ (/** @type {unknown} */ (reply))[query] ?? []);
    page = reply.next;
    if (!page || rows.length >= enough) return { rows, time: reply.time, next: page };
  }
}

/** Catches not_found, for a part of a page that may be missing. @param {unknown} error @returns {undefined} */
export function unlessMissing(error) {
  if (!(error instanceof Refusal && error.code === "not_found")) throw error;
}
