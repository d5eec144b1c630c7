// Comments on the lines of a diff, and sending them with a rejection.

import { NoReply } from './api.js';
import { createElement, find, findAll, get, on, sleep } from './dom.js';
import { DraftComments, keyOf } from './draft-comments.js';
import { showProblem } from './messages.js';

/** @typedef {import('./draft-comments.js').Place} Place */

const PAUSE_IN_TYPING_MS = 500;

// The diff may come later than the page, so nothing of it is read ahead of time.
function shownCommits() {
  return { commit: find('#diff')?.dataset.commit, base: find('#files')?.dataset.base };
}

/** The box for the note that goes with a rejection, while the card is in review. */
function noteBox() {
  return /** @type {HTMLTextAreaElement | null} */ (find('#reject textarea'));
}

/**
 * @param {HTMLElement} lineNumber
 * @returns {Place}
 */
function placeOf(lineNumber) {
  const { commit = '', base = '' } = shownCommits();
  const { side = '', line } = lineNumber.dataset;
  return {
    git_sha: commit,
    base_sha: side === 'old' ? base : null,
    path: lineNumber.closest('details')?.dataset.path ?? '',
    side,
    line: Number(line),
  };
}

/**
 * The row of the diff that a place names, if this page shows it.
 * @param {Place} place
 */
function rowOf({ git_sha, base_sha, path, side, line }) {
  const { commit, base } = shownCommits();
  if (git_sha !== commit || (side === 'old' && base_sha !== base)) return null;
  const file = `.file[data-path="${CSS.escape(path)}"]`;
  return find(`${file} [data-side="${side}"][data-line="${line}"]`)?.parentElement;
}

/** @param {Place} place */
function describe({ git_sha, base_sha, path, side, line }) {
  if (side === 'new') return `${path}:${line}, in ${git_sha.slice(0, 8)}`;
  if (!base_sha) return `${path}:${line}, a removed line`;
  return `${path}:${line}, a removed line of ${base_sha.slice(0, 8)}`;
}

/** The boxes in which a person writes their draft comments, kept in step with the drafts. */
class CommentBoxes {
  /** @type {Map<string, HTMLTextAreaElement>} */
  #boxes = new Map();
  #syncTimer = 0;
  #drafts;
  #otherComments;

  /**
   * @param {DraftComments} drafts
   * @param {HTMLElement} otherComments The section for comments that are on no line of this diff.
   */
  constructor(drafts, otherComments) {
    this.#drafts = drafts;
    this.#otherComments = otherComments;
  }

  /**
   * The box for a place, which is made if there is none, or if its line has come into view.
   * @param {Place} place
   */
  boxFor(place) {
    const row = rowOf(place);
    const existing = this.#boxes.get(keyOf(place));
    const belongsUnderItsRow = row && existing && this.#otherComments.contains(existing);
    if (existing && !belongsUnderItsRow) return existing;
    this.#removeBox(keyOf(place));
    const box = this.#createBox(place);
    if (row) {
      box.placeholder = `Your comment on line ${place.line}`;
      box.ariaLabel = box.placeholder;
      row.after(box);
      row.closest('details')?.setAttribute('open', '');
    } else {
      const label = createElement('label', '', describe(place));
      label.append(box);
      this.#otherComments.append(label);
    }
    return box;
  }

