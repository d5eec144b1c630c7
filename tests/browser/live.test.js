// Pages keep up with the board, and never at the cost of what a person is doing.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { messageBox, pastePicture } from './actions.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

test('a change reaches ten tabs, disturbs no typing or drag, and outlasts a restart', async (t) => {
  const team = await Team.start(t, { runner: false });
  team.relay('create', 'First');
  const typing = await team.signIn(browser);
  const tabs = [];
  for (let count = 0; count < 9; count++) {
    tabs.push(await typing.context().newPage());
    await tabs[count].goto(team.url);
  }
  const [dragging, ...watching] = tabs;
  for (const tab of tabs) {
    await tab.evaluate(() => {
      window.wasNeverReloaded = true;
    });
  }
  const allShow = (pages, text) =>
    Promise.all(pages.map((tab) => tab.getByText(text).first().waitFor()));
  await typing.goto(`${team.url}/cards/1`);
  await messageBox(typing).pressSequentially('Half a tho');
  await dragging.locator('.tile').hover();
  await dragging.mouse.down();
  await dragging.getByRole('region', { name: 'Next up' }).hover();

  await team.api('PATCH /api/cards/1', { title: 'Renamed' });
  await allShow([typing, ...watching], 'Renamed');
  await typing.keyboard.type('ught');
  assert.equal(await messageBox(typing).inputValue(), 'Half a thought');
  await dragging.getByRole('region', { name: 'Next up' }).hover({ position: { x: 50, y: 50 } });
  await dragging.mouse.up();
  await dragging.locator('[data-stage="Next up"]', { hasText: 'Renamed' }).waitFor();

  await team.kill(team.daemon);
  await allShow([typing, ...tabs], 'The board does not answer');
  await team.serve(new URL(team.url).host);
  await team.api('PATCH /api/cards/1', { title: 'Back again' });
  await allShow([typing, ...tabs], 'Back again');
  assert.equal(await messageBox(typing).inputValue(), 'Half a thought');
  for (const tab of tabs) {
    await tab.locator('#offline').waitFor({ state: 'hidden' });
    assert.equal(await tab.evaluate(() => window.wasNeverReloaded), true);
  }
});

test('two people who edit one field are told, and neither text is lost', async (t) => {
  const team = await Team.start(t, { runner: false });
  team.relay('create', 'Shared', '--description', 'Old');
  const pages = [await team.signIn(browser), await team.signIn(browser)];
  const save = (page) => page.locator('#description').getByRole('button', { name: 'Save' }).click();
  for (const [index, page] of pages.entries()) {
    await page.goto(`${team.url}/cards/1`);
    await page.getByLabel('Edit description').click();
    await page.locator('#edit-description textarea').fill(`Text ${index}`);
  }
  await save(pages[0]);
  await pages[1].getByText('Changed the description').waitFor();
  await save(pages[1]);
  await pages[1].getByText('Someone else changed this').waitFor();
  assert.equal(team.relay('card', '1', '--field', 'description'), 'Text 0');
  await save(pages[1]);
  await pages[0].locator('#description .prose', { hasText: /Text 0\s+Text 1/ }).waitFor();
});

test('Approve stays tied to the commit that is shown', async (t) => {
  const team = await Team.start(t);
  team.createWork('Count', 'echo line >> a.txt; finish');
  const page = await team.signIn(browser);
  await page.getByText('To review').click();
  await page.getByRole('button', { name: 'Comment on new line 1' }).click();
  await page.keyboard.type('A draft');
  await page.reload();
  assert.equal(await page.locator('.comment textarea').inputValue(), 'A draft');

  team.relay('reject', '1', 'One more');
  await page.getByText('The card has a newer commit').waitFor();
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.getByRole('alert').getByText('is not the commit').waitFor();
  assert.equal(await page.locator('.line').count(), 1);
  assert.equal(team.relay('card', '1', '--field', 'approved_sha'), '');
  await page.getByRole('link', { name: 'Show what is new' }).click();
  assert.equal(await page.getByLabel(/^a\.txt:1, in /).inputValue(), 'A draft');
});

