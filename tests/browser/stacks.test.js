// A card is restacked while a person reads it, and a landing is reverted from its card.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertAccessible } from './accessibility.js';
import { button, followLink, seeConfirmation } from './actions.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

test('a stack of two', async (t) => {
  const team = await Team.start(t);
  const page = await team.signIn(browser);
  const inbox = await page.context().newPage();
  const card = (id) => team.api(`GET /api/cards/${id}`);
  const atRest = (id) => team.api(`GET /api/cards/${id}?wait=60`);
  const chain = () => page.locator('#stack .pill').allInnerTexts();
  const comment = page.getByRole('textbox', { name: 'Your comment on line 1' });

  team.createWork('Lower', 'echo one > one.txt; finish Done.');
  await team.api('POST /api/cards', {
    title: 'Upper',
    description: 'cp one.txt two.txt; finish Done.',
    stage: 'Next up',
    on: 'RLY-1',
  });
  assert.equal((await atRest(2)).status, 'in_review');

  await t.test('Review shows the chain, and a diff against the parent', async () => {
    await inbox.goto(`${team.url}/inbox`);
    await page.goto(`${team.url}/cards/2/review`);
    await page.getByText('This diff is against its parent, RLY-1').waitFor();
    assert.equal(await page.locator('#files .file').count(), 1);
    assert.deepEqual(await chain(), ['in review', 'in review']);
  });

  await t.test('a restack takes neither what was written nor Approve', async () => {
    await button(page, 'Comment on new line 1').click();
    await comment.fill('Why a copy?');
    await page.getByLabel('What should change').fill('Half a thought');
    team.sh('echo other > other.md; git add other.md; git commit -qm Other');
    team.relay('approve', '1');
    await page.getByText('It has been rebased since you opened this page').waitFor();
    assert.deepEqual(await chain(), ['landed', 'in review']);
    assert.equal(await comment.inputValue(), 'Why a copy?');
    assert.equal(await page.getByLabel('What should change').inputValue(), 'Half a thought');
    await assertAccessible(page);

    const row = inbox.locator('#waiting-2');
    await row.getByText((await card(2)).git_sha.slice(0, 8)).waitFor();
    assert.equal(await row.getByText('It has changed since').isVisible(), false);
    await inbox.goto(`${team.url}/cards/2/review`);
    assert.equal(await inbox.locator('.comment textarea').inputValue(), 'Why a copy?');
    await followLink(inbox, 'Log of its latest restack');
    await inbox.locator('#restack-log').getByText('sh test.sh').waitFor();

    await button(page.locator('#verdict > .row'), 'Approve').click();
    await seeConfirmation(page, 'Approved RLY-2');
    assert.equal((await atRest(2)).done, true);
  });

  await t.test('Revert asks why, and the two cards link to each other', async () => {
    await page.goto(`${team.url}/cards/2`);
    await page.getByText('Revert', { exact: true }).click();
    await page.getByLabel('Why revert it').fill('It broke the build.');
    await button(page, 'Revert RLY-2').click();
    await eventually('the revert has landed', async () => (await card(2)).stage === 'Backlog');
    await page.locator('#facts').getByRole('link', { name: 'RLY-3' }).click();
    await page.getByRole('heading', { name: 'Revert RLY-2 Upper' }).waitFor();
    await page.locator('#facts').getByRole('link', { name: 'RLY-2' }).waitFor();
  });
});
