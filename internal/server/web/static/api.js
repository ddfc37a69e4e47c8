// @ts-check
// Asks the server, and keeps the replies until they are due to be asked for again. The types are in ../types.
import { redraw } from "./dom.js";
import { encode, route } from "./route.js";

/** @typedef {import("./route.js").Params} Params */
/** @typedef {{once?: boolean}} How `once` asks anew, and leaves the cost out of the page's. It is for what a page does not poll. */

export class Refusal extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** @param {string} url @param {(millis: number) => void} charge @returns {Promise<any>} */
async function get(url, charge = () => {}, timeout = 15000) {
  const { reply, error } = await fetch(url, { signal: AbortSignal.timeout(timeout) })
    .then((response) => {
      charge(Number(response.headers.get("Allot-Cost-Micros")) / 1000);
      return response.json();
    })
    .catch(() => ({ error: { code: "unreachable", message: "no answer" } }));
  if (error) throw new Refusal(error);
  return reply;
}

/** Whether asking again may help. @param {unknown} error */
export const isPassing = (error) => error instanceof Refusal && ["unreachable", "unavailable"].includes(error.code);

/** The replies that one drawing of a page is made from, and what they cost the server. */
class Batch {
  /** @type {Map<string, Promise<any>>} */
  byURL = new Map();
  began = performance.now();
  cost = 0;
  pending = 0;

  /** @param {string} url */
  get(url) {
    const known = this.byURL.get(url);
    if (known) return known;
    this.pending++;
    const reply = get(url, (millis) => (this.cost += millis)).finally(() => this.pending--);
    reply.then((got) => got.lacks_history, isPassing).then((again) => again && this.byURL.delete(url));
    this.byURL.set(url, reply);
    return reply;
  }

  get age() {
    return performance.now() - this.began;
  }

  /** @param {number} rest how many times their cost must pass first @param {number} longest */
  due = (rest, longest = Infinity) => !this.pending && this.age >= Math.min(rest * this.cost, longest);
}

let quick = new Batch(), slow = new Batch();
/** The last reply to each slow view, which is drawn until the next has come. @type {Map<string, {reply: any, from: Promise<any>}>} */
let latest = new Map();

/** Drops every reply. */
export function forget() {
  [quick, slow, latest] = [new Batch(), new Batch(), new Map()];
}

/**
 * Drops the replies that are due. Waiting in proportion to their cost keeps both kinds together under 1% of a core.
 * @returns {boolean} whether the page's main replies were dropped
 */
export function expire() {
  if (slow.due(400)) slow = new Batch();
  const due = quick.due(200, 30000);
  if (due) quick = new Batch();
  return due;
}

/** How many milliseconds ago the page's main replies were asked for. */
export const replyAge = () => quick.age;

/** @param {string} name of a view @param {Params} params */
const urlOf = (name, params) => `dashboard/view/${name}${encode({ at: route().params.at, ...params })}`;

/** @returns {Promise<Pulse>} */
export const pulse = () => get("dashboard/pulse", undefined, 5000);

/**
 * Asks for a view, of the past if the URL has an `at` parameter. A reply is drawn many times, so it must not be changed.
 * @template {keyof Views} Name
 * @param {Name} name @param {Params} params @param {How} how
 * @returns {Promise<Views[Name]>}
 */
export const view = (name, params = {}, how = {}) => (how.once ? get(urlOf(name, params)) : quick.get(urlOf(name, params)));

/**
 * Like view, but the page does not wait: it gets the last reply, if any, and is drawn again when the next one comes.
 * @template {keyof Views} Name
 * @param {Name} name @param {Params} params
 * @returns {Views[Name] | undefined}
 */
export function viewSoon(name, params = {}) {
  const url = urlOf(name, params), from = slow.get(url), known = latest.get(url);
  if (known?.from !== from) {
    const entry = { reply: known?.reply, from };
    latest.delete(url);
    latest = new Map([...latest].slice(-8)).set(url, entry);
    from.then((reply) => {
      entry.reply = reply;
      redraw();
    }, () => (entry.reply = undefined));
  }
  return latest.get(url)?.reply;
}
