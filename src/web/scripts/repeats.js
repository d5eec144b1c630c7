// Sends a form so that it counts once, even if it is sent again after its reply was lost.

import { NoReply, call, isRefusal } from './api.js';
import { setUnanswered, unansweredRequestOf } from './drafts.js';

function newKey() {
  // A board on plain HTTP has no `crypto.randomUUID`.
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

/**
 * @param {HTMLFormElement} form
 * @param {string} request
 * @param {unknown} body
 * @param {object} [options]
 * @param {boolean} [options.isSafeToRepeat] As an edit is, once it has been checked against what
 *   the board holds.
 * @param {string} [options.question] As `call` takes it.
 * @returns {Promise<{data?: any, wasRepeated: boolean}>} A repeat has no data.
 */
export async function sendOnce(form, request, body, { isSafeToRepeat, question } = {}) {
  if (isSafeToRepeat) {
    const data = await call(request, body, { key: newKey(), question });
    return { data, wasRepeated: false };
  }
  const earlier = unansweredRequestOf(form);
  const content = JSON.stringify([request, body]);
  const isUnchanged = !earlier || earlier.content === content;
  const key = earlier?.key ?? newKey();
  // Once two tries differ, nobody knows which of them arrived.
  setUnanswered(form, { key, content: isUnchanged ? content : null });
  try {
    const data = await call(request, body, { key, question });
    setUnanswered(form, undefined);
    return { data, wasRepeated: false };
  } catch (problem) {
    if (problem instanceof NoReply) throw problem;
    const wasRepeated = isRefusal(problem, 'already_done');
    setUnanswered(form, wasRepeated ? undefined : earlier);
    if (!wasRepeated) throw problem;
    if (isUnchanged) return { wasRepeated };
    const message =
      'An earlier try did arrive, but you have changed the text since. ' +
      'Send it again only if you want this one too.';
    throw new Error(message, { cause: problem });
  }
}
