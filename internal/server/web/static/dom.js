// @ts-check
// Builds elements, and updates the page to match them. Strings always become text, never HTML.

/**
 * @param {string} name a tag, with any classes after dots
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {Child[]} children
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) set(element, key, String(value));
  }
  const add = (/** @type {Child} */ child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) element.append(child);
  };
  add(children);
  return element;
}

/** @param {HTMLElement} element @param {string} key @param {string} value */
function set(element, key, value) {
  if (key === "style") element.style.cssText = value; // the Content-Security-Policy forbids the style attribute
  else element.setAttribute(key, value);
}

/** Changes only what differs, which keeps focus, scroll and typing. @param {Element} parent @param {Child} content */
export function render(parent, content) {
  const focused = document.activeElement;
  patchChildren(parent, h("div", {}, content));
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** Children are matched by data-key, and otherwise by their position among the children with the same tag. @param {Node} parent */
function keyed(parent) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return new Map([...parent.childNodes].map((node) => {
    const key = node.nodeName + (node instanceof HTMLElement ? node.dataset.key ?? "" : "");
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return [`${key} ${seen.get(key)}`, node];
  }));
}

/** @param {Node} parent @param {Node} model */
function patchChildren(parent, model) {
  const have = keyed(parent), want = keyed(model);
  for (const [key, node] of have) if (!want.has(key)) node.remove();
  let place = parent.firstChild;
  for (const [key, wanted] of want) {
    const node = have.get(key) ?? wanted;
    if (node === place) place = node.nextSibling;
    else parent.insertBefore(node, place);
    if (node !== wanted) patch(node, wanted);
  }
}

/** @param {Node} node @param {Node} model */
function patch(node, model) {
  if (!(node instanceof HTMLElement && model instanceof HTMLElement)) {
    if (node.textContent !== model.textContent) node.textContent = model.textContent;
    return;
  }
  if (node.isEqualNode(model)) return;
  const keepsFocus = (/** @type {string} */ key) => key === "tabindex" && node === document.activeElement;
  for (const key of node.getAttributeNames()) if (!model.hasAttribute(key) && !keepsFocus(key)) node.removeAttribute(key);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) set(node, name, value);
  patchChildren(node, model);
}

/** Puts back in each field the value that it was drawn with. @param {Element | null} spared a field that is being typed in */
export function resetFields(spared) {
  for (const input of document.querySelectorAll("input")) {
    if (input === spared) continue;
    if (input.type === "checkbox") input.checked = input.defaultChecked;
    else if (input.value !== input.defaultValue) input.value = input.defaultValue;
  }
  for (const select of document.querySelectorAll("select")) {
    if (select !== spared) select.selectedIndex = Math.max(0, [...select.options].findIndex((o) => o.defaultSelected));
  }
}

/** Handles the clicks on all elements that match, now or later. @param {string} selector @param {(element: HTMLElement, event: MouseEvent) => void} handle */
export function onClick(selector, handle) {
  addEventListener("click", (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/** Asks for the page to be drawn again now. */
export const redraw = () => dispatchEvent(new Event("stale"));
