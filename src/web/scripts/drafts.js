// Keeps what is typed into any form until it is sent or dropped: through a reload, a look at
// another page, or the closing of the tab.
//
// A draft belongs to one person and one form of one board, named by the form's id and its request.
// While its page is open it is the tab's own, in `sessionStorage`. When the page is left it moves
// to `localStorage`, from where the next tab to show that form takes it.

import { all, complain, make, on } from './api.js';
import { FORMS, editOf, editableFields, followTheBoard, hasTyping, isChanged, resume } from './fields.js';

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

/** @type {WeakMap<HTMLFormElement, string>} */
const keys = new WeakMap();
/** @type {WeakMap<HTMLFormElement, Unanswered | undefined>} */
const unansweredRequests = new WeakMap();
/** @type {WeakSet<HTMLFormElement>} */
const beingSent = new WeakSet();
/** Forms whose draft the browser had no room for. @type {Set<HTMLFormElement>} */
const notKept = new Set();
/** The notes that show drafts whose form has gone, by key. @type {Map<string, HTMLElement>} */
const notes = new Map();

/** @param {ParentNode} [root] */
function formsIn(root) {
  return /** @type {HTMLFormElement[]} */ (all(FORMS, root));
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
  return field.type === 'radio' ? `${field.name} ${field.value}` : field.name || field.id || `#${index}`;
}

/**
 * @param {HTMLFormElement} form
 * @returns {Draft}
 */
function draftOf(form) {
  const edits = editableFields(form).flatMap((field, index) => (isChanged(field) ? [[nameOf(field, index), editOf(field)]] : []));
  return { page: location.pathname, edits: Object.fromEntries(edits), unanswered: unansweredRequests.get(form) };
}

/**
 * Stores what is typed into a form, or removes its draft if nothing is.
 * @param {HTMLFormElement} form
 */
export function saveDraft(form) {
  const wasKept = !notKept.delete(form);
  if (!hasTyping(form)) return sessionStorage.removeItem(keyOf(form));
  try {
    sessionStorage.setItem(keyOf(form), JSON.stringify(draftOf(form)));
  } catch {
    notKept.add(form);
    if (wasKept) complain('This browser has no room to keep this text. Send it before you leave the page.', form);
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
  await send().finally(() => beingSent.delete(form));
  if (!form.isConnected && hasTyping(form)) showUnsent(keyOf(form), draftOf(form));
  return true;
}

/**
 * Makes a draft this tab's own, and returns it.
 * @param {string} key
 * @returns {Draft | null}
 */
function take(key) {
  const left = localStorage.getItem(key);
  if (left && !sessionStorage.getItem(key)) move(key, localStorage, sessionStorage);
  return JSON.parse(sessionStorage.getItem(key) ?? left ?? 'null');
}

/**
 * @param {string} key
 * @param {Storage} from
 * @param {Storage} to
 * @param {string} [newKey]
 */
function move(key, from, to, newKey = key) {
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
  return [localStorage, sessionStorage].flatMap((storage) =>
    keysIn(storage).map((key) => ({ storage, key, page: JSON.parse(storage.getItem(key) ?? '{}').page })),
  );
}

/**
 * Leaves one of this tab's drafts for the next. What another tab has left for that form is kept too.
 * @param {string} key
 */
function leave(key) {
  const isTaken = () => ![null, sessionStorage.getItem(key)].includes(localStorage.getItem(key));
  if (isTaken()) move(key, localStorage, localStorage, `${key} ${Date.now()}${SET_ASIDE}`);
  if (!isTaken()) move(key, sessionStorage, localStorage);
}

/** @param {HTMLFormElement} form */
function restore(form) {
  const draft = take(keyOf(form));
  if (!draft) return;
  unansweredRequests.set(form, draft.unanswered);
  editableFields(form).forEach((field, index) => {
    const edit = draft.edits[nameOf(field, index)];
    if (edit) resume(field, edit);
  });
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
  all('#main > .page, #main').at(-1)?.prepend(note);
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
  const texts = Object.values(draft.edits).map(({ text }) => make('pre', 'output', text));
  const dismiss = make('button', 'end', 'Dismiss');
  const note = make('div', 'panel attention stack unsent');
  note.append(make('p', '', whyUnsent(key, draft)), ...texts, dismiss);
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
    const before = keys.get(form);
    keys.set(form, keyOf(form));
    if (before !== keyOf(form)) {
      // An edit goes with its form when someone renames what it edits.
      if (before && hasTyping(form)) sessionStorage.removeItem(before);
      else restore(form);
    }
    followTheBoard(form);
    saveDraft(form);
  }
  // A note goes when the part of the page that it stood in does.
  [...notes.values()].filter((note) => !note.isConnected).forEach(putAtTheTop);
}

function showDraftsWithNoForm() {
  const shown = new Set(formsIn().map(keyOf));
  for (const { key, page } of storedDrafts()) {
    const draft = page === location.pathname && !shown.has(key) ? take(key) : null;
    if (draft) showUnsent(key, draft);
  }
}

/** @param {Event} signingOut Is cancelled if the person would rather keep their drafts. */
function deleteDraftsIfAgreed(signingOut) {
  const drafts = storedDrafts();
  if (drafts.length === 0) return;
  const pages = [...new Set(drafts.map(({ page }) => page))].join(', ');
  if (!confirm(`You have text that is not sent, on ${pages}. Sign out, and delete it?`)) return signingOut.preventDefault();
  formsIn().forEach((form) => form.reset());
  drafts.forEach(({ storage, key }) => storage.removeItem(key));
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
  for (const form of forms.filter((form) => hasTyping(form) && !beingSent.has(form))) showUnsent(keyOf(form), draftOf(form), element);
});

window.addEventListener('beforeunload', (event) => notKept.size > 0 && event.preventDefault());

window.addEventListener('pagehide', () => keysIn(sessionStorage).forEach(leave));

// A page that the browser kept whole has given its drafts away, and they may have been sent since.
window.addEventListener('pageshow', (event) => event.persisted && location.reload());

updateForms();
showDraftsWithNoForm();
