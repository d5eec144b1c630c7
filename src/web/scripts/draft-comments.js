// One person's unsent comments on one card. The board keeps them. Until it has an edit, this
// browser keeps that, so that a reload or a lost network loses nothing.

import { NoReply, call } from './api.js';

/**
 * A line or a file of a diff.
 * @typedef {object} Place
 * @property {string} git_sha
 * @property {string | null} base_sha For a line on the old side.
 * @property {string} path
 * @property {string} side
 * @property {number | null} line Null for the whole file.
 */
/**
 * With `remember`, a draft becomes a rule when it is sent.
 * @typedef {Place & {body: string, remember?: boolean}} Draft
 */

/** @param {Place} place */
export function keyOf({ git_sha, base_sha, path, side, line }) {
  return JSON.stringify([git_sha, base_sha, path, side, line]);
}

/**
 * @param {Draft} one
 * @param {Draft} other
 */
function areTheSame(one, other) {
  const haveTheSameTick = Boolean(one.remember) === Boolean(other.remember);
  return keyOf(one) === keyOf(other) && one.body === other.body && haveTheSameTick;
}

/**
 * The drafts less those that are among the others, word for word.
 * @param {Draft[]} drafts
 * @param {Draft[]} others
 */
function without(drafts, others) {
  return drafts.filter((draft) => !others.some((other) => areTheSame(draft, other)));
}

export class DraftComments {
  /** @type {Draft[]} */
  #saved = [];
  /** @type {Promise<unknown>} */
  #lastSync = Promise.resolve();
  #path;
  #storageKey;

  /**
   * @param {string} card
   * @param {string} owner The board and the person, since others may use this address and browser.
   */
  constructor(card, owner) {
    this.#path = `/api/cards/${card}/draft-comments`;
    this.#storageKey = `relay-unsaved-comments ${owner} ${card}`;
    this.#importOldComments(`relay-review ${card}`);
  }

  /** The drafts as this person last left them. */
  list() {
    /** @type {Map<string, Draft>} */
    const byPlace = new Map();
    for (const draft of [...this.#saved, ...this.#unsaved()]) byPlace.set(keyOf(draft), draft);
    return [...byPlace.values()].filter((draft) => draft.body.trim());
  }

  /** @param {Draft} draft With a blank body, it removes the draft in that place. */
  edit(draft) {
    const others = this.#unsaved().filter((other) => keyOf(other) !== keyOf(draft));
    this.#store([...others, draft]);
  }

  /**
   * Forgets the drafts that went with a rejection, which has removed them from the board.
   * @param {Draft[]} sent
   */
  forget(sent) {
    this.#saved = without(this.#saved, sent);
    this.#store(without(this.#unsaved(), sent));
  }

  /** Sends the edits, and reads what the board has. Calls take turns, so none undoes another. */
  sync() {
    const exchange = () => this.#exchange();
    this.#lastSync = this.#lastSync.then(exchange, exchange);
    return this.#lastSync;
  }

  // A draft that the board refuses stays in this browser, and holds up no other.
  async #exchange() {
    const sent = [];
    let refusal;
    for (const draft of this.#unsaved()) {
      try {
        await call(`PUT ${this.#path}`, draft);
        sent.push(draft);
      } catch (problem) {
        if (problem instanceof NoReply) throw problem;
        refusal ??= problem;
      }
    }
    this.#saved = await call(`GET ${this.#path}`);
    this.#store(without(this.#unsaved(), sent));
    if (refusal) throw refusal;
  }

  /** @returns {Draft[]} */
  #unsaved() {
    return JSON.parse(localStorage.getItem(this.#storageKey) ?? '[]');
  }

  /** @param {Draft[]} drafts */
  #store(drafts) {
    if (drafts.length > 0) localStorage.setItem(this.#storageKey, JSON.stringify(drafts));
    else localStorage.removeItem(this.#storageKey);
  }

  /**
   * Takes in the comments that Relay 0.1 kept only in the browser.
   * @param {string} oldKey
   */
  #importOldComments(oldKey) {
    const comments = JSON.parse(localStorage.getItem(oldKey) ?? '[]');
    for (const { commit, path, side, line, body } of comments) {
      if (commit) this.edit({ git_sha: commit, base_sha: null, path, side, line, body });
    }
    localStorage.removeItem(oldKey);
  }
}
