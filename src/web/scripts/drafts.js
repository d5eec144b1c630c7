// Keeps what is typed into any form until it is sent or dropped: through a reload, a look at
// another page, or the closing of the tab.
//
// A draft belongs to one person and one form of one board, named by the form's id and its request.
// While its page is open it is the tab's own, in `sessionStorage`. When the page is left it moves
// to `localStorage`, from where the next tab to show that form takes it.

import { createElement, findAll, on } from './dom.js';
import {
  FORMS,
  applyEdit,
  editOf,
  editableFields,
  hasTyping,
  isChanged,
  isSecret,
  isTickable,
  showSavedValues,
} from './fields.js';
import { showProblem } from './messages.js';

/**
 * A request that has had no reply.
 * @typedef {{key: string, content: string | null}} Unanswered
 */
/**
 * @typedef {object} Draft
 * @property {string} page
 * @property {Record<string, import('./fields.js').Edit>} edits By the name of the field.
 * @property {Unanswered} [unanswered]
 */

const { board, person } = document.getElementById('main')?.dataset ?? {};
const PREFIX = `relay-draft ${board} ${person} `;
/** Ends the key of a draft that gave way to another tab's draft of the same form. */
const SET_ASIDE = ' set aside';
const SIGN_OUT = 'form[data-api="DELETE /api/sessions"]';

/**
 * The key that each form had at the last update.
 * @type {WeakMap<HTMLFormElement, string>}
 */
const knownKeys = new WeakMap();
/** @type {WeakMap<HTMLFormElement, Unanswered | undefined>} */
const unansweredRequests = new WeakMap();
/** @type {WeakSet<HTMLFormElement>} */
const beingSent = new WeakSet();
/**
 * Forms whose draft the browser had no room for.
 * @type {Set<HTMLFormElement>}
 */
const notKept = new Set();
/**
 * The notes that show drafts whose form has gone, by key.
 * @type {Map<string, HTMLElement>}
 */
const notes = new Map();

/** @param {ParentNode} [root] */
function formsIn(root) {
  return /** @type {HTMLFormElement[]} */ (findAll(FORMS, root));
}

/** @param {HTMLFormElement} form */
function keyOf(form) {
  return `${PREFIX}${form.id} ${form.dataset.api ?? form.dataset.drafts}`;
}

/**
 * @param {import('./fields.js').Field} field
 * @param {number} index
 */
function nameOf(field, index) {
  // Radio buttons share a name, and so do the boxes of a list.
  if (isTickable(field)) return `${field.name} ${field.value}`;
  return field.name || field.id || `#${index}`;
}

/**
 * @param {HTMLFormElement} form
 * @returns {Draft}
 */
function draftOf(form) {
  /** @type {Draft['edits']} */
  const edits = {};
  for (const [index, field] of editableFields(form).entries()) {
    const edit = editOf(field);
    if (edit && isChanged(field) && !isSecret(field)) edits[nameOf(field, index)] = edit;
  }
  return { page: location.pathname, edits, unanswered: unansweredRequests.get(form) };
}

/** @param {HTMLFormElement} form */
function hasADraft(form) {
  return hasTyping(form) && Object.keys(draftOf(form).edits).length > 0;
}

/**
 * Stores what is typed into a form, or removes its draft if nothing is.
 * @param {HTMLFormElement} form
 */
export function saveDraft(form) {
  const hasBeenWarned = notKept.has(form);
  notKept.delete(form);
  if (!hasADraft(form)) {
    sessionStorage.removeItem(keyOf(form));
    return;
  }
  try {
    sessionStorage.setItem(keyOf(form), JSON.stringify(draftOf(form)));
  } catch {
    notKept.add(form);
    const warning =
      'This browser has no room to keep this text. Send it before you leave the page.';
    if (!hasBeenWarned) showProblem(warning, form);
  }
}

/** @param {HTMLFormElement} form */
export function unansweredRequestOf(form) {
  return unansweredRequests.get(form);
}

/**
 * @param {HTMLFormElement} form
 * @param {Unanswered | undefined} request
 */
export function setUnanswered(form, request) {
  unansweredRequests.set(form, request);
  saveDraft(form);
}

/**
 * Sends a form, unless it is being sent already, and says whether it tried.
 * @param {HTMLFormElement} form
 * @param {() => Promise<void>} send
 */
export async function whileSending(form, send) {
  if (beingSent.has(form)) return false;
  beingSent.add(form);
  try {
    await send();
  } finally {
    beingSent.delete(form);
  }
  if (!form.isConnected && hasADraft(form)) showUnsent(keyOf(form), draftOf(form));
  return true;
}

/**
 * Makes a draft this tab's own, and returns it.
 * @param {string} key
 * @returns {Draft | null}
 */
function takeDraft(key) {
  const left = localStorage.getItem(key);
  if (left && !sessionStorage.getItem(key)) moveDraft(key, localStorage, sessionStorage);
  return JSON.parse(sessionStorage.getItem(key) ?? left ?? 'null');
}

/**
 * @param {string} key
 * @param {Storage} from
 * @param {Storage} to
 * @param {string} [newKey]
 */
function moveDraft(key, from, to, newKey = key) {
  try {
    to.setItem(newKey, from.getItem(key) ?? '');
    from.removeItem(key);
  } catch {
    // There is no room, so it stays where it is.
  }
}

/** @param {Storage} storage */
function keysIn(storage) {
  return Object.keys(storage).filter((key) => key.startsWith(PREFIX));
}

