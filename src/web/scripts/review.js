// Starts the Review page: its comments, its two decisions and its keys.

import { CommentBoxes, placeOf } from './comment-boxes.js';
import { dropCommentsWithAnApproval, sendCommentsWithARejection } from './decision.js';
import { find, findAll, on } from './dom.js';
import { DraftComments } from './draft-comments.js';
import { listenForKeys } from './review-keys.js';

const COMMENT_BUTTONS = '#files button:is([data-side][data-line], [data-comment-on-file])';

/** Has Tab stop once in each file. The arrows go from line to line. */
function addTabStops() {
  const files = find('#files:not([data-has-tab-stops])');
  if (!files) return;
  for (const file of findAll('.file', files)) {
    find('.line button', file)?.removeAttribute('tabindex');
  }
  files.setAttribute('data-has-tab-stops', '');
}

/** @param {HTMLElement} otherComments */
function startReviewing(otherComments) {
  const { ref = '', owner = '' } = otherComments.dataset;
  const drafts = new DraftComments(ref, owner);
  const boxes = new CommentBoxes(drafts, otherComments);
  sendCommentsWithARejection(drafts, boxes);
  dropCommentsWithAnApproval(drafts, boxes);
  listenForKeys();
  on('click', COMMENT_BUTTONS, (button) => boxes.open(placeOf(button)));
  document.addEventListener('diff-lines', () => boxes.draw());

  const update = () => {
    addTabStops();
    boxes.sync();
  };
  document.addEventListener('merged', update);
  boxes.draw();
  update();
}

on('keydown', '.line button', (lineNumber, event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const lineNumbers = findAll('.file[open] .line button');
  lineNumbers[lineNumbers.indexOf(lineNumber) + step]?.focus();
});

const otherComments = find('#other-comments');
if (otherComments) startReviewing(otherComments);
