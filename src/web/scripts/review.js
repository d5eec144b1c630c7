// Line comments. They are kept in this browser until they go back with the rejection.

import { all, make, on } from './api.js';

/** @typedef {{path: string, side: string, line: number, body: string, commit?: string}} LineComment */

const diff = document.getElementById('diff');
const DRAFTS = `relay-review ${diff?.dataset.ref}`;
const commit = diff?.dataset.shown;

function note() {
  return /** @type {HTMLTextAreaElement | null} */ (document.querySelector('#reject textarea'));
}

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
    localStorage.setItem(DRAFTS, JSON.stringify(box.value.trim() ? [...others, { ...place, body: box.value, commit }] : others));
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

on('submit', '#reject', (form) => {
  const comments = drafts().map(({ path, side, line, body }) => ({ path, side, line, body }));
  all('[name=comments]', form)[0].setAttribute('value', JSON.stringify(comments));
});

on('submit', '#approve', (_, event) => {
  if ((drafts().length > 0 || note()?.value) && !confirm('Approve, and drop what you have written?')) event.preventDefault();
});

document.addEventListener('sent', ({ target }) => {
  if (target instanceof Element && target.matches('#reject, #approve')) {
    localStorage.removeItem(DRAFTS);
    note()?.form?.reset();
    note()?.dispatchEvent(new Event('input'));
    all('.line-comment').forEach((box) => box.remove());
  }
});

// A comment on an earlier commit would land on the wrong line, so it moves into the note.
const [outdated, box] = [drafts().filter((draft) => draft.commit !== commit), note()];
if (box && outdated.length > 0) {
  box.value += outdated.map(({ path, line, body }) => `\n${path}:${line}, in an earlier commit: ${body}`).join('');
  box.dispatchEvent(new Event('input'));
  localStorage.setItem(DRAFTS, JSON.stringify(drafts().filter((draft) => draft.commit === commit)));
}

for (const file of all('.file')) {
  file.querySelector('.line button')?.removeAttribute('tabindex');
  for (const { side, line, body } of drafts().filter((draft) => draft.path === file.dataset.path && draft.commit === commit)) {
    all(`[data-side="${side}"][data-line="${line}"]`, file).forEach((number) => (boxUnder(number).value = body));
  }
}
