// Makes one tree like another with the least change, so that focus, scroll and typing survive.
// An element with `data-keep` is never looked into. One with `data-own` was added by a script.

/** @param {Element} element */
function hasTyping(element) {
  const fields = /** @type {NodeListOf<HTMLInputElement>} */ (element.querySelectorAll('textarea, input:not([type=hidden], [type=checkbox], [type=radio])'));
  return [...fields].some((field) => field.value !== field.defaultValue);
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.getAttribute('id') : null;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
export function merge(old, fresh) {
  if (old.hasAttribute('data-keep') || (old instanceof HTMLFormElement && hasTyping(old)) || old.isEqualNode(fresh)) return;
  const isThePersons = (/** @type {string} */ name) => name === 'open';
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !isThePersons(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !isThePersons(name)) old.setAttribute(name, value);
  }
  mergeChildren(old, fresh);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function mergeChildren(old, fresh) {
  const children = [...old.childNodes].filter((node) => !(node instanceof Element && node.hasAttribute('data-own')));
  const keyOf = (/** @type {Node} */ node) => `${node.nodeName}#${idOf(node) ?? ''}`;
  /** @type {Map<string, ChildNode[]>} */
  const unmatched = new Map();
  for (const node of children) {
    if (!unmatched.get(keyOf(node))?.push(node)) unmatched.set(keyOf(node), [node]);
  }
  const pairs = [...fresh.childNodes].map((node) => ({ node, match: unmatched.get(keyOf(node))?.shift() }));
  for (const node of [...unmatched.values()].flat()) {
    // Someone else has answered or approved meanwhile. What this person typed stays for them to copy.
    if (!(node instanceof Element && hasTyping(node))) node.remove();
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
