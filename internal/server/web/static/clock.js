// @ts-check
// The time that is shown. It follows the server's clock, since the browser's may be wrong.
import { span } from "./format.js";
import { route } from "./route.js";

let serverAhead = 0;
/** The time of the last past moment that was shown. */
let past = { at: "", time: 0 };

/** @param {number} time the server's, just now */
export function setPresent(time) {
  serverAhead = time - Date.now();
}

/** @param {string} at a time, or an input's sequence @param {number} time */
export function setPast(at, time) {
  past = { at, time };
}

export const present = () => Date.now() + serverAhead;

/** The time that is shown. A moment that was refused falls back to what its text says, or to the present. */
export function now() {
  const { at } = route().params;
  if (!at) return present();
  return at === past.at ? past.time : (at.includes("T") && Date.parse(at)) || present();
}

/** @param {number} then */
export const age = (then) => span(now() - then);
