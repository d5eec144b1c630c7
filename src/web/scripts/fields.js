// Knows which fields a person has changed, and from what. Nothing else decides that.
//
// A field's default is what the board holds, and follows each update of the page. Its base is what
// the board held when the person first touched it.

import { findAll, on } from './dom.js';

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */
/**
 * @typedef {object} Edit
 * @property {string} text
 * @property {string} base
 * @property {string} [unanswered] A text that was sent, and may have been saved.
 */

/** The forms that scripts send. */
export const FORMS = 'form[data-api], form[data-drafts]';
/** A field with `data-path` only shows a part of the flow editor's JSON. */
const FIELDS = ':is(textarea, select, input):not([type=hidden], [type=file], [data-path])';

/** @type {WeakMap<Field, Edit>} */
const edits = new WeakMap();

/** @param {Element} root */
export function editableFields(root) {
  return /** @type {Field[]} */ (findAll(`:is(${FORMS}) ${FIELDS}`, root));
}

/**
 * Says whether the form changes something that the board has, as opposed to sending something new.
 * @param {HTMLFormElement} form
 */
export function editsInPlace(form) {
  return /^(PATCH|PUT) /.test(form.dataset.api ?? '') && !('adds' in form.dataset);
}

/**
 * @param {Field} field
 * @returns {field is HTMLInputElement & {type: 'checkbox' | 'radio'}}
 */
export function isTickable(field) {
  return field.type === 'checkbox' || field.type === 'radio';
}

/**
 * Says whether a field takes a secret, which no draft may keep.
 * @param {Field} field
 */
export function isSecret(field) {
  return 'secret' in field.dataset;
}

/** @param {Field} field */
export function isText(field) {
  return !isTickable(field) && !(field instanceof HTMLSelectElement);
}

/**
 * What any kind of field shows. One that is not ticked shows nothing.
 * @param {Field} field
 */
export function textOf(field) {
  return isTickable(field) && !field.checked ? '' : field.value;
}

/**
 * What the board holds for a field.
 * @param {Field} field
 */
export function savedTextOf(field) {
  if (field instanceof HTMLSelectElement) {
    const options = [...field.options];
    return (options.find((option) => option.defaultSelected) ?? options[0])?.value ?? '';
  }
  if (isTickable(field)) return field.defaultChecked ? field.value : '';
  return field.defaultValue;
}

/**
 * @param {Field} field
 * @param {string} text
 */
function display(field, text) {
  if (textOf(field) === text) return;
  if (isTickable(field)) field.checked = text !== '';
  else field.value = text;
}

/**
 * The edit of a field that has been touched, even if that was undone.
 * @param {Field} field
 */
export function editOf(field) {
  const edit = edits.get(field);
  // Choosing a radio button clears the others, which hear nothing of it.
  if (edit && field.type === 'radio') edit.text = textOf(field);
  return edit;
}

/** @param {Field} field */
export function isChanged(field) {
  const edit = editOf(field);
  return edit !== undefined && edit.text !== edit.base;
}

/**
 * Says whether someone else has saved the field since this person began on it.
 * @param {Field} field
 */
export function isStale(field) {
  const edit = editOf(field);
  if (!edit) return false;
  const known = [edit.base, edit.text, edit.unanswered];
  return !known.includes(savedTextOf(field));
}

/**
 * Says whether there is unsent text or an unsent answer within. A menu or a tick is neither.
 * @param {Element} root
 */
export function hasTyping(root) {
  const changed = editableFields(root).filter(isChanged);
  return changed.some((field) => isText(field) || field.type === 'radio');
}

/**
 * Changes a field as if the person had.
 * @param {Field} field
 * @param {string} text
 */
export function setText(field, text) {
  display(field, text);
  field.dispatchEvent(new Event('input', { bubbles: true }));
}

/**
 * Puts an edit into a field, with the base that it had.
 * @param {Field} field
 * @param {Edit} edit
 */
export function applyEdit(field, edit) {
  edits.set(field, edit);
  display(field, edit.text);
  advanceBase(field, edit);
}

/**
 * Drops a field's edit, and shows what the board holds.
 * @param {Field} field
 */
export function revert(field) {
  edits.delete(field);
  display(field, savedTextOf(field));
}

/**
 * @param {Field} field
 * @param {string} text
 */
export function markUnanswered(field, text) {
  const edit = edits.get(field);
  if (edit) edit.unanswered = text;
}

/**
 * Takes a text as saved. The board may word it otherwise, and the next update then shows that.
 * @param {Field} field
 * @param {string} text
 */
export function markSaved(field, text) {
  const now = textOf(field);
  // The board never shows a secret again, so its field goes back to being empty.
  if (!isSecret(field)) setSavedText(field, text);
  if (now === text) revert(field);
  else applyEdit(field, { text: now, base: savedTextOf(field) });
}

/**
 * @param {Field} field
 * @param {string} text
 */
function setSavedText(field, text) {
  if (field instanceof HTMLSelectElement) {
    for (const option of field.options) option.defaultSelected = option.value === text;
  } else if (isTickable(field)) {
    field.defaultChecked = text !== '';
  } else {
    field.defaultValue = text;
  }
}

/**
 * Moves an edit's base up if the board now holds this person's own text.
 * @param {Field} field
 * @param {Edit} edit
 */
function advanceBase(field, edit) {
  const saved = savedTextOf(field);
  if (saved === edit.text || saved === edit.unanswered) edit.base = saved;
}

/**
 * Has each field show what the board holds, unless the person is at work on it.
 * @param {HTMLFormElement} form
 */
export function showSavedValues(form) {
  const isInAnOpenEditor = form.closest('details.editor[open]') !== null;
  const isInUse = isInAnOpenEditor || form.contains(document.activeElement);
  for (const field of editableFields(form)) {
    const edit = editOf(field);
    if (edit) applyEdit(field, edit);
    const isBeingEdited = isInUse && edit !== undefined && isText(field);
    if (!isChanged(field) && !isBeingEdited) revert(field);
  }
}

/**
 * After Back, a browser would put old text into the new page, where it would pass for an edit of
 * what the board holds now. Drafts bring text back with its base instead.
 * @param {Document} page
 */
export function turnOffFormRestoring(page) {
  for (const form of findAll(FORMS, page)) form.setAttribute('autocomplete', 'off');
}

on('input', `:is(${FORMS}) ${FIELDS}`, (element) => {
  const field = /** @type {Field} */ (element);
  edits.set(field, { base: savedTextOf(field), ...edits.get(field), text: textOf(field) });
});

on('reset', FORMS, (form) => editableFields(form).forEach(revert));

turnOffFormRestoring(document);
for (const field of editableFields(document.body)) {
  // Some browsers let a person type before the scripts have loaded.
  if (field === document.activeElement) setText(field, textOf(field));
  else revert(field);
}
