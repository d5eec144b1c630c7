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
  /** @param {{code: string, message: string, html?: string}} error */
  constructor({ code, message, html }) {
    super(message);
    this.code = code;
    /** The message as the board drew it, with buttons in place of commands. */
    this.html = html;
  }
}

/** Longer than the board holds any request. */
export const PATIENCE_MS = 40_000;

/** No reply came, so the request may or may not have been carried out. */
export class NoReply extends Refusal {
  constructor() {
    super({ code: 'unreachable', message: 'The board does not answer. What you typed is still here.' });
  }
}

/**
 * @typedef {object} CallOptions
 * @property {string} [key] A request that the board has carried out under this key is refused as `already_done`.
 * @property {string} [question] Is asked first, together with the consequences. Only a route that tells of those can take one.
 * @property {string} [confirmation] Stands for the consequences that the person has agreed to.
 */

/**
 * @param {string} request Such as `POST /api/cards`.
 * @param {unknown} [body] A string or a file is sent as it is.
 * @param {CallOptions} [options]
 * @returns {Promise<any>} The reply's data.
 */
export async function call(request, body, { key, question, confirmation = question ? 'always' : 'ask' } = {}) {
  const [method, path] = request.split(' ');
  const headers = new Headers({ 'Content-Type': body instanceof Blob ? body.type : 'application/json', 'Relay-Confirm': confirmation, ...proofHeader() });
  if (key) headers.set('Idempotency-Key', key);
  const content = typeof body === 'string' || body instanceof Blob ? body : JSON.stringify(body);
  // Giving up on a slow reply is safe only if the request can be sent again.
  const signal = key ? AbortSignal.timeout(PATIENCE_MS) : null;
  const response = await fetch(path, { method, headers, body: content, signal }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (!response || !reply) throw new NoReply();
  if (reply.error?.confirmation) {
    const isAgreed = confirm(`${reply.error.message}\n\n${question ?? 'Go ahead?'}`.trim());
    if (isAgreed) return call(request, body, { key, question, confirmation: reply.error.confirmation });
    throw new Refusal({ code: reply.error.code, message: 'Nothing was changed.' });
  }
  if (reply.error) throw new Refusal(reply.error);
  if (response.headers.has('Idempotent-Replayed')) throw new Refusal({ code: 'already_done', message: 'That has been done already.' });
  return reply.data;
}

/**
 * Shows a problem under the thing that met it, or else at the foot of the window.
 * @param {unknown} problem
 * @param {Element} [place]
 */
export function complain(problem, place) {
  clearComplaints();
  const note = make('div', 'complaint', problem instanceof Error ? problem.message : String(problem));
  const html = problem instanceof Refusal ? problem.html : undefined;
  if (html) note.replaceChildren(...new DOMParser().parseFromString(html, 'text/html').body.childNodes);
  note.setAttribute('role', 'alert');
  note.dataset.own = '';
  // The note may have forms of its own, and a form inside another is never sent.
  const form = html && place?.isConnected ? place.closest('form') : null;
  if (form) form.after(note);
  else (place?.isConnected ? place : document.body).append(note);
}

/**
 * @param {string} news
 * @param {Element} [place]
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
