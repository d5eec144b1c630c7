// Calls to the board, and the few helpers that every module needs.

/**
 * Cookies go to every port of a host, so an agent's dev server could be sent this one. A write
 * also needs a proof, which is kept where only this origin can read it.
 */
export const PROOF = 'relay-proof';

export function proofHeader() {
  return { 'Relay-Proof': localStorage.getItem(PROOF) ?? '' };
}

export class Refusal extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {string} request Such as `POST /api/cards`.
 * @param {unknown} [body] A string is sent as it is.
 * @param {string} [confirmation] Stands for the consequences that the person has agreed to.
 * @returns {Promise<any>} The reply's data.
 */
export async function call(request, body, confirmation = 'ask') {
  const [method, path] = request.split(' ');
  const headers = { 'Content-Type': 'application/json', 'Relay-Confirm': confirmation, ...proofHeader() };
  const reply = await fetch(path, { method, headers, body: typeof body === 'string' ? body : JSON.stringify(body) })
    .then((response) => response.json())
    .catch(() => ({ error: { code: 'unreachable', message: 'The board does not answer. What you typed is still here.' } }));
  if (reply.error?.confirmation) {
    if (confirm(`${reply.error.message}\n\nGo ahead?`)) return call(request, body, reply.error.confirmation);
    throw new Refusal({ code: reply.error.code, message: 'Nothing was changed.' });
  }
  if (reply.error) throw new Refusal(reply.error);
  return reply.data;
}

/**
 * Shows a problem under the thing that met it, or else at the foot of the window.
 * @param {unknown} problem
 * @param {Element} [place]
 */
export function complain(problem, place) {
  clearComplaints();
  const note = make('p', 'complaint', problem instanceof Error ? problem.message : String(problem));
  note.setAttribute('role', 'alert');
  note.dataset.own = '';
  (place?.isConnected ? place : document.body).append(note);
}

/**
 * @param {string} news
 * @param {Element} place
 */
export function tell(news, place) {
  complain(news, place);
  document.querySelector('.complaint')?.classList.add('good');
}

export function clearComplaints() {
  document.querySelectorAll('.complaint').forEach((note) => note.remove());
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {string} [textContent]
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, className, textContent = '') {
  return Object.assign(document.createElement(tag), { className, textContent });
}

/**
 * @param {Event} event
 * @param {string} selector
 */
export function closest(event, selector) {
  return /** @type {HTMLElement | null} */ (event.target instanceof Element ? event.target.closest(selector) : null);
}

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 */
export function all(selector, root = document) {
  return /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
}

/**
 * Listens on the document, so that it holds for markup that comes later, and before any listener
 * that bubbles.
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[Type]) => unknown} act
 */
export function on(type, selector, act) {
  document.addEventListener(type, (event) => {
    const element = closest(event, selector);
    if (element) act(element, event);
  }, true);
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
