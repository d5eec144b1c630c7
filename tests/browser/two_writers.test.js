// Two people write on one card at random, and nothing that they wrote is lost.
// RELAY_BROWSER_SEED chooses the steps, and RELAY_BROWSER_STEPS how many there are.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { after, test } from 'node:test';
import { Network } from './network.js';
import { Team, launch } from './support.js';

const SEED = process.env.RELAY_BROWSER_SEED ?? '1';
const STEPS = Number(process.env.RELAY_BROWSER_STEPS ?? 40);
const FIELDS = ['description', 'plan'];

const browser = await launch();
after(() => browser.close());

let draws = 0;
let words = 0;

function pick(choices) {
  return choices[createHash('sha256').update(`${SEED} ${draws++}`).digest().readUInt32BE() % choices.length];
}

function newWord() {
  return `w${++words}x`;
}

function wordsIn(text) {
  return text.match(/w\d+x/g) ?? [];
}

class Writer {
  /** The words that have been in one of this person's boxes. */
  seen = new Set();
  /** For each field, the words that they have typed and not taken out again. */
  typed = { description: [], plan: [], comment: [] };

  constructor(name, { page, network, url }) {
    Object.assign(this, { name, page, network, url });
  }

  box(field) {
    return this.page.locator(field === 'comment' ? '#comment textarea' : `#edit-${field} textarea`);
  }

  async read(field) {
    const shown = wordsIn(await this.box(field).inputValue());
    shown.forEach((word) => this.seen.add(word));
    return shown;
  }

  async type(field) {
    if (!(await this.box(field).isVisible())) await this.page.locator(`#${field} summary`).press('Enter');
    const word = newWord();
    await this.box(field).press('Control+End');
    await this.page.keyboard.insertText(` ${word}`);
    this.typed[field].push(word);
    await this.read(field);
  }

  async undo(field) {
    await this.type(field);
    await this.page.keyboard.press('Control+z');
    const shown = await this.read(field);
    this.typed[field] = this.typed[field].filter((word) => shown.includes(word));
  }

  async rewrite(field) {
    await this.type(field);
    this.typed[field] = [newWord()];
    await this.box(field).fill(this.typed[field][0]);
    await this.save(field);
  }

  async save(field) {
    if (!(await this.box(field).isVisible())) await this.type(field);
    await this.page.evaluate(() => document.querySelector('.complaint')?.remove());
    await this.box(field).press('Control+Enter');
    const isOver = ([box, isAComment]) => document.querySelector('.complaint') || (isAComment ? box.value === '' : !box.closest('details').open);
    await this.page.waitForFunction(isOver, [await this.box(field).elementHandle(), field === 'comment']);
    if (await this.box(field).isVisible()) await this.read(field);
  }

  async comment() {
    if ((await this.read('comment')).length === 0) await this.type('comment');
    await this.save('comment');
  }

  async reload() {
    await this.page.reload();
  }

  async leaveAndGoBack() {
    await this.page.goto(`${this.url}/inbox`);
    await this.page.goBack();
  }

  changeNetwork() {
    this.network.state = this.network.state === 'up' ? pick(['down', 'one-way']) : 'up';
  }
}

const DEEDS = ['type', 'type', 'undo', 'undo', 'save', 'save', 'save', 'rewrite', 'rewrite', 'comment', 'reload', 'leaveAndGoBack', 'changeNetwork', 'changeNetwork'];

test('whatever two people do, each saved text is on the card or in its history', async (t) => {
  const team = await Team.start(t, { runner: false });
  team.relay('create', 'Shared');
  const saves = [];
  const writers = [];
  for (const name of ['Ann', 'Ben']) {
    const writer = new Writer(name, await Network.signIn(t, team, browser, team.relay('user', 'add', name, '--field', 'link')));
    writer.network.onWritten = (method, body) => {
      const patch = method === 'PATCH' ? JSON.parse(body) : {};
      for (const field of FIELDS.filter((field) => field in patch)) saves.push({ writer, field, text: patch[field] });
    };
    await writer.page.goto(`${writer.url}/cards/RLY-1`);
    writers.push(writer);
  }

  async function check(writer, newSaves) {
    const card = await team.api('GET /api/cards/1');
    const history = await team.api('GET /api/cards/1/history');
    for (const { field, text } of saves.filter(({ text }) => text.trim())) {
      const isKept = card[field] === text || history.some((version) => version.field === field && version.text === text);
      assert.ok(isKept, `the saved ${field} “${text}” is neither on the card nor in its history`);
    }
    for (const save of newSaves) {
      const replaced = saves.slice(0, saves.indexOf(save)).findLast(({ field }) => field === save.field)?.text ?? '';
      assert.deepEqual(wordsIn(replaced).filter((word) => !save.writer.seen.has(word)), [], `${save.writer.name} replaced words unseen`);
    }
    const comments = card.timeline.flatMap(({ body }) => wordsIn(body ?? ''));
    assert.deepEqual(comments, [...new Set(comments)], 'a comment was made twice');
    const sent = [...comments, ...saves.flatMap(({ text }) => wordsIn(text))];
    for (const [field, typed] of Object.entries(writer.typed)) {
      const unsent = typed.filter((word) => !sent.includes(word));
      const shown = unsent.length > 0 ? await writer.read(field) : [];
      assert.deepEqual(unsent.filter((word) => !shown.includes(word)), [], `${writer.name} lost words from the ${field}`);
    }
    return history;
  }

  const log = [];
  let history = [];
  try {
    for (let step = 0; step < STEPS; step++) {
      const writer = pick(writers);
      const deed = pick(DEEDS);
      const field = pick([FIELDS[0], ...FIELDS]);
      const savedBefore = saves.length;
      log.push(`${writer.name}, network ${writer.network.state}: ${deed} ${field}`);
      await writer[deed](field);
      history = await check(writer, saves.slice(savedBefore));
    }
    assert.ok(history.length > 0, 'no text was replaced, so this showed nothing: take more steps');
  } catch (cause) {
    throw new Error(`RELAY_BROWSER_SEED=${SEED} failed at step ${log.length}: ${cause.message}\n${log.slice(-15).join('\n')}`, { cause });
  }
  t.diagnostic(`seed ${SEED}: ${STEPS} steps, ${saves.length} saves, ${history.length} earlier texts`);
});