/** The person's drafts that this tab has, or that no tab has. */
function storedDrafts() {
  const drafts = [];
  for (const storage of [localStorage, sessionStorage]) {
    for (const key of keysIn(storage)) {
      const { page } = JSON.parse(storage.getItem(key) ?? '{}');
      drafts.push({ storage, key, page });
    }
  }
  return drafts;
}

/**
 * Leaves one of this tab's drafts for the next tab. What another has left for that form is kept.
 * @param {string} key
 */
function handOverDraft(key) {
  const isTaken = () => {
    const left = localStorage.getItem(key);
    return left !== null && left !== sessionStorage.getItem(key);
  };
  if (isTaken()) moveDraft(key, localStorage, localStorage, `${key} ${Date.now()}${SET_ASIDE}`);
  if (!isTaken()) moveDraft(key, sessionStorage, localStorage);
}

/** @param {HTMLFormElement} form */
function restoreDraft(form) {
  const draft = takeDraft(keyOf(form));
  if (!draft) return;
  unansweredRequests.set(form, draft.unanswered);
  for (const [index, field] of editableFields(form).entries()) {
    const edit = draft.edits[nameOf(field, index)];
    if (edit) applyEdit(field, edit);
  }
  if (hasTyping(form)) form.closest('details')?.setAttribute('open', '');
  removeNote(keyOf(form));
}

/** @param {string} key */
function removeNote(key) {
  notes.get(key)?.remove();
  notes.delete(key);
}

/** @param {HTMLElement} note */
function putAtTheTop(note) {
  const top = document.querySelector('#main > .page') ?? document.querySelector('#main');
  top?.prepend(note);
}

/**
 * @param {string} key
 * @param {Draft} draft
 */
function whyUnsent(key, draft) {
  if (draft.unanswered) return 'You sent this and no reply came. Look whether it arrived:';
  if (key.endsWith(SET_ASIDE)) return 'You wrote this in another tab, and did not send it:';
  return 'The board moved on before you sent this:';
}

/**
 * Shows a draft whose form has gone, to be copied. No other form gets it, because that one would
 * act on something else.
 * @param {string} key
 * @param {Draft} draft
 * @param {Element} [place] The note goes before this, or else at the top of the page.
 */
function showUnsent(key, draft, place) {
  const texts = Object.values(draft.edits).map(({ text }) => createElement('pre', 'output', text));
  const dismiss = createElement('button', 'end', 'Dismiss');
  const note = createElement('div', 'panel attention stack unsent');
  note.append(createElement('p', '', whyUnsent(key, draft)), ...texts, dismiss);
  note.dataset.own = '';
  dismiss.onclick = () => {
    sessionStorage.removeItem(key);
    removeNote(key);
  };
  removeNote(key);
  notes.set(key, note);
  if (place) place.before(note);
  else putAtTheTop(note);
}

/** Gives each new form its draft, and brings the others and their drafts up to date. */
function updateForms() {
  for (const form of formsIn()) {
    const before = knownKeys.get(form);
    knownKeys.set(form, keyOf(form));
    if (before !== keyOf(form)) {
      // An edit goes with its form when someone renames what it edits.
      if (before && hasTyping(form)) sessionStorage.removeItem(before);
      else restoreDraft(form);
    }
    showSavedValues(form);
    saveDraft(form);
  }
  // A note goes when the part of the page that it stood in does.
  for (const note of notes.values()) {
    if (!note.isConnected) putAtTheTop(note);
  }
}

function showDraftsWithNoForm() {
  const shown = new Set(formsIn().map(keyOf));
  for (const { key, page } of storedDrafts()) {
    if (page !== location.pathname || shown.has(key)) continue;
    const draft = takeDraft(key);
    if (draft) showUnsent(key, draft);
  }
}

/** @param {Event} signingOut Is cancelled if the person would rather keep their drafts. */
function deleteDraftsIfAgreed(signingOut) {
  const drafts = storedDrafts();
  if (drafts.length === 0) return;
  const pages = [...new Set(drafts.map(({ page }) => page))].join(', ');
  if (!confirm(`You have text that is not sent, on ${pages}. Sign out, and delete it?`)) {
    signingOut.preventDefault();
    return;
  }
  for (const form of formsIn()) form.reset();
  for (const { storage, key } of drafts) storage.removeItem(key);
}

on('input', FORMS, (element) => {
  const form = /** @type {HTMLFormElement} */ (element);
  // What is typed into a form that was emptied is a new request.
  if (!hasTyping(form)) unansweredRequests.delete(form);
  saveDraft(form);
});
on('reset', FORMS, (form) => setUnanswered(/** @type {HTMLFormElement} */ (form), undefined));
document.addEventListener('merged', updateForms);
on('submit', SIGN_OUT, (_, event) => deleteDraftsIfAgreed(event));

document.addEventListener('removing', (event) => {
  const element = /** @type {Element} */ (event.target);
  const forms = element instanceof HTMLFormElement ? [element] : formsIn(element);
  for (const form of forms) {
    if (hasADraft(form) && !beingSent.has(form)) showUnsent(keyOf(form), draftOf(form), element);
  }
});

window.addEventListener('beforeunload', (event) => {
  if (notKept.size > 0) event.preventDefault();
});

window.addEventListener('pagehide', () => {
  for (const key of keysIn(sessionStorage)) handOverDraft(key);
});

// A page that the browser kept whole has given its drafts away, and they may have been sent since.
window.addEventListener('pageshow', (event) => {
  if (event.persisted) location.reload();
});

updateForms();
showDraftsWithNoForm();
