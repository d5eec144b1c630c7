// Shows an attempt's log from its end, follows it while it runs, and reaches back on request.

import { all, call, complain, make, on, pause } from './api.js';

const PAGE_BYTES = 64 * 1024;
const PAGES_KEPT = 40;
const FOLLOW_MS = 250;
/** @type {Record<string, string>} */
const KINDS = { '→': 'tool', $: 'tool', '!': 'error', '[': 'aside' };

/** @type {WeakSet<HTMLElement>} */
const started = new WeakSet();

/**
 * @param {HTMLElement} log
 * @param {number} offset
 * @param {number} [limit]
 * @returns {Promise<{offset: number, next_offset: number, size: number, text: string}>}
 */
async function read(log, offset, limit = PAGE_BYTES) {
  return (await call(`GET ${log.dataset.log}&offset=${offset}&limit=${limit}`))[0];
}

/** @param {{offset: number, text: string}} page */
function render({ offset, text }) {
  const block = make('span', 'stretch');
  block.dataset.offset = String(offset);
  // The odd pieces are the lines that the runner marks.
  block.append(...text.split(/^((?:[→$!] |\[[A-Za-z].*\.\]$).*)/m).map((piece, index) => (index % 2 ? make('span', KINDS[piece[0]], piece) : piece)));
  return block;
}

/** @param {HTMLElement} log */
async function follow(log) {
  const earlier = make('button', 'earlier', 'Show earlier output');
  earlier.hidden = true;
  log.append(earlier);
  for (let offset = 0, size = -1, wasRunning = true; log.isConnected && (wasRunning || offset < size); ) {
    const attempt = log.closest('details');
    wasRunning = Boolean(attempt?.matches('[data-unfinished]'));
    const isAtTheEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    const head = attempt?.open && isAtTheEnd ? await read(log, offset, 0).catch(() => null) : null;
    if (head) {
      size = head.size;
      if (size - offset > PAGE_BYTES) {
        all('.stretch', log).forEach((block) => block.remove());
        offset = size - PAGE_BYTES;
      }
      const page = offset < size ? await read(log, offset).catch(() => null) : null;
      if (page) {
        log.append(render(page));
        const blocks = all('.stretch', log);
        blocks.filter((block) => page.offset - Number(block.dataset.offset) > PAGES_KEPT * PAGE_BYTES).forEach((block) => block.remove());
        earlier.hidden = all('.stretch', log)[0].dataset.offset === '0';
        log.scrollTop = log.scrollHeight;
        offset = page.next_offset;
      }
    }
    wasRunning ||= !head;
    await pause(FOLLOW_MS);
  }
}

function followOpenLogs() {
  for (const log of all('details[open] [data-log]').filter((log) => !started.has(log))) {
    started.add(log);
    follow(log);
  }
}

function openLinkedAttempt() {
  document.getElementById(location.hash.slice(1))?.closest('details')?.setAttribute('open', '');
}

on('click', '.log .earlier', async (button) => {
  const log = /** @type {HTMLElement} */ (button.parentElement);
  const end = Number(all('.stretch', log)[0].dataset.offset);
  const start = Math.max(0, end - PAGE_BYTES);
  const page = await read(log, start, end - start).catch(complain);
  if (!page || Number(all('.stretch', log)[0].dataset.offset) !== end) return;
  const fromTheEnd = log.scrollHeight - log.scrollTop;
  button.after(render(page));
  button.hidden = start === 0;
  log.scrollTop = log.scrollHeight - fromTheEnd;
});

on('toggle', 'details', followOpenLogs);
document.addEventListener('merged', followOpenLogs);
window.addEventListener('hashchange', openLinkedAttempt);
openLinkedAttempt();
followOpenLogs();
