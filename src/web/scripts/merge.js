// Makes one tree like another with the least change, so that focus, scroll and typing survive.
// An element with `data-keep` is never looked into. One with `data-own` was added by a script.

import { all, make } from './api.js';

/** @param {Element} element */
export function typedIn(element) {
  const fields = /** @type {HTMLInputElement[]} */ (all('textarea, input:not([type=hidden], [type=checkbox], [type=radio])', element));
  return fields.filter((field) => field.value !== field.defaultValue);
}

/** @param {Element} element */
export function hasTyping(element) {
  return typedIn(element).length > 0;
}

/**
 * Someone else has answered or approved meanwhile. The form goes, so that it cannot act on
 * whatever has come since, and its text stays to be copied.
 * @param {Element} element
 */
function keepUnsentText(element) {
  const [note, dismiss] = [make('div', 'panel attention stack'), make('button', 'end', 'Dismiss')];
  const texts = typedIn(element).map((field) => make('pre', 'output', field.value));
  note.append(make('p', '', 'The board moved on before you sent this:'), ...texts, dismiss);
  note.dataset.own = '';
  dismiss.onclick = () => note.remove();
  element.before(note);
}

/** @param {Node} node */
function keyOf(node) {
  const id = node instanceof Element ? node.getAttribute('id') : null;
  return `${node.nodeName}#${id ?? ''}`;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
export function merge(old, fresh) {
  if (old.hasAttribute('data-keep') || (old instanceof HTMLFormElement && hasTyping(old)) || old.isEqualNode(fresh)) return;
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
    if (node instanceof Element && hasTyping(node)) keepUnsentText(node);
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
