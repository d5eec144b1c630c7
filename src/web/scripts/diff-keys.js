// Moves through a diff by keyboard: file by file, change by change, or line by line.

import { ignoreIfShown, load } from './diff-loading.js';
import { closestToTarget, find, findAll, get, on } from './dom.js';

/** @typedef {1 | -1} Direction */

/** @type {Record<string, () => unknown>} */
const SHORTCUTS = {
  j: () => goToFile(1),
  k: () => goToFile(-1),
  n: () => goToChange(1),
  p: () => goToChange(-1),
  v: markViewedAndGoOn,
  o: foldOrOpen,
  s: () => find('#side-by-side')?.click(),
  w: () => find('#hide-white-space')?.click(),
};

/** @type {Record<string, () => unknown>} */
const KEYS_ON_A_LINE = {
  ArrowDown: () => goToLine(1),
  ArrowUp: () => goToLine(-1),
  ArrowLeft: () => goToSide('old'),
  ArrowRight: () => goToSide('new'),
};

/**
 * A key may have to wait for rows, and the next one goes on from where it ends.
 * @type {Promise<unknown>}
 */
let lastKey = Promise.resolve();

export function listenForKeys() {
  on('keydown', 'body', (_, event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !find('#files .file')) return;
    if (closestToTarget(event, 'input:not([type=checkbox]), textarea, select, dialog')) return;
    const isOnALine = closestToTarget(event, '#files [data-line]') !== null;
    const keys = isOnALine ? { ...SHORTCUTS, ...KEYS_ON_A_LINE } : SHORTCUTS;
    if (!Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    const act = keys[event.key];
    lastKey = lastKey.then(act, act).catch(ignoreIfShown);
  });
}

/** The first line in the window, or its file's head if that is in the window too. */
export function topOfTheWindow() {
  const isReached = (/** @type {Element} */ part) => part.getBoundingClientRect().bottom > 1;
  const files = findAll('#files .file');
  const file = files.find(isReached) ?? files[files.length - 1];
  const head = get('summary', file);
  if (file.getBoundingClientRect().top >= 0) return head;
  const block = findAll('.lines', file).find(isReached);
  return (block && findAll('[data-line]', block).find(isReached)) ?? block ?? head;
}

/** What has the focus in the diff, unless the person has scrolled away from it. */
function focused() {
  const element = document.activeElement;
  if (!(element instanceof HTMLElement) || !element.closest('#files')) return null;
  const { top, bottom } = element.getBoundingClientRect();
  return bottom >= 0 && top <= innerHeight ? element : null;
}

function currentFile() {
  const box = (focused() ?? topOfTheWindow()).closest('.file-box');
  return /** @type {HTMLDetailsElement} */ (get('.file', box ?? get('#files')));
}

/** @param {Direction} direction */
function goToFile(direction) {
  const files = findAll('#files .file');
  const current = currentFile();
  const isStillAhead = !focused() && current.getBoundingClientRect().top > 1;
  const step = isStillAhead && direction === 1 ? 0 : direction;
  focusFile(files[files.indexOf(current) + step] ?? current);
}

/** @param {HTMLElement} file */
function focusFile(file) {
  get('summary', file).focus({ preventScroll: true });
  file.scrollIntoView();
}

function markViewedAndGoOn() {
  const file = currentFile();
  const box = find('input[data-version]', file.parentElement ?? file);
  if (!(box instanceof HTMLInputElement)) return;
  box.click();
  const files = findAll('#files .file');
  focusFile(box.checked ? (files[files.indexOf(file) + 1] ?? file) : file);
}

function foldOrOpen() {
  const file = currentFile();
  file.open = !file.open;
  focusFile(file);
}

/** @param {Direction} direction */
async function goToChange(direction) {
  const start = focused() ?? topOfTheWindow();
  const row = await seek(start, direction, '.line.starts-change', '.lines[data-starts-change]');
  if (!row) return;
  get('[data-line]', row).focus({ preventScroll: true });
  row.scrollIntoView({ block: 'center' });
}

/** @param {Direction} direction */
async function goToLine(direction) {
  const start = /** @type {HTMLElement} */ (document.activeElement);
  const row = await seek(start, direction, '.line', '.lines');
  if (!row) return;
  const onTheSameSide = find(`[data-side="${start.dataset.side}"]`, row);
  (onTheSameSide ?? get('[data-line]', row)).focus({ preventScroll: true });
  row.scrollIntoView({ block: 'nearest' });
}

/** @param {string} side */
function goToSide(side) {
  const row = document.activeElement?.closest('.line');
  if (row) find(`[data-side="${side}"]`, row)?.focus();
}

/**
 * Finds the nearest row of some kind in the open files, and loads what is on the way to it.
 * @param {HTMLElement} start
 * @param {Direction} direction
 * @param {string} rowSelector
 * @param {string} blockSelector The blocks that may have such a row.
 * @returns {Promise<HTMLElement | null>}
 */
async function seek(start, direction, rowSelector, blockSelector) {
  const onward =
    direction === 1 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isOnward = (/** @type {Element} */ part) => start.compareDocumentPosition(part) & onward;
  const inOrder = (/** @type {HTMLElement[]} */ all) => (direction === 1 ? all : all.reverse());
  const parts = findAll(`#files .file[open] :is(${blockSelector}, [data-unloaded])`);
  for (const part of inOrder(parts)) {
    if (!isOnward(part) && !part.contains(start)) continue;
    await load(part);
    // A body is replaced when it is loaded, and only then has blocks to look in.
    if (!part.isConnected) {
      return start.isConnected ? seek(start, direction, rowSelector, blockSelector) : null;
    }
    const rows = inOrder(findAll(rowSelector, part));
    const row = rows.find((each) => isOnward(each) && !each.contains(start));
    if (row) return row;
  }
  return null;
}
