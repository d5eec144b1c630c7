// What a person looks for is in view: a dropped card, their search, and why a test failed.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

/** Runs in the page: whether a box has more than fits, and shows its last line. */
function showsItsEnd(box) {
  const range = document.createRange();
  range.selectNodeContents(box);
  const text = range.getBoundingClientRect();
  const frame = box.getBoundingClientRect();
  return text.top < frame.top && text.bottom <= frame.bottom;
}

test('a dropped card, a search and the end of a failure stay in view', async (t) => {
  const team = await Team.start(t);
  const failing = "seq 200; echo 'pkg/__init__.py:6: # *boom*'; exit 1";
  const flow = {
    key: 'code',
    trigger: { stage: 'Code' },
    nodes: [{ key: 'tests', type: 'gate', run: failing }],
    edges: [
      { from: 'start', to: 'tests' },
      { from: 'tests', on: 'succeeded', to: 'done' },
    ],
  };
  await team.api('PUT /api/flows/code', flow);
  await team.api('POST /api/cards', { title: 'Failing', stage: 'Next up' });
  await team.api('POST /api/cards', { title: '修正登录页面' });
  const cards = Array.from({ length: 25 }, (_, index) => ({
    title: `Old ${index}`,
    stage: 'Done',
  }));
  await team.api('POST /api/import', { cards });
  // The board must hold still while a card is picked up.
  await eventually(
    'the card fails',
    async () => (await team.api('GET /api/cards/1')).status === 'failed',
  );
  const page = await team.signIn(browser);

  const done = page.getByRole('region', { name: 'Done', exact: true });
  await page.locator('.tile', { hasText: '登录' }).hover();
  await page.mouse.down();
  // A browser tells the page of a drag only as the pointer moves.
  const { x, y } = await done.locator('.tile').nth(1).boundingBox();
  await eventually('the whole lane is marked', async () => {
    for (const step of [20, 21]) await page.mouse.move(x + step, y + step);
    return done.locator('.drop-anywhere').count();
  });
  assert.equal(await page.locator('.drop-before, .drop-in').count(), 0);
  await page.mouse.up();
  await done.locator('li:first-child', { hasText: '登录' }).waitFor();

  await page.getByLabel('Search cards').fill('登录');
  await page.keyboard.press('Enter');
  await page.locator('.list a', { hasText: '修正登录页面' }).waitFor();
  assert.equal(await page.getByLabel('Search cards').inputValue(), '登录');

  for (const path of ['/inbox', '/cards/1', '/cards/1/run']) {
    await page.goto(team.url + path);
    const output = page.locator('main pre.output').first();
    assert.match(await output.textContent(), /\npkg\/__init__\.py:6: # \*boom\*$/);
    assert.ok(await output.evaluate(showsItsEnd), path);
  }
});
