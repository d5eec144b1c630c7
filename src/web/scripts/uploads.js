// Attaches chosen and pasted files, and has a text wait for them before it is sent.

import { call } from './api.js';
import { on } from './dom.js';
import { setText } from './fields.js';
import { clearAlerts, messageOf, showConfirmation, showNotice, showProblem } from './messages.js';

/**
 * The uploads that have not ended. Each says whether it succeeded.
 * @type {Set<Promise<boolean>>}
 */
const underWay = new Set();
/**
 * The forms that will be sent when those have ended.
 * @type {WeakSet<HTMLFormElement>}
 */
const waiting = new WeakSet();
let pasteCount = 0;

/**
 * @param {Promise<unknown>} upload
 * @param {Element | null} place Where to say that it failed.
 */
function track(upload, place) {
  const outcome = upload.then(
    () => true,
    (problem) => {
      showProblem(`The file was not attached. ${messageOf(problem)}`, place);
      return false;
    },
  );
  underWay.add(outcome);
  outcome.then(() => underWay.delete(outcome));
}

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function readAsBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(',')[1] ?? '');
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/**
 * @param {string | undefined} card
 * @param {File} file
 * @returns {Promise<{id: number}>}
 */
async function attach(card, file) {
  const body = { filename: file.name, data_base64: await readAsBase64(file) };
  const attachment = await call(`POST /api/cards/${card}/attachments`, body);
  showConfirmation(`Attached ${file.name}.`);
  return attachment;
}

/**
 * @param {string | undefined} card None for a card that has yet to be created.
 * @param {File} image
 * @returns {Promise<string>} The address that shows it in the card's text.
 */
async function uploadImage(card, image) {
  if (card) {
    const { id } = await attach(card, image);
    return `/api/attachments/${id}`;
  }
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
  pasteCount += 1;
  const placeholder = `![Uploading image ${pasteCount}…]()\n`;
  box.setRangeText(placeholder, box.selectionStart, box.selectionEnd, 'end');
  setText(box, box.value);
  let link = '';
  try {
    const card = box.form?.dataset.api?.match(/\/api\/cards\/([^/]+)/)?.[1];
    link = `![Image](${await uploadImage(card, image)})\n`;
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
  for (const file of event.clipboardData?.files ?? []) {
    if (!file.type.startsWith('image/')) continue;
    event.preventDefault();
    track(paste(box, file), box.form);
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
  showNotice('This will be sent when the upload has finished.', form);
  const outcomes = await Promise.all(underWay);
  waiting.delete(form);
  if (outcomes.includes(false)) return;
  clearAlerts();
  // The button that was pressed may have gone, and the form's default would do something else.
  if (event.submitter?.isConnected === false) {
    showProblem('The card has moved on, so this was not sent.', form);
    return;
  }
  form.requestSubmit(event.submitter);
}

// On the window, so that no other listener reads the form before its text is whole.
window.addEventListener('submit', waitForUploads, true);
window.addEventListener('beforeunload', (event) => {
  if (underWay.size > 0) event.preventDefault();
});