  /** Gives each draft a box, and removes the other boxes. */
  draw() {
    const written = new Map(this.#drafts.list().map((draft) => [keyOf(draft), draft]));
    for (const [key, box] of this.#boxes) {
      const isBeingBegun = box === document.activeElement && !box.value.trim();
      if (!written.has(key) && !isBeingBegun) this.#removeBox(key);
    }
    for (const draft of written.values()) {
      const box = this.boxFor(draft);
      if (box.value !== draft.body) box.value = draft.body;
    }
    this.#otherComments.hidden = !find('label', this.#otherComments);
  }

  /** Saves the drafts on the board, and shows what it has. */
  async sync() {
    clearTimeout(this.#syncTimer);
    try {
      await this.#drafts.sync();
    } catch (problem) {
      // The page already says when the board is away, and the next refresh tries again.
      if (!(problem instanceof NoReply)) showProblem(problem);
    }
    this.draw();
  }

  /** @param {Place} place */
  #createBox(place) {
    const box = createElement('textarea', 'line-comment');
    box.oninput = () => {
      this.#drafts.edit({ ...place, body: box.value });
      clearTimeout(this.#syncTimer);
      this.#syncTimer = window.setTimeout(() => this.sync(), PAUSE_IN_TYPING_MS);
    };
    box.onblur = () => this.sync();
    this.#boxes.set(keyOf(place), box);
    return box;
  }

  /** @param {string} key */
  #removeBox(key) {
    const box = this.#boxes.get(key);
    const outermost = box?.closest('label') ?? box;
    outermost?.remove();
    this.#boxes.delete(key);
  }
}

/** Has Tab stop once in each file. The arrows go from line to line. */
function addTabStops() {
  const files = find('#files:not([data-has-tab-stops])');
  if (!files) return;
  for (const file of findAll('.file', files)) {
    find('.line button', file)?.removeAttribute('tabindex');
  }
  files.setAttribute('data-has-tab-stops', '');
}

/**
 * @param {DraftComments} drafts
 * @param {CommentBoxes} boxes
 */
function sendCommentsWithARejection(drafts, boxes) {
  let hasItsComments = false;
  on('submit', '#reject', async (element, event) => {
    if (hasItsComments) return;
    event.preventDefault();
    // The drafts are saved first, since a save that came after the rejection would bring one back.
    await boxes.sync();
    // A form ignores a submit that is asked for while its event is still under way.
    await sleep(0);
    const form = /** @type {HTMLFormElement} */ (element);
    const comments = drafts.list();
    get('[name=comments]', form).setAttribute('value', JSON.stringify(comments));
    noteBox()?.toggleAttribute('required', comments.length === 0);
    form.addEventListener('sent', () => drafts.forget(comments), { once: true });
    hasItsComments = true;
    form.requestSubmit();
    hasItsComments = false;
    noteBox()?.removeAttribute('required');
  });
}

/**
 * @param {DraftComments} drafts
 * @param {CommentBoxes} boxes
 */
function dropCommentsWithAnApproval(drafts, boxes) {
  on('submit', '#approve', (form, event) => {
    const written = drafts.list();
    if (written.length === 0 && !noteBox()?.value) return;
    if (!confirm('Approve, and drop what you have written?')) {
      event.preventDefault();
      return;
    }
    const dropThem = () => {
      for (const draft of written) drafts.edit({ ...draft, body: '' });
      noteBox()?.form?.reset();
      noteBox()?.dispatchEvent(new Event('input'));
      boxes.sync();
    };
    form.addEventListener('sent', dropThem, { once: true });
  });
}

/** @param {HTMLElement} otherComments */
function startReviewing(otherComments) {
  const { ref = '', owner = '' } = otherComments.dataset;
  const drafts = new DraftComments(ref, owner);
  const boxes = new CommentBoxes(drafts, otherComments);
  sendCommentsWithARejection(drafts, boxes);
  dropCommentsWithAnApproval(drafts, boxes);
  on('click', '.line button', (lineNumber) => boxes.boxFor(placeOf(lineNumber)).focus());

  const update = () => {
    addTabStops();
    boxes.sync();
  };
  document.addEventListener('merged', update);
  boxes.draw();
  update();
}

on('keydown', '.line button', (lineNumber, event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const lineNumbers = findAll('.file[open] .line button');
  lineNumbers[lineNumbers.indexOf(lineNumber) + step]?.focus();
});

const otherComments = find('#other-comments');
if (otherComments) startReviewing(otherComments);
