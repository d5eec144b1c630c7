// A card is rewound from its Run page.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertAccessible } from './accessibility.js';
import { answerQuestions, button } from './actions.js';
import { Team, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

test('a rewind says what it leaves behind, and gives its note to the agent', async (t) => {
  const team = await Team.start(t);
  const page = await team.signIn(browser);
  const person = answerQuestions(page);
  const atRest = () => team.api('GET /api/cards/1?wait=60');
  team.createWork('Greet', 'told Softly && touch soft.txt || touch loud.txt; finish Done.');
  await atRest();

  await page.goto(`${team.url}/cards/1/run`);
  const step = page.locator('#attempt-1');
  await step.getByText('implement', { exact: true }).click();
  await step.getByText('Rewind to here').click();
  await step.getByRole('textbox', { name: 'Note for the agent' }).fill('Softly');
  await assertAccessible(page);
  await button(step, 'Rewind RLY-1').click();
  await page.getByText('Nothing was changed.').waitFor();
  assert.match(person.asked[0], /It leaves behind 2 attempts, at implement, tests\./);
  assert.equal((await team.api('GET /api/cards/1/runs')).length, 1);

  person.agrees = true;
  await button(step, 'Rewind RLY-1').click();
  await page.getByText('This run began with a rewind to attempt 1.').waitFor();
  await atRest();
  assert.equal(team.relay('diff', '1', '--stat'), 'soft.txt  +0  -0');
  await page.goto(`${team.url}/cards/1/run?run=1`);
  assert.equal(await page.getByText('left behind', { exact: true }).count(), 2);
});
