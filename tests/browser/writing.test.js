// Each way in which a page could lose what a person wrote, or misreport it.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { messageBox, pastePicture } from './actions.js';
import { Network } from './network.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

// The cases share a board and a page, to be quick. A dialog that warns of unsaved text fails them.
test('nothing that is written in a page is lost', async (t) => {
  const team = await Team.start(t, { runner: false });
  const { page, network, url } = await Network.signIn(
    t,
    team,
    browser,
    team.invite('Ann', 'admin'),
  );
  const see = (text) => page.getByText(text).first().waitFor();
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  const shows = (field, text) =>
    eventually(`a field shows “${text}”`, async () => (await field.inputValue()) === text);
  const card = (number) => team.api(`GET /api/cards/${number}`);
  const comment = messageBox(page);
  for (const title of ['One', 'Two'])
    await team.api('POST /api/cards', { title, description: 'Old' });

  await t.test('a save after an undo is held back, and each text is kept', async () => {
    await page.goto(`${url}/cards/1`);
    const box = page.locator('#edit-description textarea');
    await page.getByLabel('Edit description').click();
    await box.pressSequentially('x');
    await box.press('Control+z');
    await team.api('PATCH /api/cards/1', { description: 'A paragraph' });
    await see('Changed the description');
    await box.press('Control+Enter');
    await see('Someone else changed this');
    assert.equal(await box.inputValue(), 'A paragraph\n\n---\n\nOld');
    assert.equal((await card(1)).description, 'A paragraph');

    await box.fill('Mine');
    await box.press('Control+Enter');
    await page.getByRole('link', { name: 'Earlier description' }).nth(1).click();
    await page.locator('#since .line.del', { hasText: 'A paragraph' }).waitFor();
    await press('Go back to this');
    await page.locator('#description .prose', { hasText: 'A paragraph' }).waitFor();
    const history = await team.api('GET /api/cards/1/history');
    assert.deepEqual(
      history.map(({ text }) => text),
      ['Mine', 'A paragraph', 'Old'],
    );
  });

  await t.test('a form goes on updating after the board rewords its text', async () => {
    await page.getByText('Edit title, tag and blockers').click();
    await page.getByLabel('Waits for').fill('2');
    await page.keyboard.press('Enter');
    await shows(page.getByLabel('Waits for'), 'RLY-2');
    await team.api('PATCH /api/cards/1', { depends_on: [] });
    await shows(page.getByLabel('Waits for'), '');

    await page.goto(`${url}/settings`);
    await page.getByLabel('Dollars a day').fill('20.50');
    await page.keyboard.press('Enter');
    await shows(page.getByLabel('Dollars a day'), '20.5');
    await team.api('PATCH /api/settings', { daily_budget_usd: 30 });
    await shows(page.getByLabel('Dollars a day'), '30');
    const name = page.locator('#stage-1').getByLabel('Name');
    await name.fill('Ideas ');
    await page.keyboard.press('Enter');
    await shows(name, 'Ideas');
    await team.api('PATCH /api/stages/Ideas', { name: 'Later' });
    await shows(name, 'Later');
  });

  await t.test('a draft of an answer returns only to its own question', async () => {
    const answer = page.getByRole('textbox', { name: 'Your answer' });
    const ask = (number) =>
      team.api(`POST /api/cards/${number}/needs-input`, {
        questions: [{ prompt: 'Go on?', options: ['Yes', 'No'] }],
      });
    for (const number of [1, 2]) {
      await team.api(`POST /api/cards/${number}/move`, { stage: 'Code' });
      await ask(number);
    }
    await page.goto(`${url}/cards/1`);
    await page.getByLabel('Yes').check();
    await answer.fill('Half an ans');
    await comment.fill('For the first card');
    await page.goto(`${url}/cards/2`);
    assert.equal(await answer.inputValue(), '');
    assert.equal(await comment.inputValue(), '');
    await page.goBack();
    assert.equal(await answer.inputValue(), 'Half an ans');
    assert.equal(await page.getByLabel('Yes').isChecked(), true);

    await page.goto('about:blank');
    await team.api('POST /api/cards/1/answer', { answer: 'Sooner' });
    await ask(1);
    await page.goBack();
    assert.equal(await answer.inputValue(), '');
    assert.equal(await page.getByLabel('Yes').isChecked(), false);
    assert.deepEqual(await page.locator('.unsent pre').allInnerTexts(), ['Yes', 'Half an ans']);
    await press('Dismiss');
  });

  await t.test('a text waits for its picture, and stays if that fails', async () => {
    async function sendDuringAnUpload(stateAfterwards) {
      let letPass;
      network.uploadsMayPass = new Promise((resolve) => {
        letPass = resolve;
      });
      await pastePicture(comment);
      await comment.press('Control+Enter');
      await see('when the upload has finished');
      network.state = stateAfterwards;
      letPass();
    }

    await sendDuringAnUpload('down');
    await see('The file was not attached');
    assert.equal(await comment.inputValue(), 'For the first card');
    await sendDuringAnUpload('up');
    await shows(comment, '');
    const comments = (await card(1)).timeline.filter(({ type }) => type === 'comment');
    assert.deepEqual(
      comments.map(({ body }) => body),
      ['For the first card![Image](/api/attachments/1)\n'],
    );
  });

  await t.test('a new card outlasts a closed tab, and is made once and whole', async () => {
    const other = await page.context().newPage();
    await other.goto(url);
    await other.keyboard.press('c');
    await other.getByLabel('Title').fill('Three');
    await other.getByLabel('Blockers').fill('1, 2');
    await pastePicture(other.getByLabel('Description'));
    await eventually('it is uploaded', async () =>
      (await other.getByLabel('Description').inputValue()).includes('upload:'),
    );
    await other.close({ runBeforeUnload: true });
    await eventually('the draft is left', () =>
      page.evaluate(() => Object.keys(localStorage).some((key) => key.includes('new-card'))),
    );

    await page.goto(url);
    await page.keyboard.press('c');
    network.state = 'one-way';
    await press('Create');
    await see('does not answer. What you typed');
    network.state = 'up';
    await page.reload();
    await page.keyboard.press('c');
    await press('Create');
    await see('was not done twice');
    const { title, description, depends_on } = await card(3);
    assert.equal(title, 'Three');
    assert.equal(description, '![Image](/api/attachments/2)\n');
    assert.equal(depends_on.length, 2);
    assert.equal((await team.api('GET /api/cards')).length, 3);
  });

  await t.test('a lost reply drops no text, and a failed tick is taken back', async () => {
    await page.goto(`${url}/cards/3`);
    await page.getByText('Add a task').click();
    const task = page.getByLabel('New task');
    network.state = 'one-way';
    await task.fill('Sand');
    await task.press('Enter');
    await see('does not answer. What you typed');
    network.state = 'up';
    await task.fill('Sand it');
    await task.press('Enter');
    await see('An earlier try did arrive');
    assert.equal(await task.inputValue(), 'Sand it');
    assert.equal((await card(3)).sub_tasks.length, 1);

    const tick = page.getByRole('checkbox', { name: 'Sand' });
    await tick.waitFor();
    network.state = 'down';
    await tick.click();
    await see('Try that again');
    assert.equal(await tick.isChecked(), false);
    network.state = 'up';
    await tick.click();
    await eventually('it is ticked', async () => (await card(3)).sub_tasks[0].done);
  });

  await t.test('a prompt comes back with Back, and replaces no newer version', async () => {
    const flow = () => team.api('GET /api/flows/code');
    const leaveWith = async (prompt) => {
      await page.locator('#node-0 summary').first().click();
      await page.getByLabel('Prompt').first().fill(prompt);
      await page.goto(url);
    };
    await page.goto(`${url}/flows/code`);
    await leaveWith('Be brief.');
    await page.goBack();
    await press('Save');
    await see('Saved as version 2');
    assert.equal((await flow()).nodes[0].run, 'Be brief.');

    await page.reload();
    await leaveWith('Be thorough.');
    await team.api('POST /api/stages', { name: 'Polish', type: 'work', before: 'Ship' });
    await team.api('PUT /api/flows/code', { ...(await flow()), trigger: { stage: 'Polish' } });
    await page.goBack();
    await see('saved version 3 while you were editing');
    assert.equal(await page.getByLabel('Prompt').first().inputValue(), 'Be thorough.');
    await press('Discard');
    await shows(page.getByLabel('Prompt').first(), 'Be brief.');

    await page.locator('#version-3 .line.add', { hasText: 'stage: Polish' }).waitFor();
    await page.getByRole('link', { name: 'Version 2' }).click();
    await press('Go back to this');
    await see('Going back would change nothing');
    assert.equal((await flow()).version, 4);
    assert.equal((await flow()).trigger.stage, 'Code');
    await team.api('DELETE /api/stages/Polish');
    await page.getByRole('link', { name: 'Version 3' }).click();
    await see('Its stage, Polish, is gone');
  });

  await t.test('when access ends, the text stays in reach and the page says so', async () => {
    await page.goto(`${url}/cards/2`);
    await page.getByLabel('Edit description').click();
    await page.locator('#edit-description textarea').fill('Unsaved');
    team.relay('user', 'remove', 'Ann');
    await see('This browser is no longer signed in');
    await page.waitForResponse((response) => response.status() === 401);
    assert.equal(await page.locator('#edit-description textarea').inputValue(), 'Unsaved');
    await press('Cancel');
    await see('Sign in with a link');
  });
});
