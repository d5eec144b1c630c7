// The arrow keys go from card to card on the board, and with Shift they move one.

import { findAll } from './dom.js';
import { moveCard, onArrowKey } from './drag.js';

onArrowKey('.column .tile', (tile, { across, down, movesTheCard }) => {
  // A card moves lane by lane, while the focus skips to the next column that has a card.
  const groups = findAll(movesTheCard ? '.lane' : '.column:has(.tile)');
  const ownIndex = groups.findIndex((group) => group.contains(tile));
  const target = groups[ownIndex + across];
  if (!target) return;
  const ownPosition = findAll('.tile', groups[ownIndex]).indexOf(tile);
  const position = Math.max(0, ownPosition + down);
  const tiles = findAll('.tile', target);
  if (movesTheCard) {
    moveCard(tile, target, across === 0 ? position : tiles.length);
  } else {
    tiles[Math.min(position, tiles.length - 1)].focus();
  }
});
