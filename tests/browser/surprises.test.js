// The board says what a change will stop before it is made, and what is removed is gone.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { answerQuestions } from './actions.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

test('a drop on Done and a change of stages say first what they stop', async (t) => {
  const team = await Team.start(t);
  team.createWork('Running', 'sleep 600');
  team.relay('create', 'Dependant', '--depends-on', '1');
  const page = await team.signIn(browser);
  const person = answerQuestions(page);
  const card = () => team.api('GET /api/cards/1');
  const dropOnDone = () =>
    page
      .locator('.tile[data-ref="RLY-1"]')
      .dragTo(page.getByRole('region', { name: 'Done', exact: true }));

  await page.locator('.tile[data-running]').waitFor();
  await dropOnDone();
  await page.getByText('Nothing was changed.').waitFor();
  assert.equal(
    person.asked.at(-1),
    'The run of RLY-1 will be cancelled.\n' +
      'RLY-2 will no longer wait for RLY-1, though nothing of it has landed.\n\nGo ahead?',
  );
  assert.equal((await card()).status, 'working');
  person.agrees = true;
  await dropOnDone();
  await eventually('the card is done', async () => (await card()).done);

  await page.goto(`${team.url}/settings`);
  await page.getByLabel('Stage to move').selectOption('Done');
  await page.getByLabel('Its new place').selectOption('Code');
  const lastStage = async () => (await team.api('GET /api/stages')).at(-1).name;
  person.agrees = false;
  await page.getByRole('button', { name: 'Move', exact: true }).click();
  await page.getByText('Nothing was changed.').waitFor();
  assert.match(person.asked.at(-1), /The flow ship will stop\. Ship is the last column\./);
  assert.equal(await lastStage(), 'Done');
  person.agrees = true;
  await page.getByRole('button', { name: 'Move', exact: true }).click();
  await eventually('the stage has moved', async () => (await lastStage()) === 'Ship');
  assert.equal(team.relay('why', '1', '--field', 'verdict'), 'done');

  await page
    .getByLabel('Its new place')
    .locator('[data-name=after][value=Ship]')
    .waitFor({ state: 'attached' });
  await page.getByLabel('Stage to move').selectOption('Done');
  await page.getByLabel('Its new place').selectOption({ label: 'at the end' });
  await page.getByRole('button', { name: 'Move', exact: true }).click();
  await eventually('the stage is back', async () => (await lastStage()) === 'Done');
});

test('a removal asks once, with all that it changes', async (t) => {
  const team = await Team.start(t, { runner: false });
  team.relay('agent', 'set', 'Spare', '--harness', 'script');
  const page = await team.signIn(browser);
  const person = answerQuestions(page);
  const row = (name) => page.getByRole('form', { name, exact: true });
  const remove = (name) => row(name).getByRole('button', { name: 'Remove' }).click();
  await page.goto(`${team.url}/settings`);

  await remove('Spare');
  await page.getByText('Nothing was changed.').waitFor();
  assert.equal(person.asked.at(-1), 'Remove the agent Spare?');
  await remove('Script');
  await page.getByText('Script is the default agent,').waitFor();
  assert.equal(person.asked.length, 1, 'a removal that is refused asks nothing');

  person.agrees = true;
  await remove('Next up');
  await row('Next up').waitFor({ state: 'detached' });
  assert.equal(
    person.asked.at(-1),
    'The flow code will take its cards from Backlog, and no longer from Next up.\n\n' +
      'Remove the stage Next up?',
  );
  await remove('Spare');
  await row('Spare').waitFor({ state: 'detached' });
  assert.equal(person.asked.length, 3);
});

test('links are listed and revoked, and an attachment is removed', async (t) => {
  const team = await Team.start(t, { runner: false });
  const links = ['Grace', 'Ada', 'Alan'].map((name) => team.invite(name));
  team.relay('key', 'create', 'Grace');
  team.relay('create', 'A card');
  team.relay('attach', '1', team.write('mistake.txt', 'A mistake'));
  const page = await team.signIn(browser);
  const person = answerQuestions(page);
  person.agrees = true;

  await page.goto(`${team.url}/settings`);
  await page.getByRole('form', { name: 'Grace', exact: true }).getByRole('button').click();
  await page.getByRole('form', { name: 'Link for Grace' }).waitFor({ state: 'detached' });
  await page.getByRole('form', { name: 'Link for Ada' }).getByRole('button').click();
  await page.getByRole('form', { name: 'Link for Ada' }).waitFor({ state: 'detached' });
  const statuses = await Promise.all(links.map(async (link) => (await fetch(link)).status));
  assert.deepEqual(statuses, [401, 401, 200]);

  await page.goto(`${team.url}/cards/1`);
  assert.equal((await page.request.get(`${team.url}/api/attachments/1`)).status(), 200);
  await page.getByRole('button', { name: 'Remove mistake.txt' }).click();
  await page.getByText('Removed the attachment mistake.txt.').waitFor();
  await assert.rejects(team.api('GET /api/attachments/1'), /There is no attachment 1/);
});
