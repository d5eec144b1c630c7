// Shows an attempt's log from its end, follows it while it runs, and reaches back on request.

import { call } from './api.js';
import { createElement, findAll, get, on, sleep } from './dom.js';
import { showProblem } from './messages.js';

/** @typedef {{offset: number, next_offset: number, size: number, text: string}} LogPage */

const PAGE_BYTES = 64 * 1024;
const PAGES_KEPT = 40;
const FOLLOW_MS = 250;
/** A log that is scrolled to within this of its end is followed. */
const NEAR_THE_END_PX = 40;

/** A line that the runner has marked: a tool's call, a command, an error or an aside. */
const MARKED_LINE = /^((?:[→$!] |\[[A-Za-z].*\.\]$).*)/m;
/** @type {Record<string, string>} */
const CLASS_BY_MARK = { '→': 'tool', $: 'tool', '!': 'error', '[': 'aside' };

/** @type {WeakSet<HTMLElement>} */
const followed = new WeakSet();

/**
 * @param {HTMLElement} log
 * @param {number} offset
 * @param {number} limit
 * @returns {Promise<LogPage>}
 */
async function readPage(log, offset, limit) {
  const [page] = await call(`GET ${log.dataset.log}&offset=${offset}&limit=${limit}`);
  return page;
}

/** @param {LogPage} page */
function renderPage({ offset, text }) {
  const element = createElement('span', 'log-page');
  element.dataset.offset = String(offset);
  for (const [index, piece] of text.split(MARKED_LINE).entries()) {
    const isMarked = index % 2 === 1;
    element.append(isMarked ? createElement('span', CLASS_BY_MARK[piece[0]], piece) : piece);
  }
  return element;
}

/**
 * Where the first page that is shown begins.
 * @param {HTMLElement} log
 */
function firstOffset(log) {
  return Number(get('.log-page', log).dataset.offset);
}

/**
 * @param {HTMLElement} log
 * @param {number} offset
 */
function removePagesBefore(log, offset) {
  for (const page of findAll('.log-page', log)) {
    if (Number(page.dataset.offset) < offset) page.remove();
  }
}

/**
 * Shows what has been written past `offset`, or only the last page of it.
 * @param {HTMLElement} log
 * @param {number} offset
 * @returns {Promise<{offset: number, size: number}>} How much is shown, and how much there is.
 */
async function showNewOutput(log, offset) {
  const { size } = await readPage(log, offset, 0);
  if (offset >= size) return { offset, size };
  const start = Math.max(offset, size - PAGE_BYTES);
  const page = await readPage(log, start, PAGE_BYTES);
  const leavesAGap = start > offset;
  removePagesBefore(log, leavesAGap ? start : page.offset - PAGES_KEPT * PAGE_BYTES);
  log.append(renderPage(page));
  get('.earlier', log).hidden = firstOffset(log) === 0;
  log.scrollTop = log.scrollHeight;
  return { offset: page.next_offset, size };
}

/** @param {HTMLElement} log */
async function follow(log) {
  const earlier = createElement('button', 'earlier', 'Show earlier output');
  earlier.hidden = true;
  log.append(earlier);
  let offset = 0;
  while (log.isConnected) {
    const attempt = log.closest('details');
    // This is read first, so that the last look at the log comes after the attempt's end.
    const hasFinished = !attempt?.matches('[data-unfinished]');
    const isAtTheEnd = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_THE_END_PX;
    if (attempt?.open && isAtTheEnd) {
      // The page says when the board is away, and the next round tries again.
      const shown = await showNewOutput(log, offset).catch(() => null);
      if (shown) offset = shown.offset;
      if (shown && hasFinished && offset >= shown.size) return;
    }
    await sleep(FOLLOW_MS);
  }
}

/** @param {HTMLElement} button */
async function showEarlierOutput(button) {
  const log = /** @type {HTMLElement} */ (button.parentElement);
  const end = firstOffset(log);
  const start = Math.max(0, end - PAGE_BYTES);
  const page = await readPage(log, start, end - start);
  // Another press, or new output, has changed what is shown.
  if (firstOffset(log) !== end) return;
  const fromTheEnd = log.scrollHeight - log.scrollTop;
  button.after(renderPage(page));
  button.hidden = start === 0;
  log.scrollTop = log.scrollHeight - fromTheEnd;
}

function followOpenLogs() {
  for (const log of findAll('details[open] [data-log]')) {
    if (followed.has(log)) continue;
    followed.add(log);
    follow(log);
  }
}

/** Unfolds whatever the address points at. */
function openLinkedDetails() {
  const linked = document.getElementById(location.hash.slice(1));
  linked?.closest('details')?.setAttribute('open', '');
}

on('click', '.log .earlier', (button) => showEarlierOutput(button).catch(showProblem));
on('toggle', 'details', followOpenLogs);
document.addEventListener('merged', followOpenLogs);
window.addEventListener('hashchange', openLinkedDetails);
openLinkedDetails();
followOpenLogs();
