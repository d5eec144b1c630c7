// The story map, and the settings that bring work in and hold it back.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { Team, eventually, launch, serveHttp } from './support.js';

const browser = await launch();
after(() => browser.close());

test('cards are mapped and moved between releases, and a second tab follows', async (t) => {
  const team = await Team.start(t, { runner: false });
  for (const title of ['Search by name', 'Pay by card', '<b>Coupons</b>'])
    team.relay('create', title);
  const page = await team.signIn(browser);
  await page.getByRole('link', { name: 'Story map' }).click();
  const other = await page.context().newPage();
  await other.goto(page.url());
  await page.bringToFront();

  const parts = [
    ['New activity', 'Buy'],
    ['New step of Buy', 'Find'],
    ['New step of Buy', 'Pay'],
    ['New release', 'First'],
    ['New release', 'Second'],
  ];
  for (const [field, name] of parts) {
    await page.getByLabel(field).fill(name);
    await page.keyboard.press('Enter');
    await page.locator('#map th', { hasText: name }).waitFor();
  }
  const card = (number, tab = page) => tab.locator(`.tile[data-ref="RLY-${number}"]`);
  const cell = (release, step, tab = page) =>
    tab.locator('#map tbody tr', { hasText: release }).locator('td').nth(step);
  async function shows(release, step, expected) {
    for (const tab of [page, other]) {
      await cell(release, step, tab).waitFor();
      const tiles = cell(release, step, tab).locator('.tile');
      await eventually(`${release} ${step} has ${expected}`, async () => {
        const ids = await tiles.evaluateAll((tiles) => tiles.map((tile) => tile.dataset.id));
        return ids.join() === expected;
      });
    }
  }

  await card(1).dragTo(cell('First', 0));
  await shows('First', 0, '1');
  await card(2).dragTo(cell('First', 0), { targetPosition: { x: 20, y: 6 } });
  await shows('First', 0, '2,1');
  await card(2).dragTo(cell('Second', 1));
  await shows('Second', 1, '2');

  await card(3).focus();
  const moves = [
    ['Right', 'First', 0, '1,3'],
    ['Down', 'Second', 0, '3'],
    ['Right', 'Second', 1, '2,3'],
    ['Up', 'Second', 1, '3,2'],
  ];
  for (const [key, release, step, refs] of moves) {
    await page.locator('.tile[data-id="3"]:focus').waitFor();
    await page.keyboard.press(`Shift+Arrow${key}`);
    await shows(release, step, refs);
  }
  await card(1).dragTo(page.locator('#tray'));
  await other.locator('#tray').getByText('Search by name').waitFor();

  await page.getByRole('button', { name: 'Hide steps' }).click();
  await other.getByText('All steps').waitFor();
  await card(2).dragTo(cell('First', 0));
  await shows('First', 0, '2');
  team.relay('move', '2', 'Done');
  await shows('First', 0, '');
  await page.getByRole('button', { name: 'Hide done' }).click();
  await page.getByRole('button', { name: 'Hide steps' }).click();
  await shows('First', 1, '2');

  await page.goto(`${team.url}/cards/1`);
  await page.getByLabel('Step', { exact: true }).selectOption('Find');
  await page.getByLabel('Release', { exact: true }).selectOption('Second');
  await page.getByRole('button', { name: 'Place' }).click();
  await cell('Second', 0, other).getByText('Search by name').waitFor();
});

test('budgets, triggers and channels are set up, and a hold shows on the board', async (t) => {
  const team = await Team.start(t);
  const receiver = await serveHttp(t, (_, response) => response.end());
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/settings`);

  await page.getByLabel('Runs with agents a day').fill('0');
  await page.getByLabel('Dollars a card').fill('');
  await page.getByLabel('Jobs at once on codex').fill('2');
  await page.locator('#limits').getByRole('button', { name: 'Save' }).click();
  await page.locator('#budgets').getByText('daily_run_limit is 0').waitFor();
  const settings = await team.api('GET /api/settings');
  assert.equal(settings.card_budget_usd, null);
  assert.equal(settings.card_attempt_limit, 50);
  assert.deepEqual(settings.harness_caps, { codex: 2 });

  await page.getByText('Add a webhook or a schedule').click();
  await page.locator('#add-trigger').getByLabel('Name').fill('ci');
  await page.getByLabel('Preset').selectOption('github-workflow');
  await page.locator('#add-trigger').getByLabel('Its cards go to').selectOption('Next up');
  await page.locator('#add-trigger').getByRole('button', { name: 'Add' }).click();
  await page.locator('#triggers .revealed').getByText('rly_hook_').waitFor();
  await page.getByRole('button', { name: 'Fire now' }).click();
  await page.getByText('Created RLY-1.').waitFor();

  await page.getByLabel('New channel').fill('team');
  await page.getByLabel('Its URL').fill(receiver);
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Send a test' }).click();
  await page.getByText('The test arrived.').waitFor();

  await page.goto(team.url);
  await page.locator('.banner', { hasText: 'daily_run_limit is 0' }).waitFor();
});

test('each tile says why its card waits, and one that was dragged in is handed on', async (t) => {
  const team = await Team.start(t, { runner: false });
  team.relay('create', 'First');
  for (let n = 0; n < 14; n++) {
    team.relay('create', 'Later', '--stage', 'Next up', '--depends-on', '1');
  }
  const page = await team.signIn(browser);
  assert.equal(await page.getByText('It waits for RLY-1').count(), 14);

  await page
    .locator('#card-1 .tile')
    .dragTo(page.getByRole('region', { name: 'Code' }), { targetPosition: { x: 40, y: 45 } });
  await page.getByText('so no flow touches it').waitFor();
  await page.getByRole('button', { name: 'Hand to the agent' }).click();
  await eventually(
    'the agent has it',
    () => team.relay('card', '1', '--field', 'active_owner') === 'ai',
  );

  await page.goto(`${team.url}/settings`);
  const ship = page.getByRole('form', { name: 'Ship', exact: true });
  await ship.getByLabel('Sends back to').selectOption('Next up');
  await ship.getByRole('button', { name: 'Save' }).click();
  await eventually('it is saved', () =>
    team.relay('template', 'export').includes('"reject_to": "Next up"'),
  );
});
