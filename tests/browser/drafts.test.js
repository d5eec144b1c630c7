// Whose unsent text a browser shows, when it has several tabs or several people.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { answerQuestions, messageBox } from './actions.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

test('drafts are kept for the person who wrote them', async (t) => {
  const team = await Team.start(t, { runner: false });
  await team.api('POST /api/cards', { title: 'One' });
  const page = await team.signIn(browser, team.invite('Ann'));
  const cardUrl = `${team.url}/cards/RLY-1`;
  const storedText = () => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));

  async function writeInANewTab(text) {
    const tab = await page.context().newPage();
    await tab.goto(cardUrl);
    await messageBox(tab).fill(text);
    return tab;
  }

  async function signInAs(name) {
    await page.goto(team.invite(name));
    await page.getByRole('button', { name: 'Sign in' }).click();
    await page.locator('#joined:not([hidden])').waitFor();
  }

  await t.test('two tabs that are closed leave both of their texts', async () => {
    for (const tab of [await writeInANewTab('First tab'), await writeInANewTab('Second tab')]) {
      const text = await messageBox(tab).inputValue();
      await tab.close({ runBeforeUnload: true });
      await eventually('the draft is left', async () => (await storedText()).includes(text));
    }
    await page.goto(cardUrl);
    assert.equal(await messageBox(page).inputValue(), 'Second tab');
    assert.match(await page.locator('.unsent').innerText(), /in another tab[^]*First tab/);
  });

  await t.test('the next person sees none of them, even in a tab that was open', async () => {
    const tab = await writeInANewTab('Still open');
    await signInAs('Bob');
    await team.api('POST /api/cards/1/comments', { body: 'News' });
    await eventually('the open tab is emptied', async () => {
      // Reading fails if the tab is reloading just then.
      const text = await messageBox(tab)
        .inputValue()
        .catch(() => null);
      return text === '';
    });
    await tab.close();
    await page.goto(cardUrl);
    assert.equal(await messageBox(page).inputValue(), '');
    assert.equal(await page.locator('.unsent').count(), 0);

    await signInAs('Ann');
    await page.goto(cardUrl);
    assert.equal(await messageBox(page).inputValue(), 'Still open');
    assert.equal(await page.locator('.unsent').count(), 2);
  });

  await t.test('signing out asks, and then deletes them', async () => {
    await page.goto(`${team.url}/settings`);
    const person = answerQuestions(page);
    await page.getByRole('button', { name: 'Sign out' }).click();
    await eventually('it has asked', () => person.asked.length > 0);
    assert.deepEqual(person.asked, [
      'You have text that is not sent, on /cards/RLY-1. Sign out, and delete it?',
    ]);
    assert.match(await storedText(), /Still open/);
    person.agrees = true;
    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.locator('main.notice').waitFor();
    assert.doesNotMatch(await storedText(), /relay-draft/);
  });
});
