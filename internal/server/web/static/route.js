// @ts-check
// The URL fully describes the current view: #/page?parameters.

/** @typedef {Record<string, string | undefined>} Params */

/** @returns {{page: string, params: Params}} */
export function route() {
  const [page, ...query] = location.hash.slice(2).split("?");
  return { page: page || "queues", params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/** Encodes a query string, without the empty parameters. @param {Params} params */
export function encode(params) {
  const given = Object.entries(params).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** The URL of another page, at the same moment. @param {string} page @param {Params} params */
export const to = (page, params = {}) => `#/${page}${encode({ at: route().params.at, ...params })}`;

/** The URL of this page, with some parameters changed. @param {Params} changes */
export const changed = (changes) => to(route().page, { ...route().params, page: "", ...changes });

/** The URL of this page of a list at another moment, or live. @param {string} at */
export const atMoment = (at) => changed({ at, page: route().params.page });
