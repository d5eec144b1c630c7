// Edits a flow. The JSON box holds the draft, and the board draws the graph and the forms from it.

import { Refusal, all, clearComplaints, complain, on, proofHeader } from './api.js';
import { saveDraft, setUnanswered } from './drafts.js';
import { isChanged, isStale, markSaved, revert, setText } from './fields.js';
import { fetchPage, isGone, refresh } from './live.js';
import { merge } from './merge.js';
import { sendOnce } from './repeats.js';

/** @typedef {{nodes: any[], edges: any[]}} Draft */

const editor = /** @type {HTMLFormElement} */ (document.getElementById('flow-editor'));
const box = /** @type {HTMLTextAreaElement} */ (document.getElementById('flow-json'));
const path = `/flows/${encodeURIComponent(editor?.dataset.key ?? '')}`;

/** The text that the board last drew, and that as plain JSON, without comments. */
let drawn = { text: '', json: '' };
let drawing = Promise.resolve();
let isDrawingDue = false;
let isSaving = false;
let saving = Promise.resolve();

/**
 * @param {string} words
 * @param {boolean} [isTrouble]
 */
function say(words, isTrouble = false) {
  Object.assign(all('#flow-status')[0], { textContent: words, className: isTrouble ? 'grow trouble' : 'grow' });
}

/** @returns {Draft | null} What is in the box now, or null if that cannot be read. */
function readDraft() {
  try {
    return JSON.parse(box.value === drawn.text ? drawn.json : box.value);
  } catch {
    return null;
  }
}

function isOvertaken() {
  return Number(all('#versions')[0]?.dataset.latest ?? 0) > Number(editor.dataset.version);
}

/** @param {HTMLElement} fresh */
function show(fresh) {
  const before = all('#draft details').length;
  merge(all('#draft')[0], fresh);
  // A field that has been typed in no longer follows its markup by itself.
  for (const field of /** @type {HTMLInputElement[]} */ (all('#draft [data-path]'))) {
    if (field instanceof HTMLSelectElement) field.selectedIndex = Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
    else if (field !== document.activeElement) Object.assign(field, field.type === 'checkbox' ? { checked: field.defaultChecked } : { value: field.defaultValue });
  }
  if (all('#draft details').length === before + 1) all('#draft details')[before].setAttribute('open', '');
}

function showState() {
  const problems = Number(all('[data-problems]')[0].dataset.problems);
  const { latest, author } = all('#versions')[0]?.dataset ?? {};
  all('#overwrite')[0].hidden = !isOvertaken();
  if (isOvertaken()) say(`${author} saved version ${latest} while you were editing. Their change is under Versions, below.`, true);
  else if (problems > 0) say(`${problems === 1 ? '1 problem is' : `${problems} problems are`} marked above.`, true);
  else say(isChanged(box) ? 'Not saved yet.' : '');
}

async function draw() {
  isDrawingDue = false;
  const body = box.value;
  const reply = await fetch(path, { method: 'POST', headers: proofHeader(), body }).catch(() => null);
  if (reply?.status === 401) return say('This browser is no longer signed in. Your draft is still here.', true);
  // A proxy's error page must not lock the forms, as JSON that cannot be read does.
  const html = reply && reply.status < 500 ? await reply.text().catch(() => null) : null;
  if (!html) return say('The board does not answer. Your draft is still here.', true);
  const page = new DOMParser().parseFromString(html, 'text/html');
  if (body !== box.value) return;
  const fresh = page.getElementById('draft');
  drawn = { text: body, json: fresh?.dataset.json ?? '' };
  all('#draft')[0].inert = !fresh;
  if (!fresh) return say(page.body.textContent ?? '', true);
  show(fresh);
  showState();
}

function redraw() {
  if (!isDrawingDue) drawing = drawing.then(draw);
  isDrawingDue = true;
}

/** @param {(draft: Draft) => unknown} change */
function edit(change) {
  const draft = readDraft();
  if (!draft) return say('Mend the JSON first.', true);
  change(draft);
  setText(box, JSON.stringify(draft, null, 2));
}

/**
 * A key that is blank or taken is refused, since the node's edges could not follow it there.
 * @param {Draft} draft
 * @param {{key: string}} node
 * @param {string} key
 * @param {HTMLElement} field
 */
function rename({ nodes, edges }, node, key, field) {
  const others = nodes.filter((other) => other !== node).map((other) => other.key);
  if (!key || others.includes(key)) {
    Object.assign(field, { value: node.key });
    return complain(key ? `There is already a node ${key}.` : 'A node needs a key.');
  }
  clearComplaints();
  for (const edge of others.includes(node.key) ? [] : edges) {
    for (const end of ['from', 'to']) if (edge[end] === node.key) edge[end] = key;
  }
  node.key = key;
}

async function loadTheSavedFlow() {
  const before = box.value;
  const saved = (await fetchPage()).getElementById('flow-editor');
  if (!saved || box.value !== before) return;
  editor.dataset.version = saved.dataset.version;
  box.defaultValue = all('#flow-json', saved)[0].textContent ?? '';
  revert(box);
  setUnanswered(editor, undefined);
  all('#draft')[0].inert = false;
  show(all('#draft', saved)[0]);
  showState();
}

/** @param {unknown} problem */
function sayTrouble(problem) {
  say(problem instanceof Error ? problem.message : String(problem), true);
}

