// Drags cards between lanes, on the board and on the story map.

import { all, call, clearComplaints, complain, on } from './api.js';
import { hold, refresh } from './live.js';

/** @type {HTMLElement | null} */
let dragged = null;

/**
 * @param {HTMLElement} face
 * @param {HTMLElement} lane
 * @param {number} position Among the lane's other cards.
 */
export async function move(face, lane, position) {
  const body = lane.dataset.verb === 'map' ? placing(face, lane, position) : { stage: lane.dataset.stage, position };
  await call(`POST /api/cards/${face.dataset.ref}/${lane.dataset.verb}`, body).then(clearComplaints, complain);
  await refresh();
  all(`.face[data-ref="${face.dataset.ref}"]`)[0]?.focus();
}

/**
 * The map may be filtered, so a place is named by its neighbour. A card keeps its step if the lane has several.
 * @param {HTMLElement} face
 * @param {HTMLElement} lane
 * @param {number} position
 */
function placing(face, lane, position) {
  const next = all('.face', lane).filter((other) => other !== face)[position];
  const step = Number(face.dataset.step);
  const kept = JSON.parse(lane.dataset.steps ?? '[]').includes(step) ? { step_id: step } : {};
  return { ...JSON.parse(lane.dataset.target ?? '{}'), ...kept, before: next && Number(next.dataset.id) };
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
  for (const marked of all('.drop-before, .drop-in, .drop-anywhere')) marked.classList.remove('drop-before', 'drop-in', 'drop-anywhere');
}

on('dragstart', '.face', (face) => {
  dragged = face;
  hold(true);
});

on('dragover', '[data-drop]', (column, event) => {
  if (!dragged) return;
  event.preventDefault();
  clearMarks();
  const { lane, next } = target(column, event.clientY);
  if ('inOrderOfArrival' in lane.dataset) lane.classList.add('drop-anywhere');
  else if (next) next.classList.add('drop-before');
  else lane.classList.add('drop-in');
});

on('drop', '[data-drop]', (column, event) => {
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

/**
 * @param {string} faces
 * @param {(face: HTMLElement, across: number, down: number, isAMove: boolean) => unknown} act
 */
export function onArrow(faces, act) {
  on('keydown', faces, (face, event) => {
    if (!Object.hasOwn(STEPS, event.key) || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    act(face, ...STEPS[event.key], event.shiftKey);
  });
}
