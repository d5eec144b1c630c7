// Changing a flow in the browser, and how its graph is drawn.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { button, statusOfPressing } from './actions.js';
import { Team, everyFlow, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

const WAITS_UNTIL_TOLD = `until [ -e $SHARED/go ]; do sleep 0.05; done
touch old.txt
finish Done`;

const PASSES_REVIEW_AFTER_A_FIX = `case $RELAY_NODE_OUTCOME in
  */review/*) [ -e fixed.txt ] && relay outcome succeeded;;
  */fix/*) touch fixed.txt; finish Fixed;;
  *) touch new.txt; finish Done;;
esac`;

/** Each attempt of a card's latest run, with its outcome. */
async function steps(team, card) {
  const [run] = await team.api(`GET /api/cards/${card}/runs`);
  return run.node_executions.map(({ node_key, outcome }) => `${node_key}:${outcome}`).join(' ');
}

/** Runs in the page: counts the graph's parts, and names those that are drawn wrongly. */
function inspectGraph() {
  function contains(box, { x, y }, margin) {
    const isWithin = (value, start, length) =>
      value > start + margin && value < start + length - margin;
    return isWithin(x, box.x, box.width) && isWithin(y, box.y, box.height);
  }

  const boxes = [];
  const wrong = [];
  for (const node of document.querySelectorAll('.node')) {
    const box = node.querySelector('rect').getBBox();
    boxes.push(box);
    for (const text of node.querySelectorAll('text')) {
      const { x, y, width, height } = text.getBBox();
      if (!contains(box, { x: x + width, y: y + height }, 0)) wrong.push(text.textContent);
    }
  }
  const lines = document.querySelectorAll('.edge');
  for (const line of lines) {
    const points = [];
    for (let along = 0; along < line.getTotalLength(); along += 4) {
      points.push(line.getPointAtLength(along));
    }
    const crossesABox = points.some((point) => boxes.some((box) => contains(box, point, 1)));
    if (crossesABox) wrong.push(line.textContent);
  }
  return { boxes: boxes.length, lines: lines.length, wrong };
}

test('an admin adds a review with a fix loop, and only the next card takes it', async (t) => {
  const team = await Team.start(t);
  team.createWork('Old', WAITS_UNTIL_TOLD);
  await eventually(
    'the first card is running',
    async () => (await team.api('GET /api/cards/1')).current_node,
  );
  const page = await team.signIn(browser);
  await page.getByRole('link', { name: 'Flows' }).click();
  await page.getByRole('link', { name: 'code', exact: true }).click();
  await page.getByText('is ready to run it').waitFor();

  const node = (key) => page.getByRole('region', { name: `Node ${key}`, exact: true });
  await page.getByLabel("A new node's key").fill('critic');
  await page.keyboard.press('Enter');
  await node('critic').getByLabel('Prompt').fill('Review card {ref}.');
  await node('critic').getByRole('button', { name: 'Add edge' }).click();
  await node('critic').getByLabel('On', { exact: true }).waitFor();
  await node('critic').getByRole('button', { name: 'Add edge' }).click();
  await node('critic').getByLabel('To', { exact: true }).nth(1).selectOption('fix');
  await node('critic').getByLabel('At most this many times').nth(1).fill('2');
  assert.equal(await statusOfPressing(page, button(page, 'Save'), 'PUT'), 422);
  await node('critic').getByText('No path leads to "critic"').waitFor();
  await page.getByText('1 problem is marked above').waitFor();
  assert.equal((await team.api('GET /api/flows/code')).version, 1);

  await node('tests').getByLabel('To', { exact: true }).first().selectOption('critic');
  await node('critic').getByLabel('Key').fill('review');
  await page.keyboard.press('Tab');
  await page.locator('.graph').getByText('failed → fix ×2').waitFor();
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByText('Saved as version 2').waitFor();
  await page.locator('#version-2 .line.add', { hasText: 'tests succeeded → review' }).waitFor();

  team.createWork('New', PASSES_REVIEW_AFTER_A_FIX);
  team.write('shared/go', '');
  for (const card of [1, 2]) {
    const { status } = await team.api(`GET /api/cards/${card}?wait=60`);
    assert.equal(status, 'in_review');
  }
  assert.equal(await steps(team, 1), 'implement:succeeded tests:succeeded');
  assert.equal(
    await steps(team, 2),
    'implement:succeeded tests:succeeded review:failed ' +
      'fix:succeeded tests:succeeded review:succeeded',
  );

  await page.getByRole('link', { name: 'Version 1' }).click();
  await page.getByRole('button', { name: 'Go back to this' }).click();
  await node('review').waitFor({ state: 'detached' });
  assert.equal((await team.api('GET /api/flows/code')).version, 3);
});

test('an edit as JSON shows its problems, and overwrites another only when told to', async (t) => {
  const team = await Team.start(t, { runner: false });
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/flows/code`);
  await page.getByText('As JSON').click();
  const box = page.getByLabel('The flow as JSON');
  const original = await box.inputValue();
  await box.fill('{\n  "key": ');
  await page.getByText('The JSON cannot be read: line 2').waitFor();
  await box.fill(original.replace('"max_retries": 1', '"max_retrys": 4'));
  await page
    .getByRole('region', { name: 'Node implement' })
    .getByText('Did you mean "max_retries"?')
    .waitFor();
  await box.fill(original.replace('"max_retries": 1', '"max_retries": 4 /* <img src=x> */'));

  await team.api('PUT /api/flows/code', { ...JSON.parse(original), pinned: true });
  await page.getByText('admin saved version 2 while you were editing').waitFor();
  assert.equal(await statusOfPressing(page, button(page, 'Save'), 'PUT'), 409);
  assert.equal((await team.api('GET /api/flows/code')).version, 2);
  await page.getByRole('button', { name: 'Overwrite theirs' }).click();
  await eventually(
    'it is overwritten',
    async () => (await team.api('GET /api/flows/code')).nodes[0].max_retries === 4,
  );
});

test('an unknown card, a taken key, broken JSON and a removed flow are each named', async (t) => {
  const team = await Team.start(t, { runner: false });
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/insights?flow=ship&card=77`);
  await page.getByText('There is no card 77').waitFor();
  await page.goto(`${team.url}/flows/code`);
  await page
    .locator('.graph a')
    .filter({ has: page.getByText('fix', { exact: true }) })
    .click();
  const key = page.getByRole('region', { name: 'Node fix' }).getByLabel('Key');
  await key.fill('tests');
  await page.keyboard.press('Tab');
  await page.getByText('There is already a node tests.').waitFor();
  assert.equal(await key.inputValue(), 'fix');

  await page.getByText('As JSON').click();
  await page.getByLabel('The flow as JSON').fill('{');
  await page.locator('#draft[inert]').waitFor();

  team.relay('flow', 'code', '--delete');
  await page.getByText('What this page shows has been removed.').waitFor();
  assert.equal(await page.locator('#offline[hidden]').count(), 1);
});

test('a new flow starts disabled, beside what the runners lack for it', async (t) => {
  const team = await Team.start(t);
  team.relay('stage', 'add', 'Polish');
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/flows`);
  await page.getByRole('link', { name: 'Write one' }).click();
  await page.locator('.graph a', { hasText: 'work' }).click();
  await page.getByLabel('Sub-agent').fill('polisher');
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByText('lacks the sub-agent polisher').waitFor();
  assert.equal((await team.api('GET /api/flows/polish')).enabled, false);
  await page.getByRole('button', { name: 'Enable' }).click();
  await page.getByRole('button', { name: 'Disable' }).waitFor();
});

test('no label in a graph leaves its box, and no line crosses a box', async (t) => {
  const team = await Team.start(t, { runner: false });
  const page = await team.signIn(browser);
  for (const { name, flow } of everyFlow()) {
    await team.api('PUT /api/flows/code', flow);
    await page.goto(`${team.url}/flows/code`);
    const { boxes, lines, wrong } = await page.evaluate(inspectGraph);
    assert.equal(boxes, flow.nodes.length + 1, name);
    assert.ok(lines >= flow.nodes.length, name);
    assert.deepEqual(wrong, [], name);
  }
});
