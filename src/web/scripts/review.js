// Comments on the lines of a diff, and sending them with a rejection.

import { Refusal, all, complain, make, on } from './api.js';
import { DraftComments, keyOf } from './draft-comments.js';

/** @typedef {import('./draft-comments.js').Place} Place */

const PAUSE_IN_TYPING_MS = 500;

// The diff may come later than the page, so nothing of it is read ahead of time.
function shownCommits() {
  return { commit: document.getElementById('diff')?.dataset.commit, base: document.getElementById('files')?.dataset.base };
}

function note() {
  return /** @type {HTMLTextAreaElement | null} */ (document.querySelector('#reject textarea'));
}

/**
 * @param {HTMLElement} number
 * @returns {Place}
 */
function placeOf(number) {
  const { commit = '', base = '' } = shownCommits();
  const { side = '', line } = number.dataset;
  const path = number.closest('details')?.dataset.path ?? '';
  return { git_sha: commit, base_sha: side === 'old' ? base : null, path, side, line: Number(line) };
}

/**
 * The row of the diff that a place names, if this page shows it.
 * @param {Place} place
 */
function rowOf({ git_sha, base_sha, path, side, line }) {
  const { commit, base } = shownCommits();
  if (git_sha !== commit || (side === 'old' && base_sha !== base)) return null;
  return document.querySelector(`.file[data-path="${CSS.escape(path)}"] [data-side="${side}"][data-line="${line}"]`)?.parentElement;
}

/** @param {Place} place */
function describe({ git_sha, base_sha, path, side, line }) {
  if (side === 'new') return `${path}:${line}, in ${git_sha.slice(0, 8)}`;
  return `${path}:${line}, a removed line${base_sha ? ` of ${base_sha.slice(0, 8)}` : ''}`;
}

/** @param {HTMLElement} others The section for comments that are on no line of this diff. */
function start(others) {
  const drafts = new DraftComments(others.dataset.ref ?? '', others.dataset.owner ?? '');
  /** @type {Map<string, HTMLTextAreaElement>} */
  const boxes = new Map();
  let timer = 0;
  let hasItsComments = false;

  /** @param {Place} place */
  function boxFor(place) {
    const row = rowOf(place);
    const existing = boxes.get(keyOf(place));
    if (existing && !(row && others.contains(existing))) return existing;
    removeBox(keyOf(place));
    const box = make('textarea', 'line-comment');
    box.oninput = () => {
      drafts.edit({ ...place, body: box.value });
      clearTimeout(timer);
      timer = window.setTimeout(sync, PAUSE_IN_TYPING_MS);
    };
    box.onblur = sync;
    boxes.set(keyOf(place), box);
    if (row) {
      box.placeholder = box.ariaLabel = `Your comment on line ${place.line}`;
      row.after(box);
      row.closest('details')?.setAttribute('open', '');
    } else {
      const label = make('label', '', describe(place));
      label.append(box);
      others.append(label);
    }
    return box;
  }

  /** @param {string} key */
  function removeBox(key) {
    const box = boxes.get(key);
    (box?.closest('label') ?? box)?.remove();
    boxes.delete(key);
  }

  function draw() {
    const written = new Map(drafts.list().map((draft) => [keyOf(draft), draft]));
    for (const [key, box] of boxes) {
      const isBeingBegun = box === document.activeElement && !box.value.trim();
      if (!written.has(key) && !isBeingBegun) removeBox(key);
    }
    for (const draft of written.values()) {
      const box = boxFor(draft);
      if (box.value !== draft.body) box.value = draft.body;
    }
    others.hidden = !others.querySelector('label');
  }

  async function sync() {
    clearTimeout(timer);
    try {
      await drafts.sync();
    } catch (problem) {
      // The page already says when the board is away, and the next refresh tries again.
      if (!(problem instanceof Refusal && problem.code === 'unreachable')) complain(problem);
    }
    draw();
  }

  // Tab stops once in each file, and the arrows go from line to line.
  function takeInTheDiff() {
    const files = document.querySelector('#files:not([data-has-tab-stops])');
    if (files) {
      for (const file of all('.file', files)) file.querySelector('.line button')?.removeAttribute('tabindex');
      files.setAttribute('data-has-tab-stops', '');
    }
    sync();
  }

  on('keydown', '.line button', (number, event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const numbers = all('.file[open] .line button');
    numbers[numbers.indexOf(number) + step]?.focus();
  });

  on('click', '.line button', (number) => boxFor(placeOf(number)).focus());

  // The drafts are saved first, since a save that came after the rejection would bring one back.
  on('submit', '#reject', async (element, event) => {
    if (hasItsComments) return;
    event.preventDefault();
    await sync();
    // A form ignores a submit that is asked for while its event is still under way.
    await new Promise((resolve) => setTimeout(resolve));
    const form = /** @type {HTMLFormElement} */ (element);
    const comments = drafts.list();
    all('[name=comments]', form)[0].setAttribute('value', JSON.stringify(comments));
    note()?.toggleAttribute('required', comments.length === 0);
    form.addEventListener('sent', () => drafts.forget(comments), { once: true });
    hasItsComments = true;
    form.requestSubmit();
    hasItsComments = false;
    note()?.removeAttribute('required');
  });

  on('submit', '#approve', (form, event) => {
    const written = drafts.list();
    if (written.length === 0 && !note()?.value) return;
    if (!confirm('Approve, and drop what you have written?')) return event.preventDefault();
    form.addEventListener('sent', () => drop(written), { once: true });
  });

  /** @param {Place[]} places */
  function drop(places) {
    for (const place of places) drafts.edit({ ...place, body: '' });
    note()?.form?.reset();
    note()?.dispatchEvent(new Event('input'));
    sync();
  }

  document.addEventListener('merged', takeInTheDiff);
  draw();
  takeInTheDiff();
}

const others = document.getElementById('other-comments');
if (others) start(others);
