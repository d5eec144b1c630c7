// The Card page: what it folds away, its one box, its timeline, and its order on a phone.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { button, messageBox, seeConfirmation } from './actions.js';
import { Team, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

const WORKS_UNTIL_STEERED = `touch half.txt
if told 'Turn left'; then finish 'Turned left.'; else sleep 600; fi`;

test('the Card page', async (t) => {
  const team = await Team.start(t, { runner: false });
  team.relay('create', 'Paint it', '--description', WORKS_UNTIL_STEERED);
  const page = await team.signIn(browser, team.invite('Ann'));
  await page.goto(`${team.url}/cards/1`);
  const headings = () => page.locator('.card-sections').getByRole('heading').allInnerTexts();
  const offered = () => page.locator('.message-actions button').allInnerTexts();
  const timeline = page.locator('.timeline');

  await t.test('empty sections are only buttons, and typing outlasts their filling', async () => {
    assert.deepEqual(await headings(), ['Description']);
    await page.getByText('Add plan').click();
    await page.getByRole('textbox', { name: 'Plan' }).fill('Mine');
    await team.api('PATCH /api/cards/1', { spec: 'Theirs', plan: 'Another' });
    await page.locator('#spec .prose').waitFor();
    assert.deepEqual(await headings(), ['Description', 'Spec', 'Plan']);
    assert.equal(await page.getByRole('textbox', { name: 'Plan' }).inputValue(), 'Mine');
    await button(page.locator('#plan'), 'Cancel').click();
  });

  await t.test('the box offers what is possible now, and keeps its text', async () => {
    assert.deepEqual(await offered(), ['Comment']);
    await messageBox(page).fill('What now?');
    await page.reload();
    await messageBox(page).focus();
    team.startRunner();
    await button(page, 'Ask the agent').waitFor();
    assert.deepEqual(await offered(), ['Comment', 'Ask the agent']);

    await page.getByLabel('Move to').selectOption('Next up');
    await button(page, 'Move').click();
    await button(page, 'Steer now').waitFor();
    assert.equal(await messageBox(page).inputValue(), 'What now?');
    await button(page, 'Ask the agent').click();
    await timeline.getByText('I am working on').waitFor();

    await messageBox(page).fill('Turn left');
    await button(page, 'Steer now').click();
    await timeline.getByText('It said: Turned left.').waitFor();
    await page.locator('#next').waitFor();
    assert.deepEqual(await offered(), ['Comment', 'Ask the agent']);

    await messageBox(page).fill('Thank you');
    await messageBox(page).press('Control+Enter');
    await seeConfirmation(page, 'Added your comment.');
    await timeline.getByText('Thank you').waitFor();
  });

  await t.test('the timeline reads as sentences, with talk in its place', async () => {
    assert.deepEqual(await timeline.locator('.activity > span:first-child').allInnerTexts(), [
      'admin created the card in Backlog.',
      'admin changed the spec and plan.',
      'Ann moved the card from Backlog to Next up.',
      'Relay started the flow code in Code.',
      'Ann asked the agent:',
      'Ann steered the agent:',
      'Agent reported on a step:',
      'Relay finished the flow code, and moved the card to Code:Review.',
      'Ann commented:',
    ]);
  });

  await t.test('on a phone, the actions come before the text', async () => {
    await page.setViewportSize({ width: 390, height: 800 });
    const tops = [];
    for (const part of ['#next', '#move', '#description', '#facts']) {
      const { y } = await page.locator(part).boundingBox();
      tops.push(y);
    }
    assert.deepEqual(
      tops,
      tops.toSorted((one, other) => one - other),
    );
    assert.ok(tops[1] < 800, 'Move is on the first screen');
  });
});
