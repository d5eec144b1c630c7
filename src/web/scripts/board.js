// Moves cards: by dragging, or with Shift and the arrow keys.

import { all, call, clearComplaints, complain, on } from './api.js';
import { hold, refresh } from './live.js';

/** @type {HTMLElement | null} */
let dragged = null;

/**
 * @param {HTMLElement} face
 * @param {HTMLElement} lane
 * @param {number} position Among the lane's other cards.
 */
async function move(face, lane, position) {
  await call(`POST /api/cards/${face.dataset.ref}/move`, { stage: lane.dataset.stage, position }).then(clearComplaints, complain);
  await refresh();
  all(`.face[data-ref="${face.dataset.ref}"]`)[0]?.focus();
}

/**
 * The lane that the pointer is in or last passed, and the first card below the pointer.
 * @param {HTMLElement} column
 * @param {number} y
 */
function target(column, y) {
  const lanes = all('.lane', column);
  const lane = lanes.findLast((lane) => (lane.previousElementSibling ?? lane).getBoundingClientRect().top <= y) ?? lanes[0];
  const others = all('.face', lane).filter((face) => face !== dragged);
  const next = others.find((face) => {
    const { top, height } = face.getBoundingClientRect();
    return y < top + height / 2;
  });
  return { lane, next, position: next ? others.indexOf(next) : others.length };
}

function clearMarks() {
  all('.drop-before, .drop-in').forEach((marked) => marked.classList.remove('drop-before', 'drop-in'));
}

on('dragstart', '.face', (face) => {
  dragged = face;
  hold(true);
});

on('dragover', '.column', (column, event) => {
  if (!dragged) return;
  event.preventDefault();
  clearMarks();
  const { lane, next } = target(column, event.clientY);
  (next ?? lane).classList.add(next ? 'drop-before' : 'drop-in');
});

on('drop', '.column', (column, event) => {
  if (!dragged) return;
  event.preventDefault();
  const { lane, position } = target(column, event.clientY);
  move(dragged, lane, position);
});

on('dragend', '.face', () => {
  dragged = null;
  clearMarks();
  hold(false);
});

/** @type {Record<string, [number, number]>} */
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

on('keydown', '.face', (face, event) => {
  if (!Object.hasOwn(STEPS, event.key) || event.altKey || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  const [across, down] = STEPS[event.key];
  const groups = all(event.shiftKey ? '.lane' : '.column:has(.face)');
  const own = groups.findIndex((group) => group.contains(face));
  const group = groups[own + across];
  if (!group) return;
  const faces = all('.face', group);
  const position = Math.max(0, all('.face', groups[own]).indexOf(face) + down);
  if (event.shiftKey) move(face, group, across ? faces.length : position);
  else faces[Math.min(position, faces.length - 1)].focus();
});
