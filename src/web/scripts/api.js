// Calls the board's API.

/**
 * Where the proof of a sign-in is kept. Cookies go to every port of a host, so an agent's dev
 * server could be sent ours. A write also needs the proof, which only this origin can read.
 */
export const PROOF_KEY = 'relay-proof';

/** Longer than the board holds any request. */
export const REQUEST_TIMEOUT_MS = 40_000;

/** A request that was not carried out. Code tells one from another by `code`. */
export class Refusal extends Error {
  /** @param {{code: string, message: string, html?: string}} error */
  constructor({ code, message, html }) {
    super(message);
    this.code = code;
    /** The message as the board drew it, with buttons in place of commands. */
    this.html = html;
  }
}

/** No reply came, so the request may or may not have been carried out. */
export class NoReply extends Error {
  constructor() {
    super('The board does not answer. What you typed is still here.');
  }
}

/**
 * Says whether a problem is a refusal with one of these codes.
 * @param {unknown} problem
 * @param {string[]} codes
 */
export function isRefusal(problem, ...codes) {
  return problem instanceof Refusal && codes.includes(problem.code);
}

export function proofHeader() {
  return { 'Relay-Proof': localStorage.getItem(PROOF_KEY) ?? '' };
}

/**
 * @typedef {object} CallOptions
 * @property {string} [key] An idempotency key. A request that the board has carried out under it
 *   is refused as `already_done`.
 * @property {string} [question] Is asked first, together with the consequences. Only a route that
 *   tells of those can take one.
 * @property {string} [confirmation] Stands for the consequences that the person has agreed to.
 */

/**
 * Makes a request. If it has consequences, the person is asked first.
 * @param {string} request Such as `POST /api/cards`.
 * @param {unknown} [body] A string or a file is sent as it is.
 * @param {CallOptions} [options]
 * @returns {Promise<any>} The reply's data.
 */
export async function call(request, body, options = {}) {
  const { response, reply } = await send(request, body, options);
  const { error } = reply;
  if (error?.confirmation) {
    const question = `${error.message}\n\n${options.question ?? 'Go ahead?'}`;
    if (!confirm(question.trim())) {
      throw new Refusal({ code: error.code, message: 'Nothing was changed.' });
    }
    return call(request, body, { ...options, confirmation: error.confirmation });
  }
  if (error) throw new Refusal(error);
  if (response.headers.has('Idempotent-Replayed')) {
    throw new Refusal({ code: 'already_done', message: 'That has been done already.' });
  }
  return reply.data;
}

/**
 * @param {string} request
 * @param {unknown} body
 * @param {CallOptions} options
 */
async function send(request, body, { key, question, confirmation }) {
  const [method, path] = request.split(' ');
  const headers = new Headers({
    'Content-Type': body instanceof Blob ? body.type : 'application/json',
    'Relay-Confirm': confirmation ?? (question ? 'always' : 'ask'),
    ...proofHeader(),
  });
  if (key) headers.set('Idempotency-Key', key);
  const content = typeof body === 'string' || body instanceof Blob ? body : JSON.stringify(body);
  // Giving up on a slow reply is safe only if the request can be sent again.
  const signal = key ? AbortSignal.timeout(REQUEST_TIMEOUT_MS) : null;
  try {
    const response = await fetch(path, { method, headers, body: content, signal });
    return { response, reply: await response.json() };
  } catch {
    throw new NoReply();
  }
}
