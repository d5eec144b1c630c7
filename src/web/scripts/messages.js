// Tells the person how a request went: a confirmation that passes, or an alert that stays.

import { Refusal } from './api.js';
import { createElement, find, findAll } from './dom.js';

const CONFIRMATION_MS = 6000;
/** Where a confirmation waits in `sessionStorage` while the next page loads. */
const NEXT_CONFIRMATION_KEY = 'relay-confirmation';

/**
 * Confirms that something was done. The text goes into a live region that the page has had from
 * the start, since a screen reader may miss one that is added along with its text.
 * @param {string} text
 */
export function showConfirmation(text) {
  const confirmation = createElement('p', '', text);
  find('#confirmation')?.replaceChildren(confirmation);
  setTimeout(() => confirmation.remove(), CONFIRMATION_MS);
}

/**
 * Goes to another page, and confirms there that something was done.
 * @param {string} url
 * @param {string} text
 */
export function openWithConfirmation(url, text) {
  sessionStorage.setItem(NEXT_CONFIRMATION_KEY, text);
  location.assign(url);
}

export function clearConfirmation() {
  find('#confirmation')?.replaceChildren();
}

/** @param {unknown} problem An error, or a text. */
export function messageOf(problem) {
  return problem instanceof Error ? problem.message : String(problem);
}

/**
 * Shows a problem at the end of the element that met it, or else at the foot of the window.
 * @param {unknown} problem
 * @param {Element | null} [place]
 */
export function showProblem(problem, place) {
  const alert = createAlert('alert', messageOf(problem));
  const html = problem instanceof Refusal ? problem.html : undefined;
  if (html) {
    const drawn = new DOMParser().parseFromString(html, 'text/html');
    alert.replaceChildren(...drawn.body.childNodes);
  }
  showAlert(alert, place);
}

/**
 * Shows something that is no problem, but that the person must not miss.
 * @param {string} text
 * @param {Element | null} [place]
 */
export function showNotice(text, place) {
  showAlert(createAlert('alert good', text), place);
}

export function clearAlerts() {
  for (const alert of findAll('.alert')) alert.remove();
}

/**
 * @param {string} className
 * @param {string} text
 */
function createAlert(className, text) {
  const alert = createElement('div', className, text);
  alert.setAttribute('role', 'alert');
  alert.dataset.own = '';
  return alert;
}

/**
 * @param {HTMLElement} alert
 * @param {Element | null} [place]
 */
function showAlert(alert, place) {
  clearAlerts();
  clearConfirmation();
  const parent = place?.isConnected ? place : document.body;
  const form = parent.closest('form');
  // A form inside another is never sent.
  if (form && find('form', alert)) form.after(alert);
  else parent.append(alert);
}

const carriedOver = sessionStorage.getItem(NEXT_CONFIRMATION_KEY);
if (carriedOver) {
  sessionStorage.removeItem(NEXT_CONFIRMATION_KEY);
  showConfirmation(carriedOver);
}
