// The arrow keys go from card to card on the story map, and with Shift they move one: across the
// steps, and up or down through its cell into the next release. The tray lies left of every row.

import { all } from './api.js';
import { move, onArrow } from './drag.js';

onArrow('.story-map .face', (face, across, down, isAMove) => {
  const rows = all('#map tbody tr').map((row) => [...all('#tray .lane'), ...all('.lane', row)]);
  const row = rows.findIndex((lanes) => lanes.some((lane) => lane.contains(face)));
  if (row < 0) return;
  const column = rows[row].findIndex((lane) => lane.contains(face));
  const own = all('.face', rows[row][column]);
  const position = own.indexOf(face) + down;
  if (down && own[position]) return isAMove ? move(face, rows[row][column], position) : own[position].focus();

  for (let step = 1, lane; (lane = rows[row + down * step]?.[column + across * step]) && !lane.contains(face); step++) {
    const faces = all('.face', lane);
    if (isAMove) return move(face, lane, down > 0 ? 0 : faces.length);
    if (faces.length > 0) return faces.at(down < 0 ? -1 : 0)?.focus();
  }
});
