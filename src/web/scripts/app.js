// What every page has: its keys and dialogs. The other modules act wherever their markup is.

import './approvals.js';
import './board.js';
import './card.js';
import './drafts.js';
import './flow.js';
import './forms.js';
import './live.js';
import './log.js';
import './map.js';
import './review.js';
import './uploads.js';
import { clearComplaints, closest, on } from './api.js';

/** @param {string | undefined} id */
function open(id) {
  const dialog = document.getElementById(id ?? '');
  if (dialog instanceof HTMLDialogElement) dialog.showModal();
}

/** @type {Record<string, () => void>} */
const KEYS = {
  c: () => open('capture'),
  '?': () => open('keys'),
  '/': () => document.getElementById('search')?.focus(),
};

document.addEventListener('keydown', (event) => {
  const isModified = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === 'Enter' && isModified) {
    closest(event, 'form')?.querySelector('textarea')?.form?.requestSubmit();
  } else if (!isModified && !closest(event, 'input, textarea, select, dialog') && Object.hasOwn(KEYS, event.key)) {
    event.preventDefault();
    KEYS[event.key]();
  }
});

on('click', '[data-opens]', (button) => open(button.dataset.opens));
on('click', '[data-closes]', (button) => {
  clearComplaints();
  button.closest('dialog')?.close();
  button.closest('details')?.removeAttribute('open');
});
