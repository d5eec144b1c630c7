// Keeps unsent text through a reload or a look at another page.

import { all, on } from './api.js';
import { hasTyping } from './merge.js';

const BOXES = 'form[id][data-api^="POST"] textarea[name]';

/** @param {HTMLTextAreaElement} box */
function keyOf(box) {
  return `relay-draft ${box.form?.dataset.api} ${box.name}`;
}

/** @param {HTMLElement} element */
function save(element) {
  const box = /** @type {HTMLTextAreaElement} */ (element);
  sessionStorage.setItem(keyOf(box), box.value);
}

for (const box of /** @type {HTMLTextAreaElement[]} */ (all(BOXES))) box.value = sessionStorage.getItem(keyOf(box)) ?? '';
on('input', BOXES, save);
document.addEventListener('sent', () => all(BOXES).forEach(save));

// An edit cannot be put back blindly, since the field may have changed meanwhile.
window.addEventListener('beforeunload', (event) => all('form:not([data-api^="POST"])[id]').some(hasTyping) && event.preventDefault());
