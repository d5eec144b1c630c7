// A person decides on what the page showed them, and their comments stay where they wrote them.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { button, followLink, seeConfirmation } from './actions.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

const ONE_MORE_FILE = `for name in a b c d; do [ -e $name ] || break; done
echo $name > $name
finish`;

const REWORDS_WHEN_TOLD = `echo a > a
if told Reword; then
  git commit -q --amend -m Other
  relay outcome succeeded
else
  finish
fi`;

const REWRITES_WHEN_TOLD = `if told Again; then
  printf 'new\\n' > a.txt
else
  printf 'first\\ntwo\\n' > a.txt
fi
finish`;

const atRest = (team, card) => team.api(`GET /api/cards/${card}?wait=60`);
const untilTold = (team) => `until [ -e ${team.env.SHARED}/go ]; do sleep 0.05; done`;
const filesOn = (page) => page.locator('.file summary code').allInnerTexts();

/** Leaves comments on RLY-1 in the browser, as the first release did. */
function storeOldComments(page, comments) {
  const store = (text) => localStorage.setItem('relay-review RLY-1', text);
  return page.evaluate(store, JSON.stringify(comments));
}

async function openTab(team, page, path) {
  const tab = await page.context().newPage();
  await tab.goto(team.url + path);
  return tab;
}

/** Approves RLY-1. The tab that does so moves on, and this one stays with the card. */
async function approveInAnotherTab(team, page) {
  const tab = await openTab(team, page, '/cards/1/review');
  await button(tab, 'Approve').click();
  await tab.waitForURL('**/inbox');
  await tab.close();
}

/** The page goes on showing what it has, as if it had missed its refreshes. */
function freeze(page) {
  return page.route(
    (url) => !url.pathname.startsWith('/api/'),
    (route) => route.abort(),
  );
}

test('a review is of the commit that was shown, and what is new starts there', async (t) => {
  const team = await Team.start(t);
  team.createWork('Rounds', ONE_MORE_FILE);
  await atRest(team, 1);
  const page = await team.signIn(browser, team.invite('Ann'));
  await page.goto(`${team.url}/cards/1/review`);
  const left = await openTab(team, page, '/cards/1/review');
  const inbox = await openTab(team, page, '/inbox');
  await button(inbox, 'Approve').waitFor();

  team.relay('reject', '1', 'More');
  await atRest(team, 1);
  await inbox.getByText('It has changed since you opened this page').waitFor();
  assert.equal(await button(inbox, 'Approve').count(), 0);
  await page.locator('#outdated + #verdict').waitFor();
  await page.getByLabel('What should change').fill('Too late');
  await button(page, 'Request changes').click();
  await page.getByRole('alert').getByText('is not the commit').waitFor();

  team.relay('reject', '1', 'More');
  await atRest(team, 1);
  await followLink(page, 'Show what is new');
  assert.deepEqual(await filesOn(page), ['b', 'c']);
  assert.deepEqual(await page.locator('#other-files li').allInnerTexts(), ['a']);
  assert.equal(await page.getByLabel('What should change').inputValue(), 'Too late');

  // The base moves, so Ship rebases. Its tests wait, so that the page is seen before it lands.
  team.sh('touch theirs; git add theirs; git commit -qm Theirs');
  team.relay('settings', 'verify_command', untilTold(team));
  await approveInAnotherTab(team, page);
  await page.locator('.card-head .pill', { hasText: 'tests' }).waitFor();
  const shipping = await team.api('GET /api/cards/1');
  assert.notEqual(shipping.git_sha, shipping.approved_sha);
  assert.equal(await page.locator('#outdated').count(), 0);

  team.write('shared/go', '');
  await left.getByText('A newer commit than this diff has landed.').waitFor();
  await page.getByText('It is done.').waitFor();
  assert.equal(await page.locator('#outdated').count(), 0);
});

