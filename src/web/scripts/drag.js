// Moves cards between lanes, on the board and on the story map: by dragging, or with the keys.

import { call } from './api.js';
import { find, findAll, on } from './dom.js';
import { pauseUpdates, refresh, resumeUpdates } from './live.js';
import { clearAlerts, showProblem } from './messages.js';

/** @typedef {{across: number, down: number, movesTheCard: boolean}} ArrowPress */

/** @type {Record<string, {across: number, down: number}>} */
const DIRECTIONS = {
  ArrowLeft: { across: -1, down: 0 },
  ArrowRight: { across: 1, down: 0 },
  ArrowUp: { across: 0, down: -1 },
  ArrowDown: { across: 0, down: 1 },
};
/** A position past the end of any stage. */
const BOTTOM = 2 ** 31;
const DROP_CLASSES = ['drop-before', 'drop-in', 'drop-anywhere'];

/** @type {HTMLElement | null} */
let dragged = null;

/**
 * @param {HTMLElement} tile
 * @param {HTMLElement} lane
 * @param {number} position Among the lane's other cards that are shown.
 */
export async function moveCard(tile, lane, position) {
  const { ref } = tile.dataset;
  const { verb } = lane.dataset;
  const place = verb === 'map' ? placeOnTheMap : placeOnTheBoard;
  try {
    await call(`POST /api/cards/${ref}/${verb}`, place(tile, lane, position));
    clearAlerts();
  } catch (problem) {
    showProblem(problem);
  }
  await refresh();
  find(`.tile[data-ref="${ref}"]`)?.focus();
}

/**
 * Handles the arrow keys on each tile that matches. With Shift, they move its card.
 * @param {string} selector
 * @param {(tile: HTMLElement, press: ArrowPress) => void} handle
 */
export function onArrowKey(selector, handle) {
  on('keydown', selector, (tile, event) => {
    const isModified = event.altKey || event.metaKey || event.ctrlKey;
    if (isModified || !Object.hasOwn(DIRECTIONS, event.key)) return;
    event.preventDefault();
    handle(tile, { ...DIRECTIONS[event.key], movesTheCard: event.shiftKey });
  });
}

/**
 * The request's body for a move on the board, whose position also counts the cards that a filter
 * hides. The card goes just above the next one that is shown, or else to the bottom.
 * @param {HTMLElement} tile
 * @param {HTMLElement} lane
 * @param {number} position
 */
function placeOnTheBoard(tile, lane, position) {
  const { stage } = lane.dataset;
  const next = findAll('.tile', lane).filter((other) => other !== tile)[position];
  if (!next) return { stage, position: BOTTOM };
  const index = Number(next.dataset.index);
  const comesFromAbove = lane.contains(tile) && Number(tile.dataset.index) < index;
  return { stage, position: comesFromAbove ? index - 1 : index };
}

/**
 * The request's body for a move on the story map.
 * @param {HTMLElement} tile
 * @param {HTMLElement} lane
 * @param {number} position
 */
function placeOnTheMap(tile, lane, position) {
  const place = JSON.parse(lane.dataset.target ?? '{}');
  // A card keeps its step if the lane has several.
  const step = Number(tile.dataset.step);
  if (JSON.parse(lane.dataset.steps ?? '[]').includes(step)) place.step_id = step;
  // The map may be filtered, so a position is named by its neighbour.
  const next = findAll('.tile', lane).filter((other) => other !== tile)[position];
  if (next) place.before = Number(next.dataset.id);
  return place;
}

/**
 * The lane that the pointer is in or last passed, and the first card below the pointer.
 * @param {HTMLElement} column
 * @param {number} y
 */
function dropTarget(column, y) {
  const lanes = findAll('.lane', column);
  const passed = lanes.filter((lane) => {
    const heading = lane.previousElementSibling ?? lane;
    return heading.getBoundingClientRect().top <= y;
  });
  const lane = passed.at(-1) ?? lanes[0];
  const others = findAll('.tile', lane).filter((tile) => tile !== dragged);
  const next = others.find((tile) => {
    const { top, height } = tile.getBoundingClientRect();
    return y < top + height / 2;
  });
  return { lane, next, position: next ? others.indexOf(next) : others.length };
}

function clearDropHighlight() {
  for (const name of DROP_CLASSES) find(`.${name}`)?.classList.remove(name);
}

on('dragstart', '.tile', (tile) => {
  dragged = tile;
  pauseUpdates();
});

on('dragover', '[data-drop]', (column, event) => {
  if (!dragged) return;
  event.preventDefault();
  clearDropHighlight();
  const { lane, next } = dropTarget(column, event.clientY);
  if ('inOrderOfArrival' in lane.dataset) {
    lane.classList.add('drop-anywhere');
  } else if (next) {
    next.classList.add('drop-before');
  } else {
    lane.classList.add('drop-in');
  }
});

on('drop', '[data-drop]', (column, event) => {
  if (!dragged) return;
  event.preventDefault();
  const { lane, position } = dropTarget(column, event.clientY);
  moveCard(dragged, lane, position);
});

on('dragend', '.tile', () => {
  dragged = null;
  clearDropHighlight();
  resumeUpdates();
});
