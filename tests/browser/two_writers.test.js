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
  draws += 1;
  const hash = createHash('sha256')
    .update(`${SEED} ${draws - 1}`)
    .digest();
  return choices[hash.readUInt32BE() % choices.length];
}

function newWord() {
  words += 1;
  return `w${words}x`;
}

function wordsIn(text) {
  return text.match(/w\d+x/g) ?? [];
}

/** One person, with the actions that they can take on the card's page. */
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
    for (const word of shown) this.seen.add(word);
    return shown;
  }

  /** Unfolds a box and says whether it was folded, in one step that no update can come between. */
  unfold(field) {
    return this.box(field).evaluate((box) => {
      const folded = box.closest('details:not([open])');
      folded?.querySelector('summary').click();
      return folded !== null;
    });
  }

  async type(field) {
    await this.unfold(field);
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
    if (await this.unfold(field)) await this.type(field);
    // Each save ends in one of these, so those of the last one must go first.
    const endings = this.page.locator('.alert, #confirmation p');
    await endings.evaluateAll((elements) => elements.forEach((element) => element.remove()));
    await this.box(field).press('Control+Enter');
    await endings.waitFor();
    const inView = await this.box(field).evaluate((box) =>
      box.checkVisibility() ? box.value : '',
    );
    for (const word of wordsIn(inView)) this.seen.add(word);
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

/** Those that are listed more often are picked more often. */
const ACTIONS = [
  'type',
  'type',
  'undo',
  'undo',
  'save',
  'save',
  'save',
  'rewrite',
  'rewrite',
  'comment',
  'reload',
  'leaveAndGoBack',
  'changeNetwork',
  'changeNetwork',
];

test('whatever two people do, each saved text is on the card or in its history', async (t) => {
  const team = await Team.start(t, { runner: false });
  team.relay('create', 'Shared');
  const saves = [];
  const writers = [];
  for (const name of ['Ann', 'Ben']) {
    const writer = new Writer(name, await Network.signIn(t, team, browser, team.invite(name)));
    writer.network.onWritten = (method, body) => {
      const patch = method === 'PATCH' ? JSON.parse(body) : {};
      for (const field of FIELDS) {
        if (field in patch) saves.push({ writer, field, text: patch[field] });
      }
    };
    await writer.page.goto(`${writer.url}/cards/RLY-1`);
    writers.push(writer);
  }

  async function check(writer, newSaves) {
    const card = await team.api('GET /api/cards/1');
    const history = await team.api('GET /api/cards/1/history');
    for (const { field, text } of saves.filter(({ text }) => text.trim())) {
      const isKept =
        card[field] === text ||
        history.some((version) => version.field === field && version.text === text);
      assert.ok(isKept, `the saved ${field} “${text}” is neither on the card nor in its history`);
    }
    for (const save of newSaves) {
      const earlier = saves.slice(0, saves.indexOf(save));
      const replaced = earlier.findLast(({ field }) => field === save.field)?.text ?? '';
      const unseen = wordsIn(replaced).filter((word) => !save.writer.seen.has(word));
      assert.deepEqual(unseen, [], `${save.writer.name} replaced words unseen`);
    }
    const comments = card.timeline.flatMap(({ body }) => wordsIn(body ?? ''));
    assert.deepEqual(comments, [...new Set(comments)], 'a comment was made twice');
    const sent = [...comments, ...saves.flatMap(({ text }) => wordsIn(text))];
    for (const [field, typed] of Object.entries(writer.typed)) {
      const unsent = typed.filter((word) => !sent.includes(word));
      const shown = unsent.length > 0 ? await writer.read(field) : [];
      const lost = unsent.filter((word) => !shown.includes(word));
      assert.deepEqual(lost, [], `${writer.name} lost words from the ${field}`);
    }
    return history;
  }

  const log = [];
  let history = [];
  try {
    for (let step = 0; step < STEPS; step++) {
      const writer = pick(writers);
      const action = pick(ACTIONS);
      const field = pick([FIELDS[0], ...FIELDS]);
      const savedBefore = saves.length;
      log.push(`${writer.name}, network ${writer.network.state}: ${action} ${field}`);
      await writer[action](field);
      history = await check(writer, saves.slice(savedBefore));
    }
    assert.ok(history.length > 0, 'no text was replaced, so this showed nothing: take more steps');
  } catch (cause) {
    const failure = `RELAY_BROWSER_SEED=${SEED} failed at step ${log.length}: ${cause.message}`;
    throw new Error([failure, ...log.slice(-15)].join('\n'), { cause });
  }
  t.diagnostic(
    `seed ${SEED}: ${STEPS} steps, ${saves.length} saves, ${history.length} earlier texts`,
  );
});
