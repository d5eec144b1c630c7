// The arrow keys go from card to card on the story map, and with Shift they move one: across the
// steps, and up or down through its cell into the next release. The tray lies left of every row.

import { findAll } from './dom.js';
import { moveCard, onArrowKey } from './drag.js';

/**
 * The other lanes in one direction from a card, the nearest first.
 * @param {HTMLElement} tile
 * @param {number} across
 * @param {number} down
 */
function lanesBeyond(tile, across, down) {
  const tray = findAll('#tray .lane');
  const rows = findAll('#map tbody tr').map((row) => [...tray, ...findAll('.lane', row)]);
  /** @param {HTMLElement} lane */
  const isItsOwn = (lane) => lane.contains(tile);
  const row = rows.findIndex((lanes) => lanes.some(isItsOwn));
  if (row < 0) return [];
  const column = rows[row].findIndex(isItsOwn);
  const lanes = [];
  for (let distance = 1; ; distance++) {
    const lane = rows[row + down * distance]?.[column + across * distance];
    if (!lane || isItsOwn(lane)) return lanes;
    lanes.push(lane);
  }
}

onArrowKey('.story-map .tile', (tile, { across, down, movesTheCard }) => {
  const ownLane = /** @type {HTMLElement} */ (tile.closest('.lane'));
  const ownTiles = findAll('.tile', ownLane);
  const position = ownTiles.indexOf(tile) + down;
  if (down !== 0 && ownTiles[position]) {
    if (movesTheCard) moveCard(tile, ownLane, position);
    else ownTiles[position].focus();
    return;
  }

  for (const lane of lanesBeyond(tile, across, down)) {
    const tiles = findAll('.tile', lane);
    if (movesTheCard) {
      moveCard(tile, lane, down > 0 ? 0 : tiles.length);
      return;
    }
    if (tiles.length > 0) {
      tiles.at(down < 0 ? -1 : 0)?.focus();
      return;
    }
  }
});
