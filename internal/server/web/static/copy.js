// @ts-check
// A button that copies a text to the clipboard.
import { h, onClick, redraw } from "./dom.js";

const shownMillis = 4000;
/** The text of the last click, and what its button says for a while. */
let last = { text: "", label: "" };
let timer = 0;

/** @param {string} text @param {string} title */
export const copyButton = (text, title) =>
  h("button.copy", { "data-copy": text, title, "aria-live": "polite" }, text === last.text ? last.label : "Copy");

onClick("button.copy", async (button) => {
  const text = button.dataset.copy ?? "";
  // Browsers have no navigator.clipboard on plain HTTP from another host.
  const copied = await (navigator.clipboard?.writeText(text).then(() => true, () => copyBySelecting(text, button)) ?? copyBySelecting(text, button));
  show({ text, label: copied ? "Copied" : "Not copied" });
  clearTimeout(timer);
  timer = setTimeout(() => show({ text: "", label: "" }), shownMillis);
});

/** @param {typeof last} result */
function show(result) {
  last = result;
  redraw();
}

/** @param {string} text @param {HTMLElement} button gets the focus back */
function copyBySelecting(text, button) {
  // It is read-only so that a phone does not open its keyboard.
  const area = /** @type {HTMLTextAreaElement} */ (h("textarea", { readonly: true, style: "position:fixed;top:0;opacity:0" }, text));
  document.body.append(area);
  area.select();
  area.setSelectionRange(0, text.length);
  const copied = document.execCommand("copy");
  area.remove();
  button.focus({ preventScroll: true });
  return copied;
}
