// Sends a form with `data-api="METHOD /path"` as JSON. A field's name is its path in the body, and
// its `data-as` says how to read it.

import { PROOF, Refusal, call, clearComplaints, complain, on } from './api.js';
import { fetchPage, refresh } from './live.js';

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  return /** @type {HTMLInputElement[]} */ ([...form.elements]);
}

/** @param {HTMLInputElement} field */
function valueOf(field) {
  const { type, value, dataset } = field;
  if (type === 'checkbox') return field.checked;
  if (type === 'number') return value === '' ? null : Number(value);
  if (dataset.as === 'optional') return value || null;
  if (dataset.as === 'list') return value.split(/[\s,]+/).filter(Boolean);
  return dataset.as === 'json' ? JSON.parse(value) : value;
}

/** @param {HTMLFormElement} form */
function bodyOf(form) {
  /** @type {any} */
  const body = {};
  for (const field of fieldsOf(form)) {
    if (field.dataset.as === 'body') return field.value;
    if (!field.name || field.name.startsWith('_')) continue;
    const steps = field.name.split('.');
    const parent = steps.slice(0, -1).reduce((value, step, index) => (value[step] ??= steps[index + 1] === '0' ? [] : {}), body);
    parent[steps[steps.length - 1]] = valueOf(field);
  }
  return body;
}

/**
 * Someone else has saved this field first. Both texts go in the box, and the next save counts.
 * @param {HTMLFormElement} form
 */
async function showBothTexts(form) {
  const theirs = /** @type {HTMLFormElement} */ ((await fetchPage()).getElementById(form.id));
  const [expected, mine] = fieldsOf(form);
  const [latest, other] = fieldsOf(theirs);
  expected.value = latest.value;
  mine.value = mine instanceof HTMLTextAreaElement ? `${other.value}\n\n---\n\n${mine.value}` : `${other.value} / ${mine.value}`;
  complain('Someone else changed this while you were editing. Their text now stands before yours: combine the two, and save.', form);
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
 * @param {DOMStringMap} options Those of the form, and over them those of the button.
 */
async function send(form, { api = '', confirm: question, reveals }) {
  if (question && !confirm(question)) return;
  const body = bodyOf(form);
  const data = await call(api.replace('{name}', encodeURIComponent(body.name)), body);
  clearComplaints();
  if (form.id === 'join') return enter(data);
  form.dispatchEvent(new Event('sent', { bubbles: true }));
  // A form that edits goes on showing what was saved until the page has caught up.
  const isAnEdit = !api.startsWith('POST');
  if (isAnEdit) fieldsOf(form).forEach((field) => (field.defaultValue = field.value));
  else form.reset();
  form.closest('dialog')?.close();
  const editor = form.closest('details.editor');
  editor?.removeAttribute('open');
  editor?.querySelector('summary')?.focus();
  if (reveals) {
    document.querySelector('#revealed pre')?.replaceChildren(data[reveals]);
    document.getElementById('revealed')?.removeAttribute('hidden');
  }
  await refresh();
  if (isAnEdit) form.reset();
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
    const isAClash = problem instanceof Refusal && problem.code === 'conflict' && form.querySelector('[name^="expect."]');
    if (isAClash) await showBothTexts(form);
    else complain(problem, form);
  } finally {
    beingSent.delete(form);
  }
});

on('change', 'form[data-sends-on-change]', (form) => /** @type {HTMLFormElement} */ (form).requestSubmit());
on('toggle', 'details.editor[open]', (editor) => editor.querySelector('textarea')?.focus());
