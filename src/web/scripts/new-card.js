// Gets the dialog for a new card ready, and remembers the repository that it was last used with.

import { find, findAll, on } from './dom.js';
import { hasTyping, setText } from './fields.js';

const LAST_USED_KEY = `relay-last-repository ${find('#main')?.dataset.board}`;

/** @param {string} selector */
function findMenu(selector) {
  return /** @type {HTMLSelectElement | null} */ (find(selector));
}

/** Chooses the filter's repository, or else the one that was last used. */
function chooseRepository() {
  const menu = findMenu('#new-card [name=repo]');
  if (!menu) return;
  const offered = [...menu.options].map((option) => option.value);
  const wanted = [findMenu('#filter [name=repo]')?.value, localStorage.getItem(LAST_USED_KEY)];
  setText(menu, wanted.find((name) => name && offered.includes(name)) ?? offered[0]);
}

export function prepareNewCard() {
  const form = find('#new-card');
  if (!form) return;
  // A draft keeps the repository that it was begun with.
  if (!hasTyping(form)) chooseRepository();
  // Nothing is sent from a field that is out of sight.
  const folded = /** @type {HTMLInputElement[]} */ (findAll('details input', form));
  const hasAValue = folded.some((field) => field.value !== '');
  find('details', form)?.toggleAttribute('open', hasAValue);
}

on('submit', '#new-card', () => {
  const menu = findMenu('#new-card [name=repo]');
  if (menu) localStorage.setItem(LAST_USED_KEY, menu.value);
});
