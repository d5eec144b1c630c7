// Keeps the page up to date, by fetching it again and merging it in.

import { NoReply, PATIENCE_MS, all, pause } from './api.js';
import { hasTyping, turnOffFormRestoring } from './fields.js';
import { merge } from './merge.js';

/** A page that takes the board longer than this to draw is not fetched again at once. */
const HEAVY_MS = 250;
const TICK_MS = 2000;
const TICKS_WHEN_IDLE = 15;

let isHeld = false;
let isStale = false;
/** @type {Promise<void> | null} */
let underWay = null;

export async function fetchPage() {
  const url = new URL(location.href);
  const shown = document.getElementById('diff')?.dataset.shown;
  if (shown) url.searchParams.set('shown', shown);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
  if (!response) throw new NoReply();
  // The page that asks for a sign-in would take the typing out of reach.
  if (response.status === 401 && !all('main, dialog[open]').some(hasTyping)) location.reload();
  document.getElementById('signed-out')?.toggleAttribute('hidden', response.status !== 401);
  document.getElementById('gone')?.toggleAttribute('hidden', response.status !== 404);
  if (response.status === 401) throw new Error('This browser is no longer signed in.');
  if (response.status === 404) throw new Error('What this page shows has been removed.');
  const html = response.ok ? await response.text().catch(() => null) : null;
  if (html === null) throw new NoReply();
  const page = new DOMParser().parseFromString(html, 'text/html');
  if (personOf(page) !== personOf(document)) {
    // The typing here is not theirs to see or send. It is kept for the person who wrote it.
    location.reload();
    throw new Error('Someone else has signed in on this browser.');
  }
  turnOffFormRestoring(page);
  return page;
}

/** @param {Document} page */
function personOf(page) {
  return page.getElementById('main')?.dataset.person;
}

/** @param {string} banner Its id. */
function isShown(banner) {
  return document.getElementById(banner)?.hidden === false;
}

export function isGone() {
  return isShown('gone');
}

/** Resolves once the page shows all that had happened when it was called. */
export function refresh() {
  isStale = true;
  underWay ??= catchUp().finally(() => (underWay = null));
  return underWay;
}

/** @param {boolean} held While it is, as during a drag, the page stays as it is. */
export function hold(held) {
  isHeld = held;
  if (!held) refresh();
}

async function catchUp() {
  while (isStale && !isHeld) {
    isStale = false;
    const began = performance.now();
    const page = await fetchPage().catch(() => null);
    const took = performance.now() - began;
    showConnection(page !== null || isGone() || isShown('signed-out'));
    if (page && !isHeld) {
      document.title = page.title;
      merge(document.body, page.body);
      document.dispatchEvent(new Event('merged'));
    }
    if (isStale && took > HEAVY_MS) await pause(Math.min(3 * took, TICK_MS));
  }
}

/** @param {boolean} isUp */
function showConnection(isUp) {
  document.getElementById('offline')?.toggleAttribute('hidden', isUp);
}

if (document.querySelector('[data-live]')) {
  new BroadcastChannel('relay').onmessage = ({ data }) => (data === 'offline' ? showConnection(false) : refresh());
  // Browsers on some phones have no shared workers, but nor do they keep ten tabs awake.
  const worker = new (globalThis.SharedWorker ?? Worker)('/assets/changes.js');
  Object.assign(window, { worker });
  // Something may have changed since the page was rendered.
  refresh();
  // Ages and the latest line of output change with no commit.
  let ticks = 0;
  setInterval(() => {
    if (!document.hidden && (document.querySelector('[data-running]') || ++ticks % TICKS_WHEN_IDLE === 0)) refresh();
  }, TICK_MS);
  document.addEventListener('visibilitychange', () => document.hidden || refresh());
}
