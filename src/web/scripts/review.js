// Line comments. They are kept in this browser until they go back with the rejection.

import { all, make, on } from './api.js';

/** @typedef {{path: string, side: string, line: number, body: string}} LineComment */

const diff = document.getElementById('diff');
const DRAFTS = `relay-review ${diff?.dataset.ref} ${diff?.dataset.shown}`;

/** @returns {LineComment[]} */
function drafts() {
  return JSON.parse(localStorage.getItem(DRAFTS) ?? '[]');
}

/**
 * @param {HTMLElement} number
 * @returns {Omit<LineComment, 'body'>}
 */
function placeOf(number) {
  return { path: number.closest('details')?.dataset.path ?? '', side: number.dataset.side ?? '', line: Number(number.dataset.line) };
}

/** @param {HTMLElement} number */
function boxUnder(number) {
  const existing = number.parentElement?.nextElementSibling;
  if (existing instanceof HTMLTextAreaElement) return existing;
  const place = placeOf(number);
  const box = make('textarea', 'line-comment');
  box.placeholder = box.ariaLabel = `Your comment on line ${place.line}`;
  box.oninput = () => {
    const others = drafts().filter(({ path, side, line }) => path !== place.path || side !== place.side || line !== place.line);
    localStorage.setItem(DRAFTS, JSON.stringify(box.value.trim() ? [...others, { ...place, body: box.value }] : others));
  };
  box.onblur = () => box.value.trim() || box.remove();
  number.parentElement?.after(box);
  return box;
}

on('click', '.line button', (number) => boxUnder(number).focus());

// Tab stops once in each file, and the arrows go from line to line.
on('keydown', '.line button', (number, event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const numbers = all('.line button');
  numbers[numbers.indexOf(number) + step]?.focus();
});

on('submit', '#reject', (form) => all('[name=comments]', form)[0].setAttribute('value', JSON.stringify(drafts())));

on('submit', '#approve', (_, event) => {
  if (drafts().length > 0 && !confirm('Approve, and drop your line comments?')) event.preventDefault();
});

document.addEventListener('sent', ({ target }) => {
  if (target instanceof Element && target.matches('#reject, #approve')) {
    localStorage.removeItem(DRAFTS);
    all('.line-comment').forEach((box) => box.remove());
  }
});

for (const file of all('.file')) {
  file.querySelector('.line button')?.removeAttribute('tabindex');
  for (const { side, line, body } of drafts().filter(({ path }) => path === file.dataset.path)) {
    all(`[data-side="${side}"][data-line="${line}"]`, file).forEach((number) => (boxUnder(number).value = body));
  }
}
