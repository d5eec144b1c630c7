// The boxes in which a person writes their draft comments on a diff, kept in step with the drafts.
//
// A box stands under its line, or at the head of its file. While the page lacks that line, because
// it is in another diff or is not loaded, the box stands in the side column.

import { NoReply } from './api.js';
import { revealLine } from './diff-view.js';
import { createElement, find, findAll, get } from './dom.js';
import { keyOf } from './draft-comments.js';
import { showProblem } from './messages.js';

/** @typedef {import('./draft-comments.js').Place} Place */
/**
 * @typedef {object} Box
 * @property {Place} place
 * @property {HTMLElement} element
 * @property {HTMLElement} caption
 * @property {HTMLTextAreaElement} text
 * @property {HTMLInputElement} remember The tick box that makes the comment a rule.
 * @property {HTMLElement} reveal The button that leads to a line which is not loaded yet.
 */

const PAUSE_IN_TYPING_MS = 500;

// The diff may come later than the page, so nothing of it is read ahead of time.
function shownCommits() {
  return { commit: find('#diff')?.dataset.commit, base: find('#files')?.dataset.base };
}

/**
 * @param {HTMLElement} button A line's number, or the button for a comment on a whole file.
 * @returns {Place}
 */
export function placeOf(button) {
  const { commit = '', base = '' } = shownCommits();
  const { side = 'new', line } = button.dataset;
  return {
    git_sha: commit,
    base_sha: side === 'old' ? base : null,
    path: button.closest('details.file')?.getAttribute('data-path') ?? '',
    side,
    line: line === undefined ? null : Number(line),
  };
}

/**
 * The file that a place is in, if the place is in the diff that this page shows.
 * @param {Place} place
 */
function fileOf({ git_sha, base_sha, path, side }) {
  const { commit, base } = shownCommits();
  if (git_sha !== commit || (side === 'old' && base_sha !== base)) return null;
  // A file that has become a link, or the reverse, is there twice, with its old side first.
  const files = findAll(`#files .file[data-path="${CSS.escape(path)}"]`);
  return files.at(side === 'old' ? 0 : -1) ?? null;
}

/**
 * The button that opens the box for a place, if the page has it.
 * @param {Place} place
 */
function buttonOf(place) {
  const file = fileOf(place);
  if (!file) return null;
  if (place.line === null) return find('[data-comment-on-file]', file);
  return find(`button[data-side="${place.side}"][data-line="${place.line}"]`, file);
}

/**
 * What a box is called beside its line or its file.
 * @param {Place} place
 */
function captionInTheDiff({ side, line }) {
  if (line === null) return 'Your comment on this file';
  return `Your comment on ${side === 'old' ? 'old ' : ''}line ${line}`;
}

/**
 * What a box is called in the side column.
 * @param {Place} place
 */
function captionElsewhere({ git_sha, base_sha, path, side, line }) {
  if (line === null) return `${path}, in ${git_sha.slice(0, 8)}`;
  if (side === 'new') return `${path}:${line}, in ${git_sha.slice(0, 8)}`;
  if (!base_sha) return `${path}:${line}, a removed line`;
  return `${path}:${line}, a removed line of ${base_sha.slice(0, 8)}`;
}

/**
 * Says whether a box is among those that follow a row. Side by side, a row may have two.
 * @param {Element} element
 * @param {Element} row
 */
function follows(element, row) {
  let previous = element.previousElementSibling;
  while (previous?.matches('.comment')) previous = previous.previousElementSibling;
  return previous === row;
}

/**
 * Says whether something is a box's text or its tick box.
 * @param {EventTarget | null} target
 * @param {Box} box
 */
function isAFieldOf(target, box) {
  return target === box.text || target === box.remember;
}

/** @param {HTMLInputElement} tickBox */
function labelledRememberBox(tickBox) {
  tickBox.type = 'checkbox';
  const label = createElement('label', 'choice');
  label.append(tickBox, 'Remember as a rule for later cards');
  // A press would take the focus from the text, and a box with no text yet would then be removed.
  label.onmousedown = (event) => event.preventDefault();
  return label;
}

/** @param {import('./draft-comments.js').Draft[]} drafts */
function showDraftCount(drafts) {
  const note = find('#draft-count');
  if (!note) return;
  const count = drafts.length;
  note.hidden = count === 0;
  const comments = count === 1 ? 'Your comment goes' : `Your ${count} comments go`;
  note.textContent = `${comments} with Request changes.`;
  const rules = drafts.filter((draft) => draft.remember).length;
  if (rules > 0) note.append(rules === 1 ? ' That adds a rule.' : ` That adds ${rules} rules.`);
}

