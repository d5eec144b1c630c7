// The keys of the Review page, other than those with which `diff-view.js` moves through the diff.

import { askToApprove, noteBox } from './decision.js';
import { closestToTarget, find, findAll, get, on } from './dom.js';

// The focus stays in a dialog for a moment after that has closed.
const TAKES_ITS_OWN_KEYS = 'input:not([type=checkbox]), textarea, select, dialog[open]';

/** Comments on the line that has the focus, or else on the file that is being read. */
function comment() {
  const focused = document.activeElement;
  if (focused instanceof HTMLElement && focused.matches('button[data-side][data-line]')) {
    focused.click();
    return;
  }
  const isInView = (/** @type {Element} */ file) => file.getBoundingClientRect().bottom > 0;
  const file = focused?.closest('#files .file') ?? findAll('#files .file').find(isInView);
  const button = file ? find('[data-comment-on-file]', file) : null;
  if (button) button.click();
  else noteBox()?.focus();
}

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  a: askToApprove,
  r: () => noteBox()?.focus(),
  c: comment,
  d: () => find('#range a:not([aria-current])')?.click(),
  g: () => find('#next-review')?.click(),
  '?': () => /** @type {HTMLDialogElement} */ (get('#review-keys')).showModal(),
};

export function listenForKeys() {
  on('keydown', 'body', (_, event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (closestToTarget(event, TAKES_ITS_OWN_KEYS) || !Object.hasOwn(SHORTCUTS, event.key)) return;
    event.preventDefault();
    if (!event.repeat) SHORTCUTS[event.key]();
  });
  on('keydown', '#reject textarea', (note, event) => {
    if (event.key === 'Escape' && !event.isComposing) note.blur();
  });
}
