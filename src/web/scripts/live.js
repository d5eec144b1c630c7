// Keeps the page up to date, by fetching it again and merging it in.

import { NoReply, REQUEST_TIMEOUT_MS } from './api.js';
import { find, findAll, sleep } from './dom.js';
import { hasTyping, turnOffFormRestoring } from './fields.js';
import { merge } from './merge.js';

/** A page that takes the board longer than this to draw is not fetched again at once. */
const SLOW_PAGE_MS = 250;
const TICK_MS = 2000;
const TICKS_WHEN_IDLE = 15;

let isPaused = false;
let isOutOfDate = false;
/** @type {Promise<void> | null} */
let refreshing = null;

/** Fetches this page as the board would draw it now. */
export async function fetchPage() {
  const response = await requestPage();
  const isSignedOut = response.status === 401;
  const wasRemoved = response.status === 404;
  // The page that asks for a sign-in would take the typing out of reach.
  if (isSignedOut && !findAll('main, dialog[open]').some(hasTyping)) location.reload();
  showBanner('#signed-out', isSignedOut);
  showBanner('#gone', wasRemoved);
  if (isSignedOut) throw new Error('This browser is no longer signed in.');
  if (wasRemoved) throw new Error('What this page shows has been removed.');

  const page = await parsePage(response);
  if (personOf(page) !== personOf(document)) {
    // The typing here is not theirs to see or send. It is kept for the person who wrote it.
    location.reload();
    throw new Error('Someone else has signed in on this browser.');
  }
  turnOffFormRestoring(page);
  return page;
}

/** Says whether what the page shows has been removed from the board. */
export function isGone() {
  return isBannerShown('#gone');
}

/** Resolves once the page shows all that had happened when it was called. */
export function refresh() {
  isOutOfDate = true;
  refreshing ??= catchUp().finally(() => {
    refreshing = null;
  });
  return refreshing;
}

/** Has the page stay as it is, as during a drag. */
export function pauseUpdates() {
  isPaused = true;
}

export function resumeUpdates() {
  isPaused = false;
  refresh();
}

async function requestPage() {
  const url = new URL(location.href);
  const shown = find('#diff')?.dataset.shown;
  if (shown) url.searchParams.set('shown', shown);
  try {
    return await fetch(url, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  } catch {
    throw new NoReply();
  }
}

/** @param {Response} response */
async function parsePage(response) {
  if (!response.ok) throw new NoReply();
  try {
    return new DOMParser().parseFromString(await response.text(), 'text/html');
  } catch {
    throw new NoReply();
  }
}

/** @param {Document} page */
function personOf(page) {
  return find('#main', page)?.dataset.person;
}

/**
 * @param {string} selector
 * @param {boolean} isShown
 */
function showBanner(selector, isShown) {
  find(selector)?.toggleAttribute('hidden', !isShown);
}

/** @param {string} selector */
function isBannerShown(selector) {
  return find(selector)?.hidden === false;
}

async function catchUp() {
  while (isOutOfDate && !isPaused) {
    isOutOfDate = false;
    const began = performance.now();
    // Whatever goes wrong, one of the banners says so.
    const page = await fetchPage().catch(() => null);
    const took = performance.now() - began;
    showBanner('#offline', page === null && !isGone() && !isBannerShown('#signed-out'));
    if (page && !isPaused) {
      document.title = page.title;
      merge(document.body, page.body);
      document.dispatchEvent(new Event('merged'));
    }
    if (isOutOfDate && took > SLOW_PAGE_MS) await sleep(Math.min(3 * took, TICK_MS));
  }
}

function refreshAtEachChange() {
  const channel = new BroadcastChannel('relay');
  channel.onmessage = ({ data }) => {
    if (data === 'offline') showBanner('#offline', true);
    else refresh();
  };
  // Browsers on some phones have no shared workers, but nor do they keep ten tabs awake.
  const AnyWorker = globalThis.SharedWorker ?? Worker;
  // The window holds the worker, so that it is not collected.
  Object.assign(window, { worker: new AnyWorker('/assets/changes.js') });
}

/** Ages and the latest line of output change with no commit. */
function refreshAsTimePasses() {
  let idleTicks = 0;
  setInterval(() => {
    if (document.hidden) return;
    idleTicks += 1;
    if (find('[data-running]') || idleTicks >= TICKS_WHEN_IDLE) {
      idleTicks = 0;
      refresh();
    }
  }, TICK_MS);
  document.addEventListener('visibilitychange', () => {
    if (!document.hidden) refresh();
  });
}

if (find('[data-live]')) {
  refreshAtEachChange();
  refreshAsTimePasses();
  // Something may have changed since the page was drawn.
  refresh();
}
