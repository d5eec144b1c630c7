// The diff on a page: its two layouts, its marks, its gaps, and the way to any of its lines.

import { call } from './api.js';
import { listenForKeys, topOfTheWindow } from './diff-keys.js';
import {
  adopt,
  complete,
  hasThePresentLayout,
  ignoreIfShown,
  layout,
  load,
  loadBodies,
  retry,
  showContext,
  unloadBody,
} from './diff-loading.js';
import { find, findAll, get, on } from './dom.js';
import { showProblem } from './messages.js';

/** Here two sides do not fit, whatever the person has chosen. */
const NARROW = matchMedia('(max-width: 860px)');
const LINES_AROUND_A_REVEALED_ONE = 3;
const BLOCKS_COMPLETED_FOR_A_SEARCH = 200;

/**
 * The page's diff. A refresh may bring the first, or another.
 * @type {HTMLElement | null}
 */
let adopted = null;
/**
 * Saves take turns, so that the board keeps the last choice.
 * @type {Promise<unknown>}
 */
let lastSave = Promise.resolve();

/**
 * Opens a file and loads its lines as far as is needed to have one of them on the page.
 * @param {string} path
 * @param {string} side
 * @param {number} line
 * @returns {Promise<HTMLElement | null>} Its row, if the diff has that line and it can be loaded.
 */
export async function revealLine(path, side, line) {
  // A file that has become a link, or the reverse, is there twice.
  for (const file of findAll(`#files .file[data-path="${CSS.escape(path)}"]`)) {
    const row = await loadRow(file, side, line).catch(ignoreIfShown);
    if (row) {
      file.setAttribute('open', '');
      return row;
    }
  }
  return null;
}

/**
 * @param {HTMLElement} file
 * @param {string} side
 * @param {number} line
 */
async function loadRow(file, side, line) {
  await load(get('.file-body', file));
  const last = side === 'old' ? 'lastOld' : 'lastNew';
  const block = findAll('.lines', file).find((each) => Number(each.dataset[last]) >= line);
  if (!block) return null;
  await load(block);
  for (const gap of findAll('.gap[data-count]', block)) {
    const offset = line - Number(gap.dataset[side]);
    if (offset < 0 || offset >= Number(gap.dataset.count)) continue;
    const from = Math.max(0, offset - LINES_AROUND_A_REVEALED_ONE);
    await showContext(gap, from, offset + LINES_AROUND_A_REVEALED_ONE + 1);
  }
  const row = find(`[data-side="${side}"][data-line="${line}"]`, block)?.parentElement;
  return row ?? (side === 'old' ? find(`.line[data-old="${line}"]`, block) : null);
}

/** What the two buttons say that the person has chosen. */
function chosenOptions() {
  return {
    side_by_side: find('#side-by-side')?.ariaPressed === 'true',
    hide_white_space: find('#hide-white-space')?.ariaPressed === 'true',
  };
}

/** Lays the files out as was chosen, and keeps the reader's place and focus. */
async function applyTheLayout() {
  Object.assign(layout, chosenOptions());
  layout.side_by_side &&= !NARROW.matches;
  const outdated = findAll('#files .file').filter((file) => !hasThePresentLayout(file));
  const open = outdated.filter((file) => file.hasAttribute('open'));
  for (const file of outdated) {
    if (!open.includes(file)) unloadBody(file);
  }
  if (open.length === 0) return;

  const focusedLine = find('#files [data-line]:focus');
  const anchor = focusedLine ?? topOfTheWindow();
  const file = /** @type {HTMLElement} */ (anchor.closest('.file'));
  const { top } = anchor.getBoundingClientRect();
  const { side, line } = anchor.dataset;
  await loadBodies(open);
  if (!side) return;
  const row = await loadRow(file, side, Number(line));
  if (!row) return;
  scrollBy(0, row.getBoundingClientRect().top - top);
  if (focusedLine && document.activeElement === document.body) {
    (find(`[data-side="${side}"]`, row) ?? get('[data-line]', row)).focus({ preventScroll: true });
  }
}

/**
 * @param {string} request
 * @param {object} body
 */
function save(request, body) {
  const send = () => call(request, body);
  lastSave = lastSave.then(send, send);
  return lastSave;
}

/** @param {HTMLElement} button */
function switchAnOption(button) {
  if (button.id === 'side-by-side' && NARROW.matches) return;
  button.ariaPressed = String(button.ariaPressed !== 'true');
  applyTheLayout().catch(ignoreIfShown);
  save('PUT /api/me/diff-options', chosenOptions()).catch(showProblem);
}

/** @param {HTMLElement} element */
async function markViewed(element) {
  const box = /** @type {HTMLInputElement} */ (element);
  const fileBox = /** @type {HTMLElement} */ (box.closest('.file-box'));
  const file = /** @type {HTMLDetailsElement} */ (get('.file', fileBox));
  const isViewed = box.checked;
  const show = (/** @type {boolean} */ viewed) => {
    box.checked = viewed;
    file.open = !viewed;
    find(`#file-list [href="#${fileBox.id}"]`)?.parentElement?.classList.toggle('viewed', viewed);
    get('#viewed-count').textContent = String(findAll('#files [data-version]:checked').length);
  };
  const isScrolledInto = file.getBoundingClientRect().top < 0;
  show(isViewed);
  if (isScrolledInto) file.scrollIntoView();
  const mark = { path: file.dataset.path, version: isViewed ? box.dataset.version : null };
  try {
    await save(`PUT /api/cards/${get('#files').dataset.card}/viewed-files`, mark);
  } catch (problem) {
    show(!isViewed);
    showProblem(problem);
  }
}

/** @param {HTMLElement} button */
async function openAGap(button) {
  const gap = /** @type {HTMLElement} */ (button.closest('.gap'));
  const rows = await showContext(gap, Number(button.dataset.from), Number(button.dataset.to));
  if (document.activeElement !== document.body) return;
  // The same arrow takes the focus if it is still there, so that it can be pressed again.
  const buttons = rows.flatMap((row) => findAll('button, [data-line]', row));
  const next = buttons.find((other) => other.textContent === button.textContent) ?? buttons[0];
  next?.focus({ preventScroll: true });
}

function adoptTheDiff() {
  const files = find('#files');
  if (files && files !== adopted) {
    adopted = files;
    adopt(files);
    applyTheLayout().catch(ignoreIfShown);
  }
}

on('click', '#side-by-side, #hide-white-space', switchAnOption);
on('change', '#files input[data-version]', markViewed);
on('click', '#files .gap button', (button) => openAGap(button).catch(ignoreIfShown));
on('click', '#file-list a', (link) => {
  find(`${link.getAttribute('href')} .file`)?.setAttribute('open', '');
});
// A browser finds text in a plain block too, but loses its mark when the rows replace that.
on('keydown', 'body', (_, event) => {
  if (event.key !== 'f' || !(event.ctrlKey || event.metaKey)) return;
  const blocks = findAll('#files .file[open] .lines[data-lacks]');
  complete(blocks.slice(0, BLOCKS_COMPLETED_FOR_A_SEARCH)).catch(ignoreIfShown);
});
NARROW.addEventListener('change', () => applyTheLayout().catch(ignoreIfShown));
document.addEventListener('merged', () => {
  adoptTheDiff();
  retry();
});
listenForKeys();
adoptTheDiff();
