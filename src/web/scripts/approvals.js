// Keeps an Approve outside Review from becoming an approval of something newer. It stands for what
// the page first showed of its card, even if the card has left the page and come back since.

import { all } from './api.js';

/** @type {Map<string | undefined, string | undefined>} */
const firstShown = new Map();

function withdrawChanged() {
  for (const row of all('[data-approves]')) {
    const { approves: card, fingerprint } = row.dataset;
    if (!firstShown.has(card)) firstShown.set(card, fingerprint);
    if (firstShown.get(card) === fingerprint) continue;
    row.querySelector('form')?.remove();
    row.querySelector('[data-changed]')?.removeAttribute('hidden');
  }
}

withdrawChanged();
document.addEventListener('merged', withdrawChanged);

// Once this person has approved it, whatever the card brings next is a new request.
document.addEventListener('submit', ({ target }) => {
  if (!(target instanceof Element)) return;
  const row = /** @type {HTMLElement | null} */ (target.closest('[data-approves]'));
  if (row) target.addEventListener('sent', () => firstShown.delete(row.dataset.approves), { once: true });
});
