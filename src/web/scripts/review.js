// Starts the Review page: its comments, its two decisions and its keys.

import { CommentBoxes, placeOf } from './comment-boxes.js';
import { dropCommentsWithAnApproval, sendCommentsWithARejection } from './decision.js';
import { find, on } from './dom.js';
import { DraftComments } from './draft-comments.js';
import { listenForKeys } from './review-keys.js';

const COMMENT_BUTTONS = '#files button:is([data-side][data-line], [data-comment-on-file])';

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
  document.addEventListener('merged', () => boxes.sync());
  boxes.draw();
  boxes.sync();
}

const otherComments = find('#other-comments');
if (otherComments) startReviewing(otherComments);
