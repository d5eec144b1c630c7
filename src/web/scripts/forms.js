// Sends a form with `data-api="METHOD /path"` as JSON. A field's name is its path in the body, and
// its `data-as` says how to read it. A name that begins with `_` stays out, and can fill the path.

import { PROOF, Refusal, all, call, clearComplaints, complain, on, tell } from './api.js';
import { fetchPage, refresh } from './live.js';
import { typedIn } from './merge.js';

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  return /** @type {HTMLInputElement[]} */ ([...form.elements]);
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

/** @param {HTMLInputElement} field */
function isUntouched(field) {
  if (field instanceof HTMLSelectElement) return Boolean(field.selectedOptions[0]?.defaultSelected);
  return !['hidden', 'checkbox'].includes(field.type) && field.value === field.defaultValue;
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
    if (!field.name || field.name.startsWith('_') || (onlyChanges && isUntouched(field))) continue;
    const steps = field.name.split('.');
    const parent = steps.slice(0, -1).reduce((value, step, index) => (value[step] ??= steps[index + 1] === '0' ? [] : {}), body);
    parent[steps[steps.length - 1]] = valueOf(field);
  }
  return body;
}

/**
 * Says whether someone else has saved a field that this person has typed in. If so, it shows both
 * texts, and the next save counts.
 * @param {HTMLFormElement} form
 */
async function showClash(form) {
  const theirs = (await fetchPage().catch(() => null))?.getElementById(form.id);
  if (!(theirs instanceof HTMLFormElement)) return false;
  const latest = (/** @type {HTMLInputElement} */ field) => fieldsOf(theirs).find(({ name }) => name === field.name)?.defaultValue ?? '';
  const clashes = typedIn(form).filter((field) => latest(field) !== field.defaultValue);
  fieldsOf(form).filter(({ name }) => name.startsWith('expect.')).forEach((field) => (field.value = latest(field)));
  for (const field of clashes) {
    const [other, mine, isLong] = [latest(field), field.value, field instanceof HTMLTextAreaElement];
    field.defaultValue = other;
    field.value = isLong ? `${other}\n\n---\n\n${mine}` : mine;
    const advice = isLong ? 'Their text now stands before yours: combine the two, and save.' : `It is now “${other}”. Save again to replace that.`;
    complain(`Someone else changed this while you were editing. ${advice}`, form);
  }
  return clashes.length > 0;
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
 * @param {{field: HTMLInputElement, text: string}[]} sent
 */
function clearAllButNewTyping(form, sent) {
  const since = sent.map(({ field: { value }, text }) => (value.startsWith(text) ? value.slice(text.length) : value));
  form.reset();
  sent.forEach(({ field }, index) => since[index] && (field.value = since[index]));
}

/**
 * @param {HTMLFormElement} form
 * @param {DOMStringMap} options Those of the form, and over them those of the button.
 */
async function send(form, { api = '', confirm: question, reveals, says }) {
  if (question && !confirm(question)) return;
  const name = fieldsOf(form).find((field) => api.includes(`{${field.name}}`))?.value.trim() ?? '';
  const isANewThing = 'adds' in form.dataset;
  const isTaken = (/** @type {HTMLElement} */ row) => row.ariaLabel?.toLowerCase() === name.toLowerCase();
  if (isANewThing && all('form', form.closest('section') ?? form).some(isTaken)) throw new Error(`There is already a ${name}. Edit that one.`);
  const isAnEdit = /^(PATCH|PUT)/.test(api) && !isANewThing;
  if (isAnEdit && typedIn(form).length > 0 && (await showClash(form))) return;
  const sent = typedIn(form).map((field) => ({ field, text: field.value }));
  const data = await call(api.replace(/\{\w+\}/, encodeURIComponent(name)), bodyOf(form, api.startsWith('PATCH')));
  clearComplaints();
  if (form.id === 'join') return enter(data);
  // A form that edits goes on showing what was saved until the page has caught up.
  if (isAnEdit) sent.forEach(({ field, text }) => (field.defaultValue = text));
  else clearAllButNewTyping(form, sent);
  form.dispatchEvent(new Event('sent', { bubbles: true }));
  form.closest('dialog')?.close();
  const editor = form.closest('details.editor');
  editor?.removeAttribute('open');
  editor?.querySelector('summary')?.focus();
  if (reveals && data[reveals]) {
    const place = form.closest('section')?.querySelector('.revealed');
    place?.querySelector('pre')?.replaceChildren(data[reveals]);
    place?.removeAttribute('hidden');
  }
  if (says) tell(says, form);
  await refresh();
  if (isAnEdit && typedIn(form).length === 0) form.reset();
}

/** @type {WeakSet<HTMLFormElement>} */
const beingSent = new WeakSet();

document.addEventListener('submit', async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.dataset.api || event.defaultPrevented) return;
  event.preventDefault();
  if (beingSent.has(form)) return;
  beingSent.add(form);
  try {
    await send(form, { ...form.dataset, ...event.submitter?.dataset });
  } catch (problem) {
    const isAClash = problem instanceof Refusal && problem.code === 'conflict' && (await showClash(form));
    if (!isAClash) complain(problem, form);
  } finally {
    beingSent.delete(form);
  }
});

on('change', 'form[data-sends-on-change]', (form) => /** @type {HTMLFormElement} */ (form).requestSubmit());
on('toggle', 'details.editor[open]', (editor) => editor.querySelector('textarea')?.focus());
