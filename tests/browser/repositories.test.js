// A board with several repositories: its filter, writing a card, and the place in Settings.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertAccessible } from './accessibility.js';
import { button, followLink, seeConfirmation } from './actions.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

test('a board with several repositories', async (t) => {
  const team = await Team.start(t, { runner: false });
  await team.api('POST /api/repos', { name: 'api', remote: 'git@git.example:acme/api' });
  const page = await team.signIn(browser);
  const filter = page.getByRole('group', { name: 'Filter' });
  const tile = (id) => page.locator(`.tile[data-ref="RLY-${id}"]`);
  const dialog = page.getByRole('dialog', { name: 'New card' });
  const create = (repo, fields) => team.api('POST /api/cards', { title: 'Card', repo, ...fields });

  async function seeBacklog(expected) {
    await eventually(`Backlog holds ${expected}`, async () => {
      const { cards } = await team.api('GET /api/board');
      const ids = cards.filter((card) => card.stage === 'Backlog').map((card) => card.id);
      return ids.join(' ') === expected;
    });
  }

  await t.test('Settings adds one, and then has its commands', async () => {
    await page.goto(`${team.url}/settings`);
    await page.getByText('Add a repository').click();
    await page.getByLabel('Remote', { exact: true }).fill('git@git.example:acme/web.git');
    await button(page.locator('#add-repository'), 'Add').click();
    await page.getByLabel('Edit web').click();
    const form = page.getByRole('form', { name: 'web' });
    await form.getByLabel('Test command').fill('npm test');
    await button(form, 'Save').click();
    await page.locator('#repo-2 .facts').getByText('npm test').waitFor();
    assert.equal(await page.locator('#work').getByLabel('Test command').count(), 0);
  });

  await t.test('the filter is in the address, and lasts through updates and pages', async () => {
    for (const repo of ['api', 'web', 'api', 'web']) await create(repo);
    await page.goto(team.url);
    await filter.getByLabel('Repository').selectOption('web');
    await filter.getByText('The filter hides 2 open cards.').waitFor();
    await create('api', { stage: 'Code:Review' });
    await filter.getByText('1 hidden card needs you').waitFor();
    assert.equal(await page.locator('.tile').count(), 2);

    await followLink(page, 'Inbox 1');
    await page.getByText('The filter hides all that needs you').waitFor();
    await page.getByLabel('Search cards').press('Enter');
    await page.waitForURL('**/search?q=&repo=web');
    await followLink(page, 'Insights');
    await followLink(page, /^Board$/);
    assert.equal(page.url(), `${team.url}/?repo=web`);
  });

  await t.test('a card is moved among those that are hidden too', async () => {
    await tile(4).dragTo(tile(2), { targetPosition: { x: 20, y: 4 } });
    await seeBacklog('1 4 2 3');
    await page.locator('.tile[data-ref="RLY-4"][data-index="1"]').press('Shift+ArrowDown');
    await seeBacklog('1 2 3 4');
  });

  await t.test("a new card goes to the filter's repository, or to the last used", async () => {
    await button(page, 'New card').click();
    await dialog.getByLabel('Title').fill('Hotfix');
    await dialog.getByText('Base and parent').click();
    await dialog.getByLabel('Base').fill('release/2.2');
    await assertAccessible(page);
    await button(dialog, 'Create').click();
    await tile(6).getByText('web → release/2.2').waitFor();
    await assertAccessible(page);

    await followLink(page, 'Clear the filter');
    await tile(1).waitFor();
    await button(page, 'New card').click();
    assert.equal(await dialog.getByLabel('Repository').inputValue(), 'web');
  });

  await t.test('its page changes the repository and the base', async () => {
    await page.goto(`${team.url}/cards/6`);
    await page.getByText('Change repository, base or parent').click();
    const form = page.locator('#destination');
    await form.getByLabel('Repository').selectOption('api');
    await form.getByLabel('Base').fill('v2');
    await button(form, 'Save').click();
    await seeConfirmation(page, 'Saved.');
    await page.locator('.card-head').getByText('api → v2').waitFor();
  });
});
