// Keeps an Approve outside Review from becoming an approval of something newer. It stands for what
// the page first showed of its card, even if the card has left the page and come back since, and
// for the edits that this person has saved on the page.

import { findAll } from './dom.js';
import { refresh } from './live.js';

/** @typedef {Record<string, string>} Fingerprints One for each part of a card, by its name. */

/**
 * What the person has seen of each card, by its ref.
 * @type {Map<string | undefined, Fingerprints>}
 */
const seenByCard = new Map();

/**
 * The parts that this person has saved, until the page has caught up with that.
 * @type {Set<string>}
 */
const justSaved = new Set();

function hideApproveOfChangedCards() {
  for (const row of findAll('[data-approves]')) {
    const card = row.dataset.approves;
    /** @type {Fingerprints} */
    const current = JSON.parse(row.dataset.parts ?? '{}');
    const seen = seenByCard.get(card) ?? current;
    seenByCard.set(card, seen);
    for (const part of justSaved) seen[part] = current[part];
    const hasChanged = Object.keys(current).some((part) => current[part] !== seen[part]);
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

hideApproveOfChangedCards();
document.addEventListener('merged', hideApproveOfChangedCards);

// A refresh may take a form off the page before its reply comes, so it is read as it is submitted.
document.addEventListener('submit', ({ target: form }) => {
  if (!(form instanceof HTMLFormElement)) return;
  const part = form.dataset.edits;
  if (part) form.addEventListener('sent', () => acceptOwnEdit(part), { once: true });
  // Once this person has approved it, whatever the card brings next is a new request.
  const card = form.closest('[data-approves]')?.getAttribute('data-approves');
  if (card) form.addEventListener('sent', () => seenByCard.delete(card), { once: true });
});