export class CommentBoxes {
  /** @type {Map<string, Box>} */
  #boxes = new Map();
  /**
   * The box that has the focus, or had it until the diff replaced the rows around it.
   * @type {Box | null}
   */
  #active = null;
  #syncTimer = 0;
  #drafts;
  #otherComments;

  /**
   * @param {import('./draft-comments.js').DraftComments} drafts
   * @param {HTMLElement} otherComments The section for comments whose line is not on the page.
   */
  constructor(drafts, otherComments) {
    this.#drafts = drafts;
    this.#otherComments = otherComments;
  }

  /**
   * Puts the cursor in the box for a place, which is made if there is none.
   * @param {Place} place
   */
  open(place) {
    const box = this.#boxFor(place);
    this.#put(box);
    box.element.closest('details')?.setAttribute('open', '');
    box.text.focus();
  }

  /** Gives each draft a box in its place, and removes the other boxes. */
  draw() {
    const written = new Map(this.#drafts.list().map((draft) => [keyOf(draft), draft]));
    for (const [key, box] of this.#boxes) {
      const isBeingBegun = box === this.#active && !box.text.value.trim();
      if (written.has(key) || isBeingBegun) continue;
      this.#boxes.delete(key);
      box.element.remove();
    }
    for (const draft of written.values()) {
      const { text, remember } = this.#boxFor(draft);
      if (text.value !== draft.body) text.value = draft.body;
      remember.checked = Boolean(draft.remember);
    }
    for (const box of this.#boxes.values()) this.#put(box);
    this.#otherComments.hidden = !find('.comment', this.#otherComments);
    showDraftCount([...written.values()]);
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
  #boxFor({ git_sha, base_sha, path, side, line }) {
    const place = { git_sha, base_sha, path, side, line };
    const box = this.#boxes.get(keyOf(place)) ?? this.#create(place);
    this.#boxes.set(keyOf(place), box);
    return box;
  }

  /**
   * Moves a box to where it belongs, unless someone is typing in it.
   * @param {Box} box
   */
  #put(box) {
    const { place, element, caption, text } = box;
    if (isAFieldOf(document.activeElement, box)) return;
    const isNew = caption.textContent === '';
    const button = buttonOf(place);
    const row = button?.closest('.line');
    if (row) {
      if (!follows(element, row)) row.after(element);
    } else {
      const file = button?.closest('.file');
      const parent = file ? get('.file-comments', file) : this.#otherComments;
      if (element.parentElement !== parent) parent.append(element);
    }
    caption.textContent = button ? captionInTheDiff(place) : captionElsewhere(place);
    box.reveal.hidden = button !== null || fileOf(place) === null;
    if (isNew) fileOf(place)?.setAttribute('open', '');
    if (box === this.#active) text.focus({ preventScroll: true });
  }

  /** @param {Place} place */
  #create(place) {
    const label = createElement('label', '');
    const box = {
      place,
      element: createElement('div', 'comment'),
      caption: createElement('span', ''),
      text: createElement('textarea', ''),
      remember: createElement('input', ''),
      reveal: createElement('button', 'plain', 'Go to its line'),
    };
    label.append(box.caption, box.text);
    box.element.append(label, labelledRememberBox(box.remember), box.reveal);
    box.reveal.onclick = () => this.#reveal(place).catch(showProblem);
    this.#listenTo(box.text, box);
    this.#listenTo(box.remember, box);
    return box;
  }

  /**
   * @param {HTMLElement} field
   * @param {Box} box
   */
  #listenTo(field, box) {
    field.oninput = () => {
      this.#drafts.edit({ ...box.place, body: box.text.value, remember: box.remember.checked });
      clearTimeout(this.#syncTimer);
      this.#syncTimer = window.setTimeout(() => this.sync(), PAUSE_IN_TYPING_MS);
    };
    field.onfocus = () => {
      this.#active = box;
    };
    field.onblur = (event) => {
      if (isAFieldOf(event.relatedTarget, box)) return;
      // A box that is being taken off the page with its row is still on it during this event.
      queueMicrotask(() => this.#afterLeaving(box));
    };
    field.onkeydown = (event) => {
      const isDone = event.key === 'Enter' && (event.ctrlKey || event.metaKey);
      if (event.isComposing || !(isDone || event.key === 'Escape')) return;
      field.blur();
      buttonOf(box.place)?.focus();
    };
  }

  /** @param {Place} place */
  async #reveal(place) {
    const row = await revealLine(place.path, place.side, Number(place.line));
    if (!row) throw new Error('This diff does not show that line. The comment is still sent.');
    this.open(place);
    this.draw();
  }

  /** @param {Box} box */
  #afterLeaving(box) {
    const wasLeft = box.element.isConnected && !isAFieldOf(document.activeElement, box);
    if (wasLeft && box === this.#active) this.#active = null;
    this.sync();
  }
}
