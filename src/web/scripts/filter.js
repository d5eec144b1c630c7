// Puts each choice of the filter's menus in the address, and brings the page up to date with it.
// The page is not loaded again, so the focus stays on the menu and the arrow keys go on working.

import { on } from './dom.js';
import { refresh } from './live.js';

on('change', '#filter select', (element) => {
  const { name, value } = /** @type {HTMLSelectElement} */ (element);
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  // A list of several pages begins again at its first.
  url.searchParams.delete('after');
  history.replaceState(null, '', url);
  refresh();
});
