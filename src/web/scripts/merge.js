// Makes one tree like another with the least change, so that focus, scroll and typing survive.
// An element with `data-keep` is never looked into. One with `data-own` was added by a script.

import { editsInPlace, hasTyping } from './fields.js';

/**
 * What pairs a node with its counterpart. A field and its label are known by the field's name, so
 * that typing never moves to another field.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const field = node instanceof HTMLLabelElement ? node.control : node;
  return `${node.nodeName}#${node.getAttribute('id') ?? field?.getAttribute('name') ?? ''}`;
}

/**
 * Says whether an element must stay as it is. A form that sends something new goes on naming what
 * it named when the typing began.
 * @param {Element} element
 */
function isFrozen(element) {
  if (element.hasAttribute('data-keep')) return true;
  return element instanceof HTMLFormElement && !editsInPlace(element) && hasTyping(element);
}

/**
 * Makes `old` like `fresh`, from which it takes the nodes that it lacks.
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
  const unmatched = childrenByKey(old);
  const pairs = [];
  for (const node of fresh.childNodes) {
    pairs.push({ node, match: unmatched.get(keyOf(node))?.shift() });
  }
  for (const node of [...unmatched.values()].flat()) {
    if (node instanceof Element) node.dispatchEvent(new Event('removing', { bubbles: true }));
    node.remove();
  }
  /** @type {ChildNode | null} */
  let previous = null;
  for (const { node, match } of pairs) {
    const isInOrder = match !== undefined && comesAfter(match, previous);
    if (!isInOrder) insertAfter(old, previous, match ?? node);
    if (match instanceof Element && node instanceof Element) {
      merge(match, node);
    } else if (match && match.nodeValue !== node.nodeValue) {
      match.nodeValue = node.nodeValue;
    }
    previous = match ?? node;
  }
}

/**
 * The children that the board drew, in their order, under their keys.
 * @param {Element} parent
 */
function childrenByKey(parent) {
  /** @type {Map<string, ChildNode[]>} */
  const byKey = new Map();
  for (const node of parent.childNodes) {
    if (node instanceof Element && node.hasAttribute('data-own')) continue;
    const key = keyOf(node);
    const nodes = byKey.get(key) ?? [];
    nodes.push(node);
    byKey.set(key, nodes);
  }
  return byKey;
}

/**
 * @param {Node} node
 * @param {Node | null} previous Null stands for the start.
 */
function comesAfter(node, previous) {
  if (!previous) return true;
  return (previous.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING) !== 0;
}

/**
 * Puts a node in its place, and gives back the focus if moving it took that away.
 * @param {Element} parent
 * @param {Node | null} previous Null stands for the start.
 * @param {Node} node
 */
function insertAfter(parent, previous, node) {
  const focused = document.activeElement;
  parent.insertBefore(node, previous ? previous.nextSibling : parent.firstChild);
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}
