// Keeps an Approve outside Review from becoming an approval of something newer. It stands for what
// the page first showed of its card, even if the card has left the page and come back since, and
// for the edits that this person has saved on the page.

import { all } from './api.js';
import { refresh } from './live.js';

/** @typedef {Record<string, string>} Parts The fingerprint of each part of a card, by the part's name. */

/** @type {Map<string | undefined, Parts>} */
const seen = new Map();
/** The parts that this person has saved, until the page has caught up with that. */
const justSaved = new Set();

function withdrawChanged() {
  for (const row of all('[data-approves]')) {
    const card = row.dataset.approves;
    /** @type {Parts} */
    const parts = JSON.parse(row.dataset.parts ?? '{}');
    const seenParts = seen.get(card) ?? parts;
    seen.set(card, seenParts);
    for (const name of justSaved) seenParts[name] = parts[name];
    const hasChanged = Object.keys(parts).some((name) => parts[name] !== seenParts[name]);
    row.querySelector('form')?.toggleAttribute('hidden', hasChanged);
    row.querySelector('[data-changed]')?.toggleAttribute('hidden', !hasChanged);
  }
}

/** @param {string} part */
async function acceptOwnEdit(part) {
  justSaved.add(part);
  await refresh();
  justSaved.delete(part);
}

withdrawChanged();
document.addEventListener('merged', withdrawChanged);

// A refresh may take a form off the page before its reply comes, so it is read when it is submitted.
document.addEventListener('submit', ({ target: form }) => {
  if (!(form instanceof HTMLFormElement)) return;
  const part = form.dataset.edits;
  if (part) form.addEventListener('sent', () => acceptOwnEdit(part), { once: true });
  // Once this person has approved it, whatever the card brings next is a new request.
  const row = /** @type {HTMLElement | null} */ (form.closest('[data-approves]'));
  if (row) form.addEventListener('sent', () => seen.delete(row.dataset.approves), { once: true });
});
