// What every page has: its keys and dialogs. The other modules act wherever their markup is.

import './approvals.js';
import './board.js';
import './copy.js';
import './diff-view.js';
import './drafts.js';
import './filter.js';
import './flow-editor.js';
import './forms.js';
import './live.js';
import './log.js';
import './questions.js';
import './review.js';
import './story-map.js';
import './uploads.js';
import { closestToTarget, find, on } from './dom.js';
import { clearAlerts } from './messages.js';
import { prepareNewCard } from './new-card.js';

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  c: () => openDialog('capture'),
  '?': () => openDialog('keys'),
  '/': () => find('#search')?.focus(),
};

/** @param {string} id */
function openDialog(id) {
  if (id === 'capture') prepareNewCard();
  const dialog = document.getElementById(id);
  if (dialog instanceof HTMLDialogElement) dialog.showModal();
}

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) {
    const form = closestToTarget(event, 'form:has(textarea)');
    if (event.key === 'Enter' && form instanceof HTMLFormElement) form.requestSubmit();
    return;
  }
  const isTyping = closestToTarget(event, 'input, textarea, select, dialog') !== null;
  // A page may have a use of its own for a key.
  if (!isTyping && !event.defaultPrevented && Object.hasOwn(SHORTCUTS, event.key)) {
    event.preventDefault();
    SHORTCUTS[event.key]();
  }
});

on('click', '[data-opens]', (button) => openDialog(button.dataset.opens ?? ''));

on('click', '[data-closes]', (button) => {
  clearAlerts();
  button.closest('dialog')?.close();
  button.closest('details')?.removeAttribute('open');
});