/** @param {string | undefined} version The one that this replaces. */
async function save(version) {
  if (isGone() && !confirm('Someone has removed this flow. Put it back?')) return;
  isSaving = true;
  try {
    await drawing;
    const draft = readDraft();
    if (!draft) return redraw();
    say('Saving…');
    const sent = box.value;
    // A new flow takes no card until someone has seen that the runners are ready for it.
    const flow = { ...draft, version: Number(version), enabled: version === '0' ? false : undefined };
    const { data: saved } = await sendOnce(editor, `PUT /api${path}`, flow);
    if (saved) editor.dataset.version = saved.version;
    markSaved(box, sent);
    saveDraft(editor);
    await refresh();
    if (!isChanged(box)) await loadTheSavedFlow();
    if (isChanged(box)) showState();
    else if (saved?.version === Number(version)) say(`Nothing has changed since version ${version}.`);
    else say(`Saved${saved ? ` as version ${saved.version}` : ''}. Runs under way keep theirs.`);
  } catch (problem) {
    await refresh();
    if (problem instanceof Refusal && ['stale_version', 'invalid_document'].includes(problem.code)) showState();
    else sayTrouble(problem);
    if (!isOvertaken()) all('.problem')[0]?.scrollIntoView({ block: 'center' });
  } finally {
    isSaving = false;
  }
}

/** @param {string | undefined} version */
function startSaving(version) {
  if (!isSaving) saving = save(version);
}

/**
 * A blank or unticked field gives `undefined`, which takes its key out of the draft.
 * @param {HTMLInputElement} field
 */
function valueOf({ type, value, checked }) {
  if (type === 'checkbox') return checked || undefined;
  if (value === '') return undefined;
  return type === 'number' ? Number(value) : value;
}

/** @param {HTMLElement} element */
function copyIntoTheDraft(element) {
  edit((draft) => {
    const field = /** @type {HTMLInputElement} */ (element);
    const steps = (field.dataset.path ?? '').split('/');
    const name = steps.pop() ?? '';
    const owner = steps.reduce((/** @type {any} */ part, step) => (part[step] ??= {}), draft);
    if (name === 'key') rename(draft, owner, field.value, field);
    else owner[name] = valueOf(field);
  });
}

// Half of a key may be another node's, so a key counts only once it is whole.
on('input', '#draft [data-path]:not([data-path$="/key"])', copyIntoTheDraft);
on('change', '#draft [data-path$="/key"]', copyIntoTheDraft);

on('click', '#add-node', () =>
  edit(({ nodes }) => {
    const [key, type] = /** @type {HTMLInputElement[]} */ (all('#new-node, #new-node-type'));
    nodes.push({ key: key.value.trim() || `node_${nodes.length + 1}`, type: type.value });
    revert(key);
  }),
);

// Otherwise Enter would save the flow.
on('keydown', '#new-node', (_, event) => {
  if (event.key !== 'Enter') return;
  event.preventDefault();
  all('#add-node')[0].click();
});

// What led to the node now leads to where its success did.
on('click', '[data-removes-node]', ({ dataset }) =>
  edit((draft) => {
    const [{ key }] = draft.nodes.splice(Number(dataset.removesNode), 1);
    if (draft.nodes.some((node) => node.key === key)) return;
    const onward = draft.edges.find((edge) => edge.from === key && edge.on === 'succeeded' && edge.to !== key)?.to;
    const kept = draft.edges.filter((edge) => edge.from !== key && (edge.to !== key || (onward && onward !== edge.from)));
    draft.edges = kept.map((edge) => (edge.to === key ? { ...edge, to: onward } : edge));
  }),
);

on('click', '[data-adds-edge]', ({ dataset: { addsEdge: from } }) =>
  edit(({ nodes, edges }) => {
    const isAlwaysTaken = from === 'start' || nodes.some((node) => node.key === from && node.type === 'fan_out');
    const on = ['succeeded', 'failed', 'partial'].find((word) => !edges.some((edge) => edge.from === from && edge.on === word)) ?? 'succeeded';
    edges.push(isAlwaysTaken ? { from, to: nodes.at(from === 'start' ? 0 : -1)?.key } : { from, on, to: on === 'succeeded' ? 'done' : 'needs_input' });
  }),
);

on('click', '[data-removes-edge]', ({ dataset }) => edit(({ edges }) => edges.splice(Number(dataset.removesEdge), 1)));
on('click', '#draft .graph a[href]', (link) => all(link.getAttribute('href') ?? '')[0].setAttribute('open', ''));
on('input', '#flow-json', redraw);
on('click', '#discard', () => (!isChanged(box) || confirm('Drop what you have changed?')) && loadTheSavedFlow().catch(sayTrouble));
on('click', '#overwrite', async () => {
  const theirs = all('#versions')[0].dataset.latest;
  // The button shows while a save that will be refused is still on its way.
  await saving;
  if (isOvertaken()) startSaving(theirs);
});
on('submit', '#flow-editor', (_, event) => {
  event.preventDefault();
  document.activeElement?.dispatchEvent(new Event('change'));
  startSaving(editor.dataset.version);
});

document.addEventListener('merged', () => {
  if (!editor || isSaving || !isOvertaken()) return;
  if (isChanged(box) || document.activeElement?.matches('#draft [data-path]')) showState();
  else loadTheSavedFlow().catch(sayTrouble);
});

// A draft has come back from an earlier visit.
if (editor && isChanged(box)) {
  // It was not made from the version that this page was drawn with, so it may not replace that unasked.
  if (isStale(box)) editor.dataset.version = String(Math.max(0, Number(editor.dataset.version) - 1));
  redraw();
}
