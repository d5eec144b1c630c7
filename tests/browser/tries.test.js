// A person starts tries on a card's page, answers one, compares them, and picks one.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertAccessible } from './accessibility.js';
import { button, followLink, seeConfirmation } from './actions.js';
import { Team, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

const WORK = `
  if [ $RELAY_REF = RLY-1.2 ] && ! told Blue; then
    relay needs-input $RELAY_REF 'Which colour?'; exit
  fi
  echo "<b>$RELAY_REF</b>" > work.txt; finish "Wrote $RELAY_REF."`;

test('two tries are compared, and one lands', async (t) => {
  const team = await Team.start(t);
  const page = await team.signIn(browser);
  const column = (number) => page.locator(`#try-${number}`);
  await team.api('POST /api/cards', { title: 'Paint it', description: WORK });

  await page.goto(`${team.url}/cards/1`);
  await page.getByText('Try several agents').click();
  await page.getByLabel('Agent 1').selectOption({ index: 1 });
  await page.getByLabel('Agent 2').selectOption({ index: 1 });
  await button(page, 'Start the tries').click();
  await followLink(page, 'Compare');

  await column(1).getByText('Wrote RLY-1.1.').waitFor();
  await column(2).getByLabel('Your answer').fill('Blue');
  await button(column(2), 'Answer').click();
  await column(2).getByText('Wrote RLY-1.2.').waitFor();
  await column(2).getByText('Finished', { exact: true }).waitFor();
  assert.deepEqual(await page.locator('#tries ins').allInnerTexts(), [
    '+<b>RLY-1.1</b>',
    '+<b>RLY-1.2</b>',
  ]);
  const [left, right] = [await column(1).boundingBox(), await column(2).boundingBox()];
  assert.ok(left.y === right.y && left.x + left.width < right.x, 'they stand side by side');
  assert.equal(await button(page, 'Approve').count(), 0);
  await assertAccessible(page);

  await button(page, 'Pick try 2').click();
  await button(page.locator('#verdict > .row'), 'Approve').click();
  await seeConfirmation(page, 'Approved RLY-1');
  const card = await team.api('GET /api/cards/1?wait=60');
  assert.equal(team.sh(`git show ${card.landed_sha}:work.txt`).trim(), '<b>RLY-1.2</b>');
});
