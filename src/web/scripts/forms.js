// Sends each form that has `data-api="METHOD /path"`, and says how that went.
//
// The path may have the name of a field in braces. These attributes say more, and a button's own
// go over those of its form:
//
//   data-confirm     a question to ask before sending
//   data-question    the same for a route that tells of consequences, and asked together with them
//   data-says        the confirmation, in place of Saved, Added, Removed or Done
//   data-reveals     the key of a secret in the reply, which is shown in the form's section
//   data-then-opens  a page to go to afterwards
//   data-text-name   the name that the form's text has in this request
//   data-adds        marks a PUT that must not replace what has that name already
//   data-sends-on-change  for a form with no button

import { NoReply, PROOF_KEY, isRefusal } from './api.js';
import { find, findAll, get, on } from './dom.js';
import { saveDraft, whileSending } from './drafts.js';
import {
  editableFields,
  editsInPlace,
  isChanged,
  isText,
  markSaved,
  markUnanswered,
  revert,
  setText,
  textOf,
} from './fields.js';
import { bodyOf, controlsOf } from './form-body.js';
import { refresh } from './live.js';
import {
  clearAlerts,
  clearConfirmation,
  openWithConfirmation,
  showConfirmation,
  showNotice,
  showProblem,
} from './messages.js';
import { sendOnce } from './repeats.js';
import { holdBackIfStale } from './stale.js';

/** @typedef {Map<import('./fields.js').Field, string>} SentTexts What each field held. */

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function send(form, button) {
  const isAnEdit = editsInPlace(form) && !button?.dataset.api;
  if (isAnEdit && (await holdBackIfStale(form))) return;
  const options = { ...form.dataset, ...button?.dataset };
  if (options.confirm && !confirm(options.confirm)) return;

  /** @type {SentTexts} */
  const sent = new Map(editableFields(form).map((field) => [field, textOf(field)]));
  if (isAnEdit) {
    for (const [field, text] of sent) markUnanswered(field, text);
  }
  saveDraft(form);
  const request = requestOf(form, options.api ?? '');
  const onlyChanges = request.startsWith('PATCH ');
  const body = bodyOf(form, { onlyChanges, textName: options.textName });
  const sending = { isSafeToRepeat: isAnEdit, question: options.question };
  const { data, wasRepeated } = await sendOnce(form, request, body, sending);

  clearAlerts();
  if (form.id === 'join') {
    finishSigningIn(data);
    return;
  }
  if (isAnEdit) {
    for (const [field, text] of sent) markSaved(field, text);
  } else {
    clearAllButNewTyping(form, sent);
  }
  saveDraft(form);
  form.dispatchEvent(new Event('sent', { bubbles: true }));
  if (!editableFields(form).some(isChanged)) closeEditor(form);
  if (options.reveals && data?.[options.reveals]) revealSecret(form, data[options.reveals]);
  reportSuccess(options, wasRepeated);
}

/**
 * The request, with any field that its path names filled in.
 * @param {HTMLFormElement} form
 * @param {string} api
 */
function requestOf(form, api) {
  const field = controlsOf(form).find((field) => api.includes(`{${field.name}}`));
  if (!field) return api;
  const name = field.value.trim();
  if ('adds' in form.dataset) {
    const others = findAll('form', form.closest('section') ?? form);
    const isTaken = others.some((other) => other.ariaLabel?.toLowerCase() === name.toLowerCase());
    if (isTaken) throw new Error(`There is already a ${name}. Edit that one.`);
  }
  return api.replace(`{${field.name}}`, encodeURIComponent(name));
}

/** @param {{key: string | null, proof: string}} session */
function finishSigningIn({ key, proof }) {
  localStorage.setItem(PROOF_KEY, proof);
  if (key) {
    get('#key').append(key);
    get('#join').remove();
    get('#joined').hidden = false;
    get('#joined a').focus();
    return;
  }
  const wanted = new URLSearchParams(location.search).get('next') ?? '/';
  const next = new URL(wanted, location.origin);
  location.replace(next.origin === location.origin ? next : '/');
}

/**
 * Empties a form that was sent, but for what was typed while it was on its way.
 * @param {HTMLFormElement} form
 * @param {SentTexts} sent
 */
function clearAllButNewTyping(form, sent) {
  const textFields = editableFields(form).filter(isText);
  const current = new Map(textFields.map((field) => [field, field.value]));
  form.reset();
  for (const field of editableFields(form)) revert(field);
  for (const [field, text] of current) {
    const sentText = sent.get(field) ?? '';
    const typedSince = text.startsWith(sentText) ? text.slice(sentText.length) : text;
    if (typedSince) setText(field, typedSince);
  }
}

/** @param {HTMLFormElement} form */
function closeEditor(form) {
  form.closest('dialog')?.close();
  const editor = form.closest('details.editor');
  editor?.removeAttribute('open');
  editor?.querySelector('summary')?.focus();
}

/**
 * @param {HTMLFormElement} form
 * @param {string} secret
 */
function revealSecret(form, secret) {
  const place = get('.revealed', form.closest('section') ?? document);
  get('pre', place).textContent = secret;
  place.hidden = false;
  place.scrollIntoView({ block: 'nearest' });
}

/**
 * @param {DOMStringMap} options
 * @param {boolean} wasRepeated
 */
function reportSuccess(options, wasRepeated) {
  const confirmation = options.says ?? defaultConfirmation(options);
  if (options.thenOpens) {
    openWithConfirmation(options.thenOpens, confirmation);
  } else if (wasRepeated) {
    let notice = 'That had arrived the first time, and was not done twice.';
    if (options.reveals) {
      notice += ` If it had a ${options.reveals}, that was in the lost reply:`;
      notice += ' remove it, and make another.';
    }
    showNotice(notice);
  } else {
    showConfirmation(confirmation);
  }
}

/** @param {DOMStringMap} options */
function defaultConfirmation({ api = '', adds }) {
  const [method] = api.split(' ');
  if (method === 'DELETE') return 'Removed.';
  if (adds !== undefined) return 'Added.';
  return method === 'POST' ? 'Done.' : 'Saved.';
}

/**
 * @param {HTMLFormElement} form
 * @param {unknown} problem
 */
async function reportFailure(form, problem) {
  if ('sendsOnChange' in form.dataset) {
    // It has no button to press again, so it must not go on showing what was not saved.
    for (const field of editableFields(form)) revert(field);
    const advice = 'The board does not answer. Try that again when it does.';
    showProblem(problem instanceof NoReply ? advice : problem, form);
    return;
  }
  if (editsInPlace(form) && isRefusal(problem, 'conflict')) {
    // If the page cannot be fetched to show both texts, the board's own words will do.
    const showsBothTexts = await holdBackIfStale(form).catch(() => false);
    if (showsBothTexts) return;
  }
  showProblem(problem, form);
}

document.addEventListener('submit', async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.dataset.api || event.defaultPrevented) return;
  event.preventDefault();
  const wasTried = await whileSending(form, async () => {
    clearConfirmation();
    try {
      await send(form, event.submitter);
    } catch (problem) {
      await reportFailure(form, problem);
    }
  });
  if (!wasTried) return;
  const hasChangedSince = editableFields(form).some(isChanged);
  if ('sendsOnChange' in form.dataset && hasChangedSince) form.requestSubmit();
  if (find('[data-live]')) refresh();
});

on('change', 'form[data-sends-on-change]', (form) => {
  /** @type {HTMLFormElement} */ (form).requestSubmit();
});

on('toggle', 'details:is(.editor, .adder)[open]', (details) => {
  find('textarea, input:not([type=hidden])', details)?.focus();
});
