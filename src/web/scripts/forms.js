// Sends a form with `data-api="METHOD /path"` as JSON. A field's name is its path in the body, and
// its `data-as` says how to read it. A name that begins with `_` stays out, and can fill the path.
//
// `data-confirm` is a question to ask before sending. On a route that tells of consequences, use
// `data-question` instead, which is asked together with them.

import { NoReply, PROOF, Refusal, all, clearComplaints, complain, on, tell } from './api.js';
import { saveDraft, whileSending } from './drafts.js';
import { editableFields, editsInPlace, isChanged, isText, markSaved, markUnanswered, revert, setText, textOf } from './fields.js';
import { refresh } from './live.js';
import { sendOnce } from './repeats.js';
import { holdBackIfStale } from './stale.js';

/** @typedef {import('./fields.js').Field} Field */

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  return /** @type {HTMLInputElement[]} */ ([...form.elements]);
}

/**
 * A field's path in the body. A menu's option may have its own, in `data-name`.
 * @param {HTMLInputElement} field
 */
function pathOf(field) {
  const option = field instanceof HTMLSelectElement ? field.selectedOptions[0] : undefined;
  return (option?.dataset.name ?? field.name).split('.');
}

/** @param {HTMLInputElement} field */
function valueOf(field) {
  const { type, value, dataset } = field;
  if (type === 'checkbox') return field.checked;
  if (type === 'number') return value === '' ? (dataset.blank ?? null) : Number(value);
  if (dataset.as === 'optional') return value || null;
  if (dataset.as === 'list') return value.split(/[\s,]+/).filter(Boolean);
  return dataset.as === 'json' ? JSON.parse(value) : value;
}

/**
 * Says whether the field only shows what the board has. A hidden field, or a menu with no saved
 * choice, is instead a part of the request.
 * @param {HTMLInputElement} field
 */
function isAsSaved(field) {
  if (field.type === 'hidden' || isChanged(field)) return false;
  return !(field instanceof HTMLSelectElement) || [...field.options].some((option) => option.defaultSelected);
}

/**
 * @param {HTMLFormElement} form
 * @param {boolean} onlyChanges So that a save does not undo what others have done to other fields.
 */
function bodyOf(form, onlyChanges) {
  /** @type {any} */
  const body = {};
  for (const field of fieldsOf(form)) {
    if (field.dataset.as === 'body') return field.value;
    if (!field.name || field.name.startsWith('_') || (onlyChanges && isAsSaved(field))) continue;
    const steps = pathOf(field);
    const parent = steps.slice(0, -1).reduce((value, step, index) => (value[step] ??= steps[index + 1] === '0' ? [] : {}), body);
    parent[steps[steps.length - 1]] = valueOf(field);
  }
  return body;
}

/** @param {{key: string | null, proof: string}} session */
function enter({ key, proof }) {
  localStorage.setItem(PROOF, proof);
  const next = new URL(new URLSearchParams(location.search).get('next') ?? '/', location.origin);
  if (!key) return location.replace(next.origin === location.origin ? next : '/');
  document.getElementById('key')?.append(key);
  document.getElementById('join')?.remove();
  document.getElementById('joined')?.removeAttribute('hidden');
  /** @type {HTMLElement | null} */ (document.querySelector('#joined a'))?.focus();
}

/**
 * @param {HTMLFormElement} form
 * @param {Map<Field, string>} sent
 */
function clearAllButNewTyping(form, sent) {
  const now = new Map(editableFields(form).filter(isText).map((field) => [field, field.value]));
  form.reset();
  editableFields(form).forEach(revert);
  for (const [field, text] of now) {
    const before = sent.get(field) ?? '';
    const since = text.startsWith(before) ? text.slice(before.length) : text;
    if (since) setText(field, since);
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {string} api The request, which may have the name of a field in braces.
 */
function requestOf(form, api) {
  const name = fieldsOf(form).find((field) => api.includes(`{${field.name}}`))?.value.trim() ?? '';
  const isTaken = (/** @type {HTMLElement} */ row) => row.ariaLabel?.toLowerCase() === name.toLowerCase();
  if ('adds' in form.dataset && all('form', form.closest('section') ?? form).some(isTaken)) throw new Error(`There is already a ${name}. Edit that one.`);
  return api.replace(/\{\w+\}/, encodeURIComponent(name));
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button Its options go over those of the form.
 */
async function send(form, button) {
  const isAnEdit = editsInPlace(form) && !button?.dataset.api;
  if (isAnEdit && (await holdBackIfStale(form))) return;
  const { api = '', confirm: warning, question, reveals, says, thenOpens } = { ...form.dataset, ...button?.dataset };
  if (warning && !confirm(warning)) return;
  const sent = new Map(editableFields(form).map((field) => [field, textOf(field)]));
  if (isAnEdit) sent.forEach((text, field) => markUnanswered(field, text));
  saveDraft(form);
  const body = bodyOf(form, api.startsWith('PATCH'));
  const { data, wasRepeated } = await sendOnce(form, requestOf(form, api), body, { isSafeToRepeat: isAnEdit, question });
  clearComplaints();
  if (form.id === 'join') return enter(data);
  if (isAnEdit) sent.forEach((text, field) => markSaved(field, text));
  else clearAllButNewTyping(form, sent);
  saveDraft(form);
  form.dispatchEvent(new Event('sent', { bubbles: true }));
  if (!editableFields(form).some(isChanged)) close(form);
  if (reveals && data?.[reveals]) reveal(form, data[reveals]);
  if (wasRepeated) {
    const secret = reveals ? ` If it had a ${reveals}, that was in the lost reply: remove it, and make another.` : '';
    tell(`That had arrived the first time, and was not done twice.${secret}`);
  } else if (says) {
    tell(says, form);
  }
  if (thenOpens) location.assign(thenOpens);
}

/** @param {HTMLFormElement} form */
function close(form) {
  form.closest('dialog')?.close();
  const editor = form.closest('details.editor');
  editor?.removeAttribute('open');
  editor?.querySelector('summary')?.focus();
}

/**
 * @param {HTMLFormElement} form
 * @param {string} secret
 */
function reveal(form, secret) {
  const place = form.closest('section')?.querySelector('.revealed');
  place?.querySelector('pre')?.replaceChildren(secret);
  place?.removeAttribute('hidden');
}

/**
 * @param {HTMLFormElement} form
 * @param {unknown} problem
 */
async function showFailure(form, problem) {
  if ('sendsOnChange' in form.dataset) {
    // It has no button to press again, so it must not go on showing what was not saved.
    editableFields(form).forEach(revert);
    return complain(problem instanceof NoReply ? 'The board does not answer. Try that again when it does.' : problem, form);
  }
  const isAConflict = editsInPlace(form) && problem instanceof Refusal && problem.code === 'conflict';
  const isExplained = isAConflict && (await holdBackIfStale(form).catch(() => false));
  if (!isExplained) complain(problem, form);
}

document.addEventListener('submit', async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.dataset.api || event.defaultPrevented) return;
  event.preventDefault();
  const wasTried = await whileSending(form, () => send(form, event.submitter).catch((problem) => showFailure(form, problem)));
  if (!wasTried) return;
  if ('sendsOnChange' in form.dataset && editableFields(form).some(isChanged)) form.requestSubmit();
  if (document.querySelector('[data-live]')) refresh();
});

on('change', 'form[data-sends-on-change]', (form) => /** @type {HTMLFormElement} */ (form).requestSubmit());
on('toggle', 'details.editor[open]', (editor) => editor.querySelector('textarea')?.focus());
