// Edits a flow. The JSON box holds the draft, and the board draws the graph and the forms from it.

import { isRefusal, proofHeader } from './api.js';
import { find, findAll, get, on } from './dom.js';
import { saveDraft, setUnanswered } from './drafts.js';
import { isChanged, isStale, markSaved, revert, setText } from './fields.js';
import { addEdge, addNode, removeNode, setValue } from './flow-draft.js';
import { fetchPage, isGone, refresh } from './live.js';
import { merge } from './merge.js';
import {
  clearAlerts,
  clearConfirmation,
  messageOf,
  showConfirmation,
  showProblem,
} from './messages.js';
import { sendOnce } from './repeats.js';

/** @typedef {import('./flow-draft.js').FlowDraft} FlowDraft */

// These are null on other pages, where none of this module's listeners act.
const editor = /** @type {HTMLFormElement} */ (find('#flow-editor'));
const jsonBox = /** @type {HTMLTextAreaElement} */ (find('#flow-json'));
const flowPath = `/flows/${encodeURIComponent(editor?.dataset.key ?? '')}`;

/** The text that the board last drew, and that as plain JSON, without comments. */
let drawn = { text: '', json: '' };
let drawing = Promise.resolve();
let isDrawingDue = false;
let saving = Promise.resolve();
let isSaving = false;

/** @param {string} text */
function showStatus(text) {
  const status = get('#flow-status');
  status.textContent = text;
  status.classList.remove('error-text');
}

/** @param {unknown} problem */
function showError(problem) {
  showStatus(messageOf(problem));
  get('#flow-status').classList.add('error-text');
}

/** Says in the save bar how the draft stands. */
function showDraftStatus() {
  const problems = Number(get('[data-problems]').dataset.problems);
  get('#overwrite').hidden = !hasANewerVersion();
  if (hasANewerVersion()) {
    const { latest, author } = get('#versions').dataset;
    const news = `${author} saved version ${latest} while you were editing.`;
    showError(`${news} Their change is under Versions, below.`);
  } else if (problems > 0) {
    showError(
      problems === 1 ? '1 problem is marked above.' : `${problems} problems are marked above.`,
    );
  } else {
    showStatus(isChanged(jsonBox) ? 'Not saved yet.' : '');
  }
}

/** Says whether someone has saved the flow since the version that the draft began from. */
function hasANewerVersion() {
  const latest = Number(find('#versions')?.dataset.latest ?? 0);
  return latest > Number(editor.dataset.version);
}

/** @returns {FlowDraft | null} What is in the box now, or null if that cannot be read. */
function readDraft() {
  try {
    return JSON.parse(jsonBox.value === drawn.text ? drawn.json : jsonBox.value);
  } catch {
    return null;
  }
}

/** @param {(draft: FlowDraft) => void} change */
function editDraft(change) {
  const draft = readDraft();
  if (!draft) {
    showError('Mend the JSON first.');
    return;
  }
  change(draft);
  setText(jsonBox, JSON.stringify(draft, null, 2));
}

/**
 * Has a field show what its markup says, which it stops doing once it has been typed in.
 * @param {HTMLElement} field
 */
function resetField(field) {
  if (field instanceof HTMLSelectElement) {
    const saved = [...field.options].findIndex((option) => option.defaultSelected);
    field.selectedIndex = Math.max(0, saved);
    return;
  }
  if (field === document.activeElement) return;
  const input = /** @type {HTMLInputElement} */ (field);
  if (input.type === 'checkbox') input.checked = input.defaultChecked;
  else input.value = input.defaultValue;
}

/**
 * Shows the graph and the forms that the board has drawn, and opens a node that is new.
 * @param {HTMLElement} fresh
 */
function showForms(fresh) {
  const countBefore = findAll('#draft details').length;
  get('#draft').inert = false;
  merge(get('#draft'), fresh);
  for (const field of findAll('#draft [data-path]')) resetField(field);
  const nodes = findAll('#draft details');
  if (nodes.length === countBefore + 1) nodes[countBefore].setAttribute('open', '');
  showDraftStatus();
}

/**
 * Has the board draw a draft.
 * @param {string} text
 */
async function fetchPreview(text) {
  const request = { method: 'POST', headers: proofHeader(), body: text };
  const response = await fetch(flowPath, request).catch(() => null);
  if (response?.status === 401) {
    throw new Error('This browser is no longer signed in. Your draft is still here.');
  }
  // A proxy's error page must not lock the forms, as JSON that cannot be read does.
  const html = response && response.status < 500 ? await response.text().catch(() => null) : null;
  if (!html) throw new Error('The board does not answer. Your draft is still here.');
  return new DOMParser().parseFromString(html, 'text/html');
}

async function draw() {
  isDrawingDue = false;
  const text = jsonBox.value;
  const preview = await fetchPreview(text);
  if (text !== jsonBox.value) return;
  const fresh = find('#draft', preview);
  drawn = { text, json: fresh?.dataset.json ?? '' };
  if (fresh) {
    showForms(fresh);
  } else {
    get('#draft').inert = true;
    showError(preview.body.textContent);
  }
}

/** Draws the draft once the drawing that is under way has ended. */
function drawSoon() {
  if (!isDrawingDue) drawing = drawing.then(draw).catch(showError);
  isDrawingDue = true;
}

async function loadTheSavedFlow() {
  const textBefore = jsonBox.value;
  const saved = find('#flow-editor', await fetchPage());
  if (!saved || jsonBox.value !== textBefore) return;
  editor.dataset.version = saved.dataset.version;
  jsonBox.defaultValue = get('#flow-json', saved).textContent ?? '';
  revert(jsonBox);
  setUnanswered(editor, undefined);
  showForms(get('#draft', saved));
}

