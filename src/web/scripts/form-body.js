// Reads a form into the JSON body of its request.
//
// A field's name is its path in the body, such as `tasks.0.title`. A name that begins with `_`
// stays out. `data-as` says how to read the field:
//
//   optional   null if it is empty
//   list       its words
//   json       parsed
//   list-item  a tick box, whose value is in the list of that name if it is ticked
//   body       the whole body, as it is

import { isChanged } from './fields.js';

/**
 * @param {HTMLFormElement} form
 * @param {object} options
 * @param {boolean} options.onlyChanges So that a save does not undo what others have done to
 *   other fields.
 * @param {string} [options.textName] The name for the form's text, in place of its own.
 */
export function bodyOf(form, { onlyChanges, textName }) {
  const body = {};
  for (const field of controlsOf(form)) {
    if (field.dataset.as === 'body') return field.value;
    if (!field.name || field.name.startsWith('_')) continue;
    if (onlyChanges && showsWhatIsSaved(field)) continue;
    const name = textName && field instanceof HTMLTextAreaElement ? textName : nameOf(field);
    setAtPath(body, name.split('.'), valueOf(field, form));
  }
  return body;
}

/**
 * All of a form's fields and buttons, the hidden ones too.
 * @param {HTMLFormElement} form
 */
export function controlsOf(form) {
  return /** @type {HTMLInputElement[]} */ ([...form.elements]);
}

/**
 * A field's name. A menu's option may have its own, in `data-name`.
 * @param {HTMLInputElement} field
 */
function nameOf(field) {
  const option = field instanceof HTMLSelectElement ? field.selectedOptions[0] : undefined;
  return option?.dataset.name ?? field.name;
}

/**
 * @param {HTMLInputElement} field
 * @param {HTMLFormElement} form
 */
function valueOf(field, form) {
  const { type, value, dataset } = field;
  switch (dataset.as) {
    case 'optional':
      return value === '' ? null : value;
    case 'list':
      return value.split(/[\s,]+/).filter((word) => word !== '');
    case 'json':
      return JSON.parse(value);
    case 'list-item':
      return new FormData(form).getAll(field.name);
  }
  if (type === 'checkbox') return field.checked;
  if (type !== 'number') return value;
  if (value === '') return dataset.blank ?? null;
  return Number(value);
}

/**
 * Says whether the field only shows what the board has. A hidden field, or a menu with no saved
 * choice, is instead a part of the request.
 * @param {HTMLInputElement} field
 */
function showsWhatIsSaved(field) {
  if (field.type === 'hidden' || isChanged(field)) return false;
  if (field instanceof HTMLSelectElement) {
    return [...field.options].some((option) => option.defaultSelected);
  }
  return true;
}

/**
 * Sets a value, and makes the objects and lists on the way to it.
 * @param {any} parent
 * @param {string[]} path
 * @param {unknown} value
 */
function setAtPath(parent, [step, ...rest], value) {
  if (rest.length === 0) {
    parent[step] = value;
    return;
  }
  parent[step] ??= rest[0] === '0' ? [] : {};
  setAtPath(parent[step], rest, value);
}
