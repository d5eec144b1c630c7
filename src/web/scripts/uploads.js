// Attaches chosen and pasted files, and has a text wait for them before it is sent.

import { call, clearComplaints, complain, on, tell } from './api.js';
import { setText } from './fields.js';

/** Each says whether it succeeded. @type {Set<Promise<boolean>>} */
const underWay = new Set();
/** @type {WeakSet<HTMLFormElement>} */
const waiting = new WeakSet();
let pastes = 0;

/**
 * @param {Promise<unknown>} upload
 * @param {Element | null} place Where to say that it failed.
 */
function track(upload, place) {
  const outcome = upload.then(
    () => true,
    (problem) => {
      complain(`The file was not attached. ${problem.message}`, place ?? undefined);
      return false;
    },
  );
  underWay.add(outcome);
  outcome.then(() => underWay.delete(outcome));
}

/**
 * @param {string | undefined} card
 * @param {File} file
 */
async function attach(card, file) {
  const url = await new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
    reader.readAsDataURL(file);
  });
  return call(`POST /api/cards/${card}/attachments`, { filename: file.name, data_base64: url.split(',')[1] ?? '' });
}

/**
 * @param {string | undefined} card None for a card that has yet to be created.
 * @param {File} image
 * @returns {Promise<string>} The address that shows it in the card's text.
 */
async function store(card, image) {
  if (card) return `/api/attachments/${(await attach(card, image)).id}`;
  const { sha256 } = await call('POST /api/uploads', image);
  const extension = image.type.match(/^image\/([a-z0-9]{1,10})/)?.[1] ?? 'png';
  return `upload:${sha256}.${extension}`;
}

/**
 * Replaces a part of a box's text, and leaves the caret where the person has it.
 * @param {HTMLTextAreaElement} box
 * @param {string} part
 * @param {string} replacement
 */
function replaceIn(box, part, replacement) {
  const start = box.value.indexOf(part);
  if (start < 0) return;
  box.setRangeText(replacement, start, start + part.length, 'preserve');
  setText(box, box.value);
}

/**
 * @param {HTMLTextAreaElement} box
 * @param {File} image
 */
async function paste(box, image) {
  const placeholder = `![Uploading image ${++pastes}…]()\n`;
  box.setRangeText(placeholder, box.selectionStart, box.selectionEnd, 'end');
  setText(box, box.value);
  let link = '';
  try {
    link = `![Image](${await store(box.form?.dataset.api?.split('/')[3], image)})\n`;
  } finally {
    replaceIn(box, placeholder, link);
  }
}

on('change', '[data-attaches-to]', (element) => {
  const input = /** @type {HTMLInputElement} */ (element);
  for (const file of input.files ?? []) track(attach(input.dataset.attachesTo, file), null);
  input.value = '';
});

on('paste', 'form[data-api*=" /api/cards"] textarea', (element, event) => {
  const box = /** @type {HTMLTextAreaElement} */ (element);
  for (const image of [...(event.clipboardData?.files ?? [])].filter((file) => file.type.startsWith('image/'))) {
    event.preventDefault();
    track(paste(box, image), box.form);
  }
});

/** @param {SubmitEvent} event */
async function waitForUploads(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (underWay.size === 0 || !form.querySelector('textarea')) return;
  event.preventDefault();
  event.stopPropagation();
  if (waiting.has(form)) return;
  waiting.add(form);
  tell('This will be sent when the upload has finished.', form);
  const outcomes = await Promise.all(underWay);
  waiting.delete(form);
  if (outcomes.includes(false)) return;
  clearComplaints();
  form.requestSubmit(event.submitter);
}

// On the window, so that no other listener reads the form before its text is whole.
window.addEventListener('submit', waitForUploads, true);
window.addEventListener('beforeunload', (event) => underWay.size > 0 && event.preventDefault());