test('a commit with nothing new in it is still no newer after Ship has rebased it', async (t) => {
  const team = await Team.start(t);
  team.createWork('Reworded', REWORDS_WHEN_TOLD);
  await atRest(team, 1);
  team.relay('reject', '1', 'Reword it');
  await atRest(team, 1);
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/cards/1/review`);
  team.sh('touch theirs; git add theirs; git commit -qm Theirs');
  team.relay('settings', 'verify_command', untilTold(team));
  await approveInAnotherTab(team, page);
  await page.locator('.card-head .pill', { hasText: 'tests' }).waitFor();
  assert.equal(await page.locator('#outdated').count(), 0);
  team.write('shared/go', '');
  await atRest(team, 1);
});

test('an edit of your own leaves you Approve, unless someone else has made one too', async (t) => {
  const team = await Team.start(t, { runner: false });
  for (const title of ['Alone', 'Together'])
    await team.api('POST /api/cards', { title, stage: 'Code:Review' });
  const page = await team.signIn(browser);
  const describe = async (text) => {
    await page.getByLabel('Add description').click();
    await page.locator('#edit-description textarea').fill(text);
    await page.keyboard.press('Control+Enter');
    await page.locator('#description .prose', { hasText: text }).waitFor();
  };

  await page.goto(`${team.url}/cards/2`);
  team.relay('spec', '2', 'Theirs');
  await describe('Mine');
  await page.getByText('It has changed since you opened this page').waitFor();
  assert.equal(await button(page, 'Approve').count(), 0);

  await page.goto(`${team.url}/cards/1`);
  await describe('Mine');
  await page.getByText('Add a task').click();
  await page.getByLabel('New task').fill('One more');
  await page.keyboard.press('Enter');
  await page.getByRole('checkbox', { name: 'One more' }).waitFor();
  await button(page, 'Approve').click();
  await page.locator('.card-head', { hasText: 'Code:Done' }).waitFor();
});

test('a spec and a question are decided on as they were shown', async (t) => {
  const team = await Team.start(t, { runner: false });
  await team.api('POST /api/cards', { title: 'Spec', spec: 'Keep the data', stage: 'Code:Review' });
  const page = await team.signIn(browser, team.relay('open', '1', '--field', 'link'));
  const review = await openTab(team, page, '/cards/1/review');
  const stale = await openTab(team, page, '/inbox');
  await freeze(stale);
  team.relay('spec', '1', 'Drop the data');
  await page.getByText('It has changed since you opened this page').waitFor();
  await review.getByText('The card has changed since you opened this page').waitFor();
  assert.match(await review.locator('#diff').innerText(), /Keep the data/);
  for (const tab of [review, stale]) {
    await button(tab, 'Approve').click();
    await tab.getByRole('alert').getByText('has changed since you read it').waitFor();
  }
  await followLink(review, 'Show it as it is now');
  assert.match(await review.locator('#diff').innerText(), /Drop the data/);
  await button(review, 'Approve').click();
  await seeConfirmation(review, 'Approved RLY-1');
  assert.equal(team.relay('card', '1', '--field', 'stage'), 'Code:Done');

  team.relay('create', 'Ask', '--stage', 'Code');
  const ask = (prompt) => {
    const questions = JSON.stringify([{ prompt, options: ['Yes', 'No'] }]);
    team.relay('needs-input', '2', 'This cannot be undone.', '--questions', questions);
  };
  ask('Keep the backups?');
  const missed = await openTab(team, page, '/inbox');
  await missed.getByText('This cannot be undone.').waitFor();
  await freeze(missed);
  team.relay('answer', '2', 'No');
  ask('Drop the tables?');
  await missed.getByLabel('Yes').check();
  await button(missed, 'Answer').click();
  await missed.getByRole('alert').getByText('now asks something else').waitFor();
  assert.equal(team.relay('card', '2', '--field', 'status'), 'needs_input');
});

test('comments stay with their person, card, commit and side', async (t) => {
  const team = await Team.start(t);
  team.sh('printf "one\\ntwo\\n" > a.txt; git add -A; git commit -qm Lines');
  team.relay('create', 'Edit', '--description', REWRITES_WHEN_TOLD);
  team.relay('create', 'Other', '--description', 'echo other > a.txt; finish');
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/cards/1/review`);
  const other = await openTab(team, page, '/cards/2/review');
  for (const card of ['1', '2']) team.relay('move', card, 'Next up');
  const comment = async (line, text) => {
    await button(page, `Comment on ${line}`).click();
    await page.keyboard.insertText(text);
  };
  const under = (text) => page.locator(`.line:has(code:text-is("${text}")) + .comment textarea`);

  await comment('new line 1', 'Early');
  await page.reload();
  assert.equal(await under('first').inputValue(), 'Early');

  const commit = team.relay('card', '1', '--field', 'git_sha');
  await storeOldComments(page, [{ commit, path: 'a.txt', side: 'new', line: 2, body: 'Old' }]);
  await page.reload();
  assert.equal(await under('two').inputValue(), 'Old');
  await under('two').fill('');

  await other.getByLabel('What should change').fill('Only this');
  await button(other, 'Request changes').click();
  await seeConfirmation(other, 'Requested changes to RLY-2');
  const { timeline } = await team.api('GET /api/cards/2');
  assert.equal(timeline.find(({ type }) => type === 'changes_requested').body, 'Only this');

  await atRest(team, 1);
  team.relay('reject', '1', 'Again');
  await atRest(team, 1);
  await followLink(page, 'Show what is new');
  await page.context().setOffline(true);
  await comment('old line 1', 'Why remove first?');
  await page.getByLabel('What should change').focus();
  await page.context().setOffline(false);
  await followLink(page, 'Whole change');
  assert.equal(await page.getByLabel(/a removed line/).inputValue(), 'Why remove first?');
  assert.equal(await under('one').count(), 0);

  await eventually(
    'the board has both',
    async () => (await team.api('GET /api/cards/1/draft-comments')).length === 2,
  );
  const elsewhere = await team.signIn(browser);
  await elsewhere.goto(`${team.url}/cards/1/review?since_review=1`);
  assert.equal(
    await elsewhere.locator('.line.del + .comment textarea').inputValue(),
    'Why remove first?',
  );

  team.relay('pause');
  await comment('new line 1', 'Last');
  await button(page, 'Request changes').click();
  await elsewhere.locator('.comment textarea').first().waitFor({ state: 'detached' });
  const { rejection } = await team.api('GET /api/cards/1');
  const note = rejection.note.replace(/\b[0-9a-f]{8}\b/g, 'SHA');
  assert.deepEqual(note.split('\n\n').sort(), [
    'a.txt:1 (before the change, in SHA): Why remove first?',
    'a.txt:1 (in the earlier commit SHA): Early',
    'a.txt:1: Last',
  ]);
  assert.deepEqual(await team.api('GET /api/cards/1/draft-comments'), []);
});