test('tasks, blockers, files and pasted images are edited in place', async (t) => {
  const team = await Team.start(t, { runner: false });
  for (const title of ['One', 'Two']) team.relay('create', title);
  const page = await team.signIn(browser, team.relay('open', '1', '--field', 'link'));
  await page.getByText('Add a task').click();
  await page.getByLabel('New task').fill('Sand it');
  await page.keyboard.press('Enter');
  await page.getByRole('checkbox', { name: 'Sand it' }).check();
  await page.getByText('Edit title, tag and blockers').click();
  await page.getByLabel('Waits for').fill('RLY-2');
  await page.keyboard.press('Enter');
  await page.getByLabel('Attach files').setInputFiles({
    name: 'big.bin',
    mimeType: 'application/octet-stream',
    buffer: Buffer.alloc(5_000_000),
  });
  await pastePicture(messageBox(page), await page.locator('.brand').screenshot());
  await eventually('the image is in the text', async () =>
    (await messageBox(page).inputValue()).includes('/api/attachments/'),
  );
  await messageBox(page).press('Control+Enter');
  await eventually('the image shows', () =>
    page.locator('.timeline img').evaluate((image) => image.naturalWidth),
  );
  await page.getByRole('link', { name: 'big.bin' }).waitFor();
  const card = await eventually('the tick and the blocker are saved', async () => {
    const card = await team.api('GET /api/cards/1');
    return card.sub_task_progress.done > 0 && card.depends_on.length > 0 && card;
  });
  assert.deepEqual(card.sub_task_progress, { done: 1, total: 1 });
  assert.equal(card.depends_on[0].ref, 'RLY-2');
});

test('a long log opens at its end, and reaches back without a gap', async (t) => {
  const team = await Team.start(t);
  team.createWork('Noisy', 'seq -f "é%g" 100000; relay needs-input 1 Well?');
  const page = await team.signIn(browser);
  await page.getByText('Needs input').waitFor();
  await page.goto(`${team.url}/cards/1/run`);
  await page.locator('.log', { hasText: 'é100000' }).waitFor();
  await page.getByRole('button', { name: 'Show earlier output' }).click();
  await page.locator('.log-page').nth(1).waitFor();
  const output = (await page.locator('.log-page').allTextContents()).join('');
  const numbers = output.match(/^é\d+$/gm).map((line) => Number(line.slice(1)));
  assert.ok(numbers.length > 10_000 && numbers.length < 50_000);
  assert.equal(numbers[0] + numbers.length - 1, 100_000);
});

test('an answer to a question that has closed is kept, and goes to no other', async (t) => {
  const team = await Team.start(t);
  team.createWork(
    'Ask',
    `if told ANSWER; then relay needs-input 1 Second?
    else relay needs-input 1 First?; fi`,
  );
  const page = await team.signIn(browser, team.relay('open', '1', '--field', 'link'));
  await page.getByRole('textbox', { name: 'Your answer' }).fill('To the first');
  team.relay('answer', '1', 'Sooner');
  await page.locator('#next', { hasText: 'Second?' }).waitFor();
  assert.equal(await page.getByRole('textbox', { name: 'Your answer' }).inputValue(), '');
  assert.equal(await page.locator('[data-own] pre').innerText(), 'To the first');

  await messageBox(page).fill('A draft');
  await page.goto(team.url);
  await page.goto(`${team.url}/cards/1`);
  assert.equal(await messageBox(page).inputValue(), 'A draft');
});

test('Settings never undoes what another admin has done', async (t) => {
  const team = await Team.start(t, { runner: false });
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/settings`);
  await page.getByLabel('Days to keep logs').fill('7');
  await team.api('PATCH /api/settings', { verify_command: 'make', log_retention_days: 9 });
  await page.keyboard.press('Enter');
  await page.getByText('It is now “9”').waitFor();
  await page.keyboard.press('Enter');
  await eventually('it is saved', () => team.relay('settings', 'log_retention_days') === '7');
  assert.equal(team.relay('settings', 'verify_command'), 'make');

  await page.getByLabel('New agent').fill('script');
  await page.keyboard.press('Enter');
  await page.getByText('There is already a script').waitFor();
  await page.getByLabel('New harness').fill('own');
  await page.getByLabel('Its command line').fill('own-cli --quiet');
  await page.keyboard.press('Enter');
  await page.locator('#harness-own').waitFor();
  await page.getByLabel('Stage to move').selectOption('Next up');
  await page.getByRole('button', { name: 'Move', exact: true }).click();
  await eventually(
    'the stage has moved',
    async () => (await team.api('GET /api/stages'))[0].name === 'Next up',
  );
});
