// Fetches the parts of a diff that its page came without, as they near the window.
//
// A file's body is `data-unloaded`, or has blocks. A block `data-lacks` its `rows`, and has plain
// text in their place, or its `colours`, or nothing.

import { REQUEST_TIMEOUT_MS } from './api.js';
import { createElement, find, findAll, get, sleep } from './dom.js';

/** @typedef {{side_by_side: boolean, hide_white_space: boolean}} DiffOptions */

const BLOCKS_IN_A_REQUEST = 4;
const REQUESTS_AT_ONCE = 2;
const PAUSE_BEFORE_ASKING_FOR_COLOURS_MS = 50;
const INCOMPLETE = '.file-body[data-unloaded], .lines[data-lacks]';

/**
 * How bodies are to be laid out from now on.
 * @type {DiffOptions}
 */
export const layout = { side_by_side: false, hide_white_space: false };

/** @type {Set<HTMLElement>} */
const nearTheWindow = new Set();
/** @type {WeakMap<Element, Promise<void>>} */
const requests = new WeakMap();
let requestsUnderWay = 0;

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) nearTheWindow.add(/** @type {HTMLElement} */ (target));
      else nearTheWindow.delete(/** @type {HTMLElement} */ (target));
    }
    loadWhatIsNear();
  },
  { rootMargin: '1500px 0px' },
);

/**
 * Takes on what the board has drawn: keeps room for the rows that it lacks, and waits for each part
 * to near the window.
 * @param {HTMLElement} root
 */
export function adopt(root) {
  // The page's policy allows no `style` attribute.
  for (const part of findAll('[data-rows]', root)) {
    part.style.setProperty('--rows', part.dataset.rows ?? '');
  }
  for (const part of findAll(INCOMPLETE, root)) observer.observe(part);
  for (const blocks of findAll('.blocks', root)) addTabStop(blocks);
}

/**
 * Fetches these files' bodies in the present layout, in place of those that they have.
 * @param {HTMLElement[]} files
 */
export async function loadBodies(files) {
  const options = { ...layout };
  const indexes = files.map((file) => file.dataset.file).join('-');
  const bodies = await fetchPart(files[0], 'bodies', { ...options, files: indexes });
  if (JSON.stringify(options) !== JSON.stringify(layout)) return loadBodies(files);
  for (const [index, file] of files.entries()) replaceBody(file, bodies[index]);
}

/**
 * Empties a file's body, so that it is fetched again when it is next seen.
 * @param {HTMLElement} file
 */
export function unloadBody(file) {
  const body = createElement('div', 'file-body');
  body.dataset.unloaded = '';
  replaceBody(file, body);
}

/**
 * Makes sure that a body has its blocks, or that a block has its rows.
 * @param {HTMLElement} part
 */
export async function load(part) {
  if (part.matches('[data-unloaded], [data-lacks=rows]')) await request(part);
}

/**
 * Gives blocks their rows and colours, one after another.
 * @param {HTMLElement[]} blocks
 */
export async function complete(blocks) {
  for (const block of blocks) {
    while (block.isConnected && block.dataset.lacks) await request(block);
  }
}

/**
 * Shows some of a gap's lines, which are counted from its first. Returns what has replaced it.
 * @param {HTMLElement} gap
 * @param {number} from
 * @param {number} to
 */
export async function showContext(gap, from, to) {
  const { old, new: first, count } = gap.dataset;
  const file = fileOf(gap);
  const query = { ...layoutOf(gap), file: file.dataset.file, old, new: first, count, from, to };
  const rows = await fetchPart(file, 'context', query);
  gap.replaceWith(...rows);
  announce(file);
  return rows;
}

/**
 * Says whether a file's body is in the present layout.
 * @param {HTMLElement} file
 */
export function hasThePresentLayout(file) {
  const blocks = find('.blocks', file);
  return !blocks || JSON.stringify(layoutOf(blocks)) === JSON.stringify(layout);
}

/** Tries again wherever a request has failed. */
export function retry() {
  for (const note of findAll('.file [data-problem]')) note.remove();
  loadWhatIsNear();
}

/**
 * Deals with a request that has failed, which its file already shows.
 * @param {unknown} problem
 */
export function ignoreIfShown(problem) {
  if (!(problem instanceof NotLoaded)) throw problem;
}

class NotLoaded extends Error {}

function loadWhatIsNear() {
  for (const part of nearTheWindow) {
    if (!part.isConnected || !part.matches(INCOMPLETE)) {
      nearTheWindow.delete(part);
      observer.unobserve(part);
    } else if (requestsUnderWay < REQUESTS_AT_ONCE && !requests.has(part) && mayLoad(part)) {
      request(part).catch(ignoreIfShown);
    }
  }
}

/** @param {HTMLElement} part */
function mayLoad(part) {
  const file = fileOf(part);
  return file.hasAttribute('open') && !find(':scope > [data-problem]', file);
}

/**
 * Fetches what a body or a block lacks, unless that is under way.
 * @param {HTMLElement} part
 */
function request(part) {
  const underWay = requests.get(part);
  if (underWay) return underWay;
  const isABlock = part.matches('.lines');
  const parts = isABlock ? groupOf(part) : [part];
  requestsUnderWay += 1;
  const done = (isABlock ? loadBlocks(parts) : loadBodies([fileOf(part)])).finally(() => {
    requestsUnderWay -= 1;
    for (const each of parts) requests.delete(each);
    loadWhatIsNear();
  });
  for (const each of parts) requests.set(each, done);
  return done;
}