test('a comment that the board refuses hides no other', async (t) => {
  const team = await Team.start(t, { runner: false });
  await team.api('POST /api/cards', { title: 'Comments', stage: 'Code:Review' });
  const place = { path: 'a.txt', side: 'new', line: 1 };
  await team.api('PUT /api/cards/1/draft-comments', {
    ...place,
    git_sha: 'a'.repeat(40),
    body: 'Saved',
  });
  const page = await team.signIn(browser);
  const unsaved = [
    { ...place, commit: 'no commit', body: 'Refused' },
    { ...place, commit: 'b'.repeat(40), body: 'Later' },
  ];
  await storeOldComments(page, unsaved);
  await page.goto(`${team.url}/cards/1/review`);
  await page.getByRole('alert').getByText('is not a full commit id').waitFor();
  const shown = await page
    .locator('.comment textarea')
    .evaluateAll((boxes) => boxes.map((box) => box.value));
  assert.deepEqual(shown.sort(), ['Later', 'Refused', 'Saved']);
  const saved = await team.api('GET /api/cards/1/draft-comments');
  assert.deepEqual(
    saved.map(({ body }) => body),
    ['Saved', 'Later'],
  );
});

test('a change that cannot be shown has no Approve', async (t) => {
  const team = await Team.start(t);
  team.createWork('Lost', ONE_MORE_FILE);
  await atRest(team, 1);
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/cards/1/review`);
  await button(page, 'Approve').waitFor();

  team.sh('rm ../data/blobs/*');
  for (const path of ['/cards/1/review', '/inbox']) {
    await page.goto(team.url + path);
    await page.getByText('so it cannot be approved').waitFor();
    assert.equal(await button(page, 'Approve').count(), 0);
  }
});
