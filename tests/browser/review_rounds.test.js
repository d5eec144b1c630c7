// A person reviews the cards that wait, one after another, and a later round shows what is new.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertAccessible } from './accessibility.js';
import { button, seeConfirmation } from './actions.js';
import { Team, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

// It finds the comment's id in its guidance, and leaves the comment on the file unanswered.
const ANSWERS_ITS_REVIEWER = `if told 'Say it louder'; then
  printf '%s' "$prompt" > $SHARED/prompt
  id=$(sed -n 's/^Comment \\([0-9]*\\) on greeting.txt:2:.*/\\1/p' $SHARED/prompt)
  relay reply "$id" 'It is in **capitals** now.'
  printf 'Dear reader,\\nHELLO\\n' > greeting.txt
  finish 'Made it louder.'
else
  printf 'Dear reader,\\nhello\\n' > greeting.txt
  echo 'Be polite.' > notes.txt
  finish 'Added a greeting, and notes on it.'
fi`;

const RESOLVES_A_CONFLICT = `if told 'CHANGES REQUESTED'; then
  git rebase -X theirs main
  relay outcome succeeded --detail Rebased.
else
  echo ours > same.txt
  finish 'Wrote the file that was asked for.'
fi`;

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ' +
  'AAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const atRest = (team, card) => team.api(`GET /api/cards/${card}?wait=60`);
const textsOf = (page, selector) => page.locator(selector).allInnerTexts();

function filesOn(page) {
  return page.locator('#files .file').evaluateAll((files) => files.map((it) => it.dataset.path));
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function pressAndArrive(page, ...keys) {
  const arrived = page.waitForEvent('load');
  await press(page, ...keys);
  await arrived;
}

async function approveByKeyboard(page) {
  await page.locator('#verdict > .row [form=approve]:enabled').waitFor();
  await pressAndArrive(page, 'a', 'Enter');
}

/** Makes cards in review that have no commit, and so need no runner. */
async function createSpecs(team, titles) {
  for (const title of titles) {
    await team.api('POST /api/cards', { title, spec: 'A spec', stage: 'Code:Review' });
  }
}

test('five cards are reviewed by keyboard, and one of them twice', async (t) => {
  const team = await Team.start(t);
  for (const card of [1, 2, 3, 4, 5]) {
    const script = card === 2 ? ANSWERS_ITS_REVIEWER : `echo ${card} > ${card}.txt; finish Done.`;
    team.createWork(`Card ${card}`, script);
    assert.equal((await atRest(team, card)).status, 'in_review');
  }
  const ann = await team.signIn(browser, team.invite('Ann'));
  const visited = [];
  ann.on('load', () => visited.push(new URL(ann.url()).pathname));
  await ann.goto(`${team.url}/cards/RLY-1/review`);
  await ann.getByText('1 of 5 to review').waitFor();
  await press(ann, '?');
  await ann.getByRole('dialog', { name: 'Keys in Review' }).waitFor();
  await press(ann, 'Escape');
  await approveByKeyboard(ann);
  await seeConfirmation(ann, 'Approved RLY-1, “Card 1”.');

  await press(ann, 'n', 'ArrowDown', 'c');
  await ann.keyboard.type('Say it louder');
  await press(ann, 'Escape', 'j', 'c');
  await ann.keyboard.type('Are these needed?');
  await press(ann, 'Escape');
  await ann.getByText('Your 2 comments go with Request changes.').waitFor();
  await pressAndArrive(ann, 'r', 'Control+Enter');
  await seeConfirmation(ann, 'Requested changes to RLY-2');
  await atRest(team, 2);
  const prompt = team.sh('cat $SHARED/prompt');
  assert.match(prompt, /on greeting.txt:2: Say it louder\n.*\n```\n\+Dear reader,\n\+hello\n```\n/);
  assert.match(prompt, /\nComment 2 on notes.txt: Are these needed\?/);

  await ann.getByText('1 of 4 to review').waitFor();
  for (const card of [3, 4, 5]) {
    await approveByKeyboard(ann);
    await seeConfirmation(ann, `Approved RLY-${card}`);
  }

  assert.deepEqual(await filesOn(ann), ['greeting.txt']);
  const changedLines = ann.locator('#files .line:is(.add, .del) code');
  assert.deepEqual(await changedLines.allTextContents(), ['hello', 'HELLO']);
  assert.match(await ann.locator('#why-back').innerText(), /You requested changes/);
  assert.deepEqual(await textsOf(ann, '.thread .quote code'), ['+Dear reader,', '+hello']);
  assert.deepEqual(await textsOf(ann, '.thread p'), [
    'Say it louder',
    'It is in capitals now.',
    'Are these needed?',
    'The agent gave no reply.',
  ]);
  assert.deepEqual(await textsOf(ann, '#summary p'), [
    'Added a greeting, and notes on it.',
    'Made it louder.',
  ]);

  const bob = await team.signIn(browser, team.invite('Bob'));
  await bob.goto(`${team.url}/cards/RLY-2/review`);
  assert.deepEqual(await filesOn(bob), ['greeting.txt', 'notes.txt']);
  assert.match(await bob.locator('#why-back').innerText(), /Ann requested changes/);
  await button(bob, 'Comment on new line 2').click();
  await bob.keyboard.type('A draft');
  await assertAccessible(bob);
  await bob.keyboard.press('Escape');
  const inbox = await bob.context().newPage();
  await inbox.goto(`${team.url}/inbox`);
  await inbox.getByText('You have not sent 1 comment.').waitFor();
  assert.equal(await button(inbox, 'Approve').count(), 0);

  await pressAndArrive(ann, 'd');
  assert.deepEqual(await filesOn(ann), ['greeting.txt', 'notes.txt']);
  await approveByKeyboard(ann);
  await seeConfirmation(ann, 'Approved RLY-2');
  await ann.getByText('Nothing needs you').waitFor();
  const reviews = [1, 2, 3, 4, 5, 2, 2].map((card) => `/cards/RLY-${card}/review`);
  assert.deepEqual(visited, [...reviews, '/inbox']);
  for (const card of [1, 2, 3, 4, 5]) {
    assert.equal((await atRest(team, card)).stage, 'Done');
  }
});

test('no stray key, held key or double click approves a card', async (t) => {
  const team = await Team.start(t, { runner: false });
  await createSpecs(team, ['One', 'Two', 'Three']);
  const page = await team.signIn(browser);
  const approvals = [];
  page.on('request', (request) => {
    if (request.url().endsWith('/approve')) approvals.push(new URL(request.url()).pathname);
  });
  await page.clock.install();
  await page.goto(`${team.url}/cards/1/review`);
  await page.clock.pauseAt(Date.now() + 60_000);
  const dialog = page.getByRole('dialog', { name: 'Approve RLY-' });

  await page.keyboard.type('a bad idea\n');
  await dialog.waitFor({ state: 'hidden' });
  await page.keyboard.down('Enter');
  await press(page, 'a');
  await dialog.waitFor();
  await page.keyboard.down('Enter');
  await page.keyboard.up('Enter');
  await press(page, 'Escape');
  assert.deepEqual(approvals, []);

  // A second `down` is a repeat, as from a key that is held.
  await page.keyboard.down('a');
  await page.keyboard.down('a');
  await pressAndArrive(page, 'Enter');
  await page.getByRole('heading', { name: 'Two', exact: true }).waitFor();
  await page.keyboard.down('a');
  await page.keyboard.up('a');
  await press(page, 'a', 'Enter');
  await button(page, 'Approve').click({ force: true });
  await page.clock.runFor(1000);
  await button(page, 'Approve').dispatchEvent('click', { detail: 2 });

  await pressAndArrive(page, 'g');
  await approveByKeyboard(page);
  await page.getByRole('heading', { name: 'Two', exact: true }).waitFor();
  assert.deepEqual(approvals, ['/api/cards/RLY-1/approve', '/api/cards/RLY-3/approve']);
});

test('a card that Ship sends back says why, and keeps its first summary', async (t) => {
  const team = await Team.start(t);
  team.createWork('Conflict', RESOLVES_A_CONFLICT);
  await atRest(team, 1);
  const page = await team.signIn(browser);
  await team.api('POST /api/cards/1/attachments', { filename: 'after.png', data_base64: PIXEL });
  await page.goto(`${team.url}/cards/1/review`);
  const marked = page.waitForResponse(/viewed-files/);
  await page.getByRole('checkbox', { name: 'Viewed same.txt' }).check();
  await marked;
  team.sh('echo theirs > same.txt; git add same.txt; git commit -qm Theirs');
  team.relay('approve', '1');
  await atRest(team, 1);

  await page.setViewportSize({ width: 390, height: 800 });
  await page.goto(`${team.url}/cards/1/review`);
  // The file is as it was viewed, but it now takes the place of someone else's.
  assert.equal(await page.locator('.file[open][data-path="same.txt"]').count(), 1);
  assert.equal(await page.locator('#viewed-count').textContent(), '0');
  const why = await page.locator('#why-back').innerText();
  assert.match(why, /You approved it[^]*Relay sent the card back from Ship to Code[^]*same\.txt/);
  assert.deepEqual(await textsOf(page, '#summary p'), [
    'Wrote the file that was asked for.',
    'Rebased.',
  ]);
  assert.equal(await page.locator('#lands-on').innerText(), 'Lands on main from rly-1-conflict');
  assert.equal(await page.locator('#pictures img').evaluate((image) => image.naturalWidth), 1);
  const tops = [];
  for (const part of ['#asked', '#summary', '#pictures', '#lands-on', '#why-back', '#diff']) {
    tops.push((await page.locator(part).boundingBox()).y);
  }
  assert.deepEqual(
    tops,
    tops.toSorted((one, other) => one - other),
  );
});
