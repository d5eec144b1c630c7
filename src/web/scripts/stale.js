// Holds back a save that would replace what someone else has saved in the meantime.

import { saveDraft } from './drafts.js';
import {
  applyEdit,
  editOf,
  editableFields,
  isStale,
  savedTextOf,
  showSavedValues,
  textOf,
} from './fields.js';
import { fetchPage } from './live.js';
import { merge } from './merge.js';
import { showProblem } from './messages.js';

/**
 * Brings a form up to date, and says whether someone else has saved a field that this person is
 * editing. If so, it shows both texts, and the next save counts.
 * @param {HTMLFormElement} form
 */
export async function holdBackIfStale(form) {
  if (!form.id || !editableFields(form).some(editOf)) return false;
  const page = await fetchPage();
  const latest = page.getElementById(form.id);
  if (!latest) throw new Error('Someone has removed what you were editing.');
  merge(form, latest);
  showSavedValues(form);
  const advice = editableFields(form).filter(isStale).map(showBothTexts);
  if (advice.length === 0) return false;
  saveDraft(form);
  showProblem(`Someone else changed this while you were editing. ${advice.join(' ')}`, form);
  return true;
}

/**
 * @param {import('./fields.js').Field} field
 * @returns {string} What the person should do next.
 */
function showBothTexts(field) {
  const theirs = savedTextOf(field);
  const mine = textOf(field);
  if (field instanceof HTMLTextAreaElement && theirs) {
    applyEdit(field, { text: mine ? `${theirs}\n\n---\n\n${mine}` : theirs, base: theirs });
    return 'Their text now stands before yours: combine the two, and save.';
  }
  applyEdit(field, { text: mine, base: theirs });
  const label = field.ariaLabel ?? field.labels?.[0]?.firstChild?.textContent;
  const now = theirs ? `“${theirs}”` : 'empty';
  return `${label}: It is now ${now}. Save again to replace that.`;
}
