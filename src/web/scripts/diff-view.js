// The diff on a page.

import { find } from './dom.js';

/**
 * Opens a file and loads its lines as far as is needed to have one of them on the page.
 * @param {string} path
 * @param {string} side
 * @param {number} line
 * @returns {Promise<HTMLElement | null>} Its row, if the diff has that line.
 */
export async function revealLine(path, side, line) {
  const file = find(`.file[data-path="${CSS.escape(path)}"]`);
  const row = file && find(`[data-side="${side}"][data-line="${line}"]`, file)?.parentElement;
  if (row) file.setAttribute('open', '');
  return row ?? null;
}
