// Approve and Request changes on the Review page. Each goes on to the next card that waits.

import { find, findAll, get, on, sleep } from './dom.js';
import { openWithConfirmation } from './messages.js';

/** @typedef {import('./draft-comments.js').DraftComments} DraftComments */
/** @typedef {import('./comment-boxes.js').CommentBoxes} CommentBoxes */

/** Set in `sessionStorage` while the page that follows a decision loads. */
const HAS_DECIDED_KEY = 'relay-has-decided';
/** For this long that page cannot approve, since a press may have been meant for the last card. */
const SETTLING_MS = 1000;
const DECISION_BUTTONS = '#verdict button[form]';

/** The box for the note that goes with a rejection, while the card is in review. */
export function noteBox() {
  return /** @type {HTMLTextAreaElement | null} */ (find('#reject textarea'));
}

/**
 * Leaves for the next card, or else the inbox, once the board has taken a form's decision.
 * @param {HTMLElement} form
 * @param {() => unknown} tidyUp Is waited for first.
 */
function goOnOnceSent(form, tidyUp) {
  // The next card is read now, since this one is about to lose its place in the queue.
  const next = find('#next-review')?.getAttribute('href') ?? '/inbox';
  const goOn = async () => {
    await tidyUp();
    sessionStorage.setItem(HAS_DECIDED_KEY, '');
    openWithConfirmation(next, form.dataset.says ?? '');
  };
  form.addEventListener('sent', goOn, { once: true });
}

/**
 * @param {DraftComments} drafts
 * @param {CommentBoxes} boxes
 */
export function sendCommentsWithARejection(drafts, boxes) {
  let hasItsComments = false;
  on('submit', '#reject', async (element, event) => {
    if (hasItsComments) return;
    event.preventDefault();
    // The drafts are saved first, since a save that came after the rejection would bring one back.
    await boxes.sync();
    // A form ignores a submit that is asked for while its event is still under way.
    await sleep(0);
    const form = /** @type {HTMLFormElement} */ (element);
    const comments = drafts.list();
    get('[name=comments]', form).setAttribute('value', JSON.stringify(comments));
    noteBox()?.toggleAttribute('required', comments.length === 0);
    goOnOnceSent(form, () => drafts.forget(comments));
    hasItsComments = true;
    form.requestSubmit();
    hasItsComments = false;
    noteBox()?.removeAttribute('required');
  });
}

/**
 * @param {DraftComments} drafts
 * @param {CommentBoxes} boxes
 */
export function dropCommentsWithAnApproval(drafts, boxes) {
  on('submit', '#approve', (form, event) => {
    approvalDialog()?.close();
    const written = drafts.list();
    const hasWritten = written.length > 0 || noteBox()?.value;
    if (hasWritten && !confirm('Approve, and drop what you have written?')) {
      event.preventDefault();
      return;
    }
    goOnOnceSent(form, async () => {
      noteBox()?.form?.reset();
      noteBox()?.dispatchEvent(new Event('input'));
      for (const draft of written) drafts.edit({ ...draft, body: '' });
      if (written.length > 0) await boxes.sync();
    });
  });
}

function approvalDialog() {
  return /** @type {HTMLDialogElement | null} */ (find('#confirm-approval'));
}

/** Opens the dialog in which Enter approves, if the card can be approved now. */
export function askToApprove() {
  if (find('button[form=approve]:enabled')) approvalDialog()?.showModal();
}

/** Disables Approve for a moment, if a decision on another card has led to this page. */
function holdBackApproveOnArrival() {
  if (sessionStorage.getItem(HAS_DECIDED_KEY) === null) return;
  sessionStorage.removeItem(HAS_DECIDED_KEY);
  let isSettling = true;
  const update = () => {
    for (const button of findAll('button[form=approve]')) {
      button.toggleAttribute('disabled', isSettling);
    }
  };
  update();
  document.addEventListener('merged', update);
  setTimeout(() => {
    isSettling = false;
    update();
  }, SETTLING_MS);
}

// Neither a key that is held down nor the second half of a double click is a decision. Nor is a key
// that reaches the dialog's button in the moment after the dialog has closed.
on('keydown', DECISION_BUTTONS, (_, event) => {
  if (event.repeat && event.key !== 'Tab') event.preventDefault();
});
on('click', DECISION_BUTTONS, (button, event) => {
  if (event.detail > 1 || button.closest('dialog:not([open])')) event.preventDefault();
});

// Someone who types on after `a` was writing to a box that did not have the focus.
on('keydown', '#confirm-approval[open]', (dialog, event) => {
  if (event.key.length > 1 || event.repeat) return;
  event.preventDefault();
  get('[data-closes]', dialog).focus();
});

holdBackApproveOnArrival();
