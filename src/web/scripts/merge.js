// Makes one tree like another with the least change, so that focus, scroll and typing survive.
// An element with `data-keep` is never looked into. One with `data-own` was added by a script.

import { editsInPlace, hasTyping } from './fields.js';

/**
 * A field and its label are known by the field's name, so that typing never moves to another field.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const field = node instanceof HTMLLabelElement ? node.control : node;
  return `${node.nodeName}#${node.getAttribute('id') ?? field?.getAttribute('name') ?? ''}`;
}

/**
 * A form that sends something new goes on naming what it named when the typing began.
 * @param {Element} element
 */
function isFrozen(element) {
  return element.hasAttribute('data-keep') || (element instanceof HTMLFormElement && !editsInPlace(element) && hasTyping(element));
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
export function merge(old, fresh) {
  if (isFrozen(old) || old.isEqualNode(fresh)) return;
  // What is open or folded is for the person to say.
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && name !== 'open') old.setAttribute(name, value);
  }
  mergeChildren(old, fresh);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function mergeChildren(old, fresh) {
  const children = [...old.childNodes].filter((node) => !(node instanceof Element && node.hasAttribute('data-own')));
  /** @type {Map<string, ChildNode[]>} */
  const unmatched = new Map();
  for (const node of children) {
    if (!unmatched.get(keyOf(node))?.push(node)) unmatched.set(keyOf(node), [node]);
  }
  const pairs = [...fresh.childNodes].map((node) => ({ node, match: unmatched.get(keyOf(node))?.shift() }));
  for (const node of [...unmatched.values()].flat()) {
    if (node instanceof Element) node.dispatchEvent(new Event('removing', { bubbles: true }));
    node.remove();
  }
  /** @type {ChildNode | null} */
  let previous = null;
  for (const { node, match } of pairs) {
    const placed = match ?? node;
    const isInOrder = match && (!previous || previous.compareDocumentPosition(match) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (!isInOrder) {
      const focused = document.activeElement;
      old.insertBefore(placed, previous ? previous.nextSibling : old.firstChild);
      if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    }
    if (match instanceof Element && node instanceof Element) merge(match, node);
    else if (match && match.nodeValue !== node.nodeValue) match.nodeValue = node.nodeValue;
    previous = placed;
  }
}
