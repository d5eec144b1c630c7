// The arrow keys go from card to card on the board, and with Shift they move one.

import { all } from './api.js';
import { move, onArrow } from './drag.js';

onArrow('.column .face', (face, across, down, isAMove) => {
  const groups = all(isAMove ? '.lane' : '.column:has(.face)');
  const own = groups.findIndex((group) => group.contains(face));
  const group = groups[own + across];
  if (!group) return;
  const faces = all('.face', group);
  const position = Math.max(0, all('.face', groups[own]).indexOf(face) + down);
  if (isAMove) move(face, group, across ? faces.length : position);
  else faces[Math.min(position, faces.length - 1)].focus();
});