/** @param {number} replacedVersion It is 0 for a new flow. */
async function save(replacedVersion) {
  await drawing;
  const draft = readDraft();
  if (!draft) {
    drawSoon();
    return;
  }
  showStatus('Saving…');
  const sentText = jsonBox.value;
  // A new flow takes no card until someone has seen that the runners are ready for it.
  const enabled = replacedVersion === 0 ? false : undefined;
  const flow = { ...draft, version: replacedVersion, enabled };
  const { data: saved } = await sendOnce(editor, `PUT /api${flowPath}`, flow);
  if (saved) editor.dataset.version = saved.version;
  markSaved(jsonBox, sentText);
  saveDraft(editor);
  await refresh();
  if (!isChanged(jsonBox)) await loadTheSavedFlow();
  showDraftStatus();
  showConfirmation(describeSave(replacedVersion, saved?.version));
}

/**
 * @param {number} replacedVersion
 * @param {number | undefined} newVersion It is not known if the first reply was lost.
 */
function describeSave(replacedVersion, newVersion) {
  if (newVersion === undefined) return 'Saved. Runs under way keep their version.';
  if (newVersion === replacedVersion) return `Nothing has changed since version ${newVersion}.`;
  return `Saved as version ${newVersion}. Runs under way keep theirs.`;
}

/** @param {unknown} problem */
async function showWhyItWasNotSaved(problem) {
  await refresh();
  if (isRefusal(problem, 'stale_version', 'invalid_document')) showDraftStatus();
  else showError(problem);
  if (!hasANewerVersion()) find('.problem')?.scrollIntoView({ block: 'center' });
}

/** @param {number} replacedVersion */
function startSaving(replacedVersion) {
  if (isSaving) return;
  if (isGone() && !confirm('Someone has removed this flow. Put it back?')) return;
  isSaving = true;
  clearConfirmation();
  saving = save(replacedVersion)
    .catch(showWhyItWasNotSaved)
    .finally(() => {
      isSaving = false;
    });
}

/**
 * A blank or unticked field gives `undefined`, which takes its key out of the draft.
 * @param {HTMLInputElement} field
 */
function valueOf({ type, value, checked }) {
  if (type === 'checkbox') return checked ? true : undefined;
  if (value === '') return undefined;
  return type === 'number' ? Number(value) : value;
}

/** @param {HTMLElement} element */
function copyIntoTheDraft(element) {
  const field = /** @type {HTMLInputElement} */ (element);
  editDraft((draft) => setValue(draft, field.dataset.path ?? '', valueOf(field)));
}

on('input', '#draft [data-path]:not([data-path$="/key"])', copyIntoTheDraft);

// Half of a key may be another node's, so a key counts only once it is whole.
on('change', '#draft [data-path$="/key"]', (element) => {
  const field = /** @type {HTMLInputElement} */ (element);
  try {
    copyIntoTheDraft(field);
    clearAlerts();
  } catch (problem) {
    field.value = field.defaultValue;
    showProblem(problem);
  }
});

on('click', '#add-node', () => {
  const key = /** @type {HTMLInputElement} */ (get('#new-node'));
  const type = /** @type {HTMLSelectElement} */ (get('#new-node-type'));
  editDraft((draft) => {
    addNode(draft, key.value.trim(), type.value);
    revert(key);
  });
});

// Otherwise Enter would save the flow.
on('keydown', '#new-node', (_, event) => {
  if (event.key !== 'Enter') return;
  event.preventDefault();
  get('#add-node').click();
});

on('click', '[data-removes-node]', ({ dataset }) => {
  editDraft((draft) => removeNode(draft, Number(dataset.removesNode)));
});

on('click', '[data-adds-edge]', ({ dataset }) => {
  editDraft((draft) => addEdge(draft, dataset.addsEdge ?? ''));
});

on('click', '[data-removes-edge]', ({ dataset }) => {
  editDraft((draft) => draft.edges.splice(Number(dataset.removesEdge), 1));
});

on('click', '#draft .graph a[href]', (link) => {
  get(link.getAttribute('href') ?? '').setAttribute('open', '');
});

on('input', '#flow-json', drawSoon);

on('click', '#discard', () => {
  if (isChanged(jsonBox) && !confirm('Drop what you have changed?')) return;
  loadTheSavedFlow().catch(showError);
});

on('click', '#overwrite', async () => {
  const theirVersion = Number(get('#versions').dataset.latest);
  // The button shows while a save that will be refused is still on its way.
  await saving;
  if (hasANewerVersion()) startSaving(theirVersion);
});

on('submit', '#flow-editor', (_, event) => {
  event.preventDefault();
  // A key that is still being typed has yet to reach the draft.
  document.activeElement?.dispatchEvent(new Event('change'));
  startSaving(Number(editor.dataset.version));
});

document.addEventListener('merged', () => {
  if (!editor || isSaving || !hasANewerVersion()) return;
  const isEditing = isChanged(jsonBox) || document.activeElement?.matches('#draft [data-path]');
  if (isEditing) showDraftStatus();
  else loadTheSavedFlow().catch(showError);
});

// A draft has come back from an earlier visit.
if (editor && isChanged(jsonBox)) {
  if (isStale(jsonBox)) {
    // It was made from an older version than this page has, so it may not replace that unasked.
    editor.dataset.version = String(Math.max(0, Number(editor.dataset.version) - 1));
  }
  drawSoon();
}