/**
 * The blocks that are fetched together with one.
 * @param {HTMLElement} block
 */
function groupOf(block) {
  const index = Number(block.dataset.block);
  const first = index - (index % BLOCKS_IN_A_REQUEST);
  const all = /** @type {HTMLElement[]} */ ([...(block.parentElement?.children ?? [])]);
  return all.slice(first, first + BLOCKS_IN_A_REQUEST);
}

/** @param {HTMLElement[]} blocks */
async function loadBlocks(blocks) {
  const file = fileOf(blocks[0]);
  const from = Number(blocks[0].dataset.block);
  const query = { ...layoutOf(blocks[0]), file: file.dataset.file, from, to: from + blocks.length };
  const hadRows = blocks.every((block) => block.dataset.lacks !== 'rows');
  const drawn = await fetchPart(file, 'blocks', query);
  for (const [index, block] of blocks.entries()) {
    // Laying out more than one block at once would make a scroll miss a frame.
    if (index > 0) await new Promise(requestAnimationFrame);
    fill(block, drawn[index]);
  }
  if (!hadRows) announce(file);
  else if (drawn[0].dataset.lacks) await sleep(PAUSE_BEFORE_ASKING_FOR_COLOURS_MS);
}

/**
 * Gives a block what it lacks. Rows that it has stay, with the focus and the comments among them.
 * @param {HTMLElement} block
 * @param {HTMLElement} drawn
 */
function fill(block, drawn) {
  if (block.dataset.lacks === 'rows') {
    block.replaceChildren(...drawn.children);
    block.dataset.lacks = 'colours';
  } else if (block.dataset.lacks && !drawn.dataset.lacks) {
    const rows = new Map(findAll('.line', block).map((row) => [keyOf(row), row]));
    for (const row of findAll('.line:has(code > *)', drawn)) {
      const old = rows.get(keyOf(row));
      const cells = old ? findAll('code', old) : [];
      for (const [index, code] of findAll('code', row).entries()) {
        cells[index]?.replaceChildren(...code.childNodes);
      }
    }
  }
  if (!drawn.dataset.lacks) delete block.dataset.lacks;
}

/** @param {HTMLElement} row */
function keyOf(row) {
  const { side, line } = get('[data-line]', row).dataset;
  return `${side} ${line}`;
}

/**
 * @param {HTMLElement} file
 * @param {HTMLElement} body
 */
function replaceBody(file, body) {
  const old = get('.file-body', file);
  for (const part of [old, ...findAll(INCOMPLETE, old)]) observer.unobserve(part);
  old.replaceWith(body);
  adopt(file);
  announce(file);
}

/**
 * Has Tab stop once among a file's lines. The arrows go from line to line.
 * @param {HTMLElement} root
 */
function addTabStop(root) {
  if (!find('[data-line][tabindex="0"]', root)) {
    find('[data-line]', root)?.setAttribute('tabindex', '0');
  }
}

/** @param {HTMLElement} file */
function announce(file) {
  addTabStop(file);
  file.dispatchEvent(new Event('diff-lines', { bubbles: true }));
}

/** @param {HTMLElement} part */
function fileOf(part) {
  return /** @type {HTMLElement} */ (part.closest('.file'));
}

/**
 * The layout that a block or a gap was drawn in.
 * @param {HTMLElement} part
 * @returns {DiffOptions}
 */
function layoutOf(part) {
  return {
    side_by_side: part.closest('[data-side-by-side]') !== null,
    hide_white_space: part.closest('[data-hide-white-space]') !== null,
  };
}

/**
 * Fetches elements. If that fails, the file says so.
 * @param {HTMLElement} file
 * @param {string} name
 * @param {object} query
 */
async function fetchPart(file, name, query) {
  const { card, base, commit, readOnly } = /** @type {HTMLElement} */ (file.closest('#files'))
    .dataset;
  const all = Object.entries({ base, commit, read_only: readOnly !== undefined, ...query });
  const url = `/cards/${card}/diff/${name}?${new URLSearchParams(all.map(asText))}`;
  const template = document.createElement('template');
  let response;
  try {
    response = await fetch(url, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    template.innerHTML = await response.text();
  } catch {
    throw showFailure(file, 'The board does not answer.');
  }
  if (!response.ok) {
    const reason = find('main p', template.content)?.textContent;
    throw showFailure(file, reason ?? `The board answered ${response.status}.`);
  }
  return /** @type {HTMLElement[]} */ ([...template.content.children]);
}

/** @param {[string, unknown]} entry */
function asText([name, value]) {
  return [name, String(value)];
}

/**
 * @param {HTMLElement} file
 * @param {string} reason
 */
function showFailure(file, reason) {
  const note = createElement('p', 'file-note bad', `Some of this file is not loaded. ${reason} `);
  note.dataset.problem = '';
  note.role = 'alert';
  const again = createElement('button', '', 'Try again');
  again.onclick = retry;
  note.append(again);
  find(':scope > [data-problem]', file)?.remove();
  get('.file-body', file).before(note);
  return new NotLoaded(reason);
}
