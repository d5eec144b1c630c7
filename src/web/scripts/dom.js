// Small helpers for finding, making and listening to elements.

/**
 * Finds every element that matches.
 * @param {string} selector
 * @param {ParentNode} [root]
 */
export function findAll(selector, root = document) {
  return /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
}

/**
 * Finds the first element that matches, if there is one.
 * @param {string} selector
 * @param {ParentNode} [root]
 */
export function find(selector, root = document) {
  return /** @type {HTMLElement | null} */ (root.querySelector(selector));
}

/**
 * Finds an element that the page must have.
 * @param {string} selector
 * @param {ParentNode} [root]
 */
export function get(selector, root = document) {
  const element = find(selector, root);
  if (!element) throw new Error(`The page has no ${selector}.`);
  return element;
}

/**
 * Finds the nearest element that matches, from an event's target outwards.
 * @param {Event} event
 * @param {string} selector
 */
export function closestToTarget(event, selector) {
  if (!(event.target instanceof Element)) return null;
  return /** @type {HTMLElement | null} */ (event.target.closest(selector));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {string} [text]
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, className, text = '') {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text;
  return element;
}

/**
 * Handles an event on each element that matches, now or later, before any listener that bubbles.
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[Type]) => unknown} handle
 */
export function on(type, selector, handle) {
  /** @param {DocumentEventMap[Type]} event */
  const listener = (event) => {
    const element = closestToTarget(event, selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listener, { capture: true });
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
