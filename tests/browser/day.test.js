// A whole day on the board, once with the mouse and once with the keyboard alone.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { messageBox } from './actions.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

const AGENT = `if told 'a.txt:2'; then
  echo added > b.txt
  finish 'Added b.'
elif told 'Turn left'; then
  printf 'one\\ntwo\\n' > a.txt
  finish 'Turned left.'
elif told ANSWER; then
  touch half.txt
  while :; do echo "Still going"; sleep 0.2; done
else
  relay needs-input $RELAY_REF --questions '[
    {"prompt": "Which colour?", "options": ["Red", "Blue"]},
    {"prompt": "Why?", "allow_text": true}
  ]'
fi`;

const FAILS_UNTIL_MENDED = `[ -e $SHARED/mended ] && sleep 600
echo BUG >> bug.txt
finish`;

const mouse = (page) => ({
  press: (target) => target.click(),
  type: (target, text) => target.fill(text),
  capture: () => page.getByRole('button', { name: 'New card' }).click(),
  moveOn: (tile) => tile.dragTo(page.getByRole('region', { name: 'Next up' })),
  commentOnLine2: () => page.getByRole('button', { name: 'Comment on new line 2' }).click(),
});

function keyboard(page) {
  async function reach(target) {
    await target.waitFor();
    await eventually(`Tab reaches ${target}`, async () => {
      const hasTheFocus = await target.evaluate((element) => element === document.activeElement);
      if (!hasTheFocus) await page.keyboard.press('Tab');
      return hasTheFocus;
    });
  }
  const keys = async (target, ...names) => {
    await reach(target);
    for (const name of names) await page.keyboard.press(name);
  };
  return {
    async press(target) {
      const isARadio = (await target.getAttribute('type')) === 'radio';
      await keys(target, isARadio ? 'Space' : 'Enter');
    },
    async type(target, text) {
      await keys(target, 'Control+a');
      await page.keyboard.insertText(text);
    },
    capture: () => page.keyboard.press('c'),
    moveOn: (tile) => keys(tile, 'Shift+ArrowRight'),
    commentOnLine2: () =>
      keys(page.getByRole('button', { name: 'Comment on new line 1' }), 'ArrowDown', 'Enter'),
  };
}

for (const device of [mouse, keyboard]) {
  test(`a day with the ${device.name}`, async (t) => {
    const team = await Team.start(t);
    const link = team.invite('Lead', 'admin');
    assert.equal((await fetch(link)).status, 200, 'a preview does not use the link up');
    const page = await team.signIn(browser, link);
    const { press, type, capture, moveOn, commentOnLine2 } = device(page);
    const button = (name, within = page) =>
      press(within.getByRole('button', { name, exact: true }));
    const see = (text) => page.getByText(text).first().waitFor();
    const go = async (name) => {
      const arrived = page.waitForEvent('load');
      await press(page.getByRole('link', { name }).first());
      await arrived;
    };
    assert.match(
      await page.locator('#joined pre').innerText(),
      /^relay login http\S+ --key rly_key_/,
    );
    assert.equal((await fetch(link)).status, 401);
    await go('Open the board');

    await see('No cards yet');
    await capture();
    await type(page.getByLabel('Title'), 'Paint it');
    await type(page.getByLabel('Description'), AGENT);
    await button('Create');
    await moveOn(page.locator('.tile'));
    await eventually('the title counts it', async () => (await page.title()).startsWith('(1) '));

    await go(/^Inbox/);
    await press(page.getByLabel('Red'));
    await button('Next');
    await type(page.getByRole('textbox', { name: 'Your answer' }), 'It is warm');
    await button('Answer');
    await see('Nothing needs you');
    await go(/^Board/);
    await page.locator('.tile', { hasText: 'Still going' }).waitFor();
    await go(/Paint it/);
    assert.match(
      await page.locator('.timeline').innerText(),
      /Which colour\?\nRed\s+Why\?\nIt is warm/,
    );
    await go(/^Run$/);
    await page.locator('.node.live', { hasText: 'implement' }).waitFor();
    const log = page.locator('.attempt[data-running] .log', { hasText: 'Still going' });
    const seen = (await log.innerText()).length;
    await eventually('the log grows', async () => (await log.innerText()).length > seen);

    await go(/^Card$/);
    await type(messageBox(page), 'What now?');
    await button('Ask the agent');
    await see('I am working on half.txt');
    await type(messageBox(page), 'Turn left');
    await button('Steer now');
    await see('It said: Turned left.');

    await go('Review the change');
    await commentOnLine2();
    await page.keyboard.insertText('Add b too');
    await type(page.getByLabel('What should change'), 'Nearly');
    await button('Request changes');
    await page.waitForURL('**/inbox');
    await go('Review the change');
    assert.deepEqual(await page.locator('.file summary code').allInnerTexts(), ['b.txt']);
    await button('Approve');
    await page.waitForURL('**/inbox');
    await team.api('GET /api/cards/1?wait=60');
    assert.equal(
      team.sh('git log -1 --format=%s; cat a.txt b.txt'),
      'RLY-1 Paint it\none\ntwo\nadded',
    );

    team.createWork('Break it', FAILS_UNTIL_MENDED);
    await page.goto(`${team.url}/cards/2/run`);
    await page.locator('#next', { hasText: 'bug.txt:BUG' }).waitFor();
    await go(/^Runners/);
    await see('retained');
    await button('Release');
    await page.getByText('retained').waitFor({ state: 'detached' });
    team.write('shared/mended', '');
    await page.goto(`${team.url}/cards/2/run`);
    await button('Retry');
    await page.locator('.node.live', { hasText: 'fix' }).waitFor();
    await go(/^Card$/);
    await button('Take over');
    await see('Hand to the agent');
    assert.equal(team.relay('card', '2', '--field', 'owners.0.name'), 'Lead');

    const other = await team.signIn(browser, team.invite('Other'));
    await other.goto(team.url);
    await go(/^Settings/);
    const stage = page.getByRole('form', { name: 'Code', exact: true });
    await type(stage.getByLabel('WIP limit'), '7');
    await button('Save', stage);
    await other.getByText('1 of 7').waitFor();
    await button('Revoke', page.getByRole('form', { name: 'of Other' }));
    await other.getByText('Sign in with a link').waitFor();
  });
}
