// Copies the text beside a Copy button.

import { get, on } from './dom.js';
import { showConfirmation, showProblem } from './messages.js';

on('click', '.copyable button', (button) => {
  const text = get('pre', button.parentElement ?? document);
  getSelection()?.selectAllChildren(text);
  // A board on plain HTTP has no `navigator.clipboard`.
  if (document.execCommand('copy')) {
    showConfirmation('Copied.');
  } else {
    showProblem('This browser would not copy the text. It is selected, for you to copy.');
  }
});
