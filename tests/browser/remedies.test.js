// A card that waits, and a request that is refused, each have a button for the next step.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

/** Presses a button, on a page that names no command. */
async function press(page, name) {
  const button = page.getByRole('button', { name, exact: true }).first();
  await button.waitFor();
  assert.doesNotMatch(await page.locator('main').innerText(), /relay (?!start|init|shell)[a-z]/);
  await button.click();
}

test('blockers, a paused flow, a run and a flow in the way each have a button', async (t) => {
  const team = await Team.start(t);
  const card = () => team.api('GET /api/cards/2');
  await team.api('POST /api/cards', { title: 'First' });
  const description = '$(command -v relay) outcome failed --detail "No database"';
  await team.api('POST /api/cards', {
    title: 'Second',
    description,
    stage: 'Next up',
    depends_on: ['1'],
  });
  const page = await team.signIn(browser);

  await team.api('POST /api/stages', { name: 'Design', type: 'work', before: 'Code' });
  await team.api('POST /api/cards/2/move', { stage: 'Design' });
  await team.api('PATCH /api/cards/2', { owners: [], status: 'ready' });
  const member = await team.signIn(browser, team.invite('Grace'));
  await member.goto(`${team.url}/flows/code`);
  await member.getByText('An admin can change that.').waitFor();
  assert.equal(await member.getByRole('button', { name: 'Add a queue before Code' }).count(), 0);
  await page.goto(`${team.url}/flows/code`);
  await press(page, 'Add a queue before Code');

  await page.goto(`${team.url}/cards/2`);
  await press(page, 'Move to Before Code');
  await press(page, 'Clear its blockers');
  await eventually('the card stops', async () => (await card()).status === 'needs_input');

  await page.goto(`${team.url}/inbox`);
  await page.getByLabel('Advice').fill('Start it');
  await page.getByRole('button', { name: 'Retry', exact: true }).waitFor({ state: 'hidden' });
  await page.getByLabel('Advice').clear();
  await press(page, 'Retry');
  await eventually('it has been retried and has stopped again', async () => {
    const [run] = await team.api('GET /api/cards/2/runs');
    return run.retries === 1 && run.status !== 'running';
  });

  await page.goto(`${team.url}/settings`);
  const stage = page.getByRole('form', { name: 'Code', exact: true });
  await stage.getByRole('button', { name: 'Remove' }).click();
  await press(page, 'Remove the flow code');
  await eventually('the flow is gone', async () => (await team.api('GET /api/flows')).length === 1);
  await stage.getByRole('button', { name: 'Remove' }).click();
  await press(page, 'Cancel the run');
  await eventually('the run is cancelled', async () => (await card()).cancelled_by);
});

test('a card whose CLI no runner has is given another agent on its own page', async (t) => {
  const team = await Team.start(t);
  await team.api('PUT /api/harnesses/absent', { key: 'absent', command: 'no-such-cli' });
  await team.api('PUT /api/agents/Absent', { name: 'Absent', harness: 'absent' });
  const description = '$(command -v relay) outcome failed --detail "No database"';
  const card = { title: 'One', description, stage: 'Next up', agent: 'Absent' };
  await team.api('POST /api/cards', card);
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/cards/1`);

  const menu = page.getByLabel('Another agent');
  const [agent] = await menu.selectOption({ index: 0 });
  await press(page, 'Choose this agent');
  await page.getByText('relay shell RLY-1').waitFor();
  assert.equal((await team.api('GET /api/cards/1')).agent, agent);
});

test('two people who ask for the board at once each get their own page', async (t) => {
  const team = await Team.start(t, { runner: false });
  const pages = [await team.signIn(browser), await team.signIn(browser, team.invite('Grace'))];
  const personOn = async (page) => {
    const response = await page.request.get(team.url);
    return (await response.text()).match(/data-person="(\d+)"/)[1];
  };
  const [first, second] = await Promise.all(pages.map(personOn));
  assert.notEqual(first, second);
});
