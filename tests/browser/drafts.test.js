// Whose unsent text a browser shows, when it has several tabs or several people.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

test('drafts are kept for the person who wrote them', async (t) => {
  const team = await Team.start(t, { runner: false });
  await team.api('POST /api/cards', { title: 'One' });
  const linkFor = (name) => team.relay('user', 'add', name, '--field', 'link');
  const page = await team.signIn(browser, linkFor('Ann'));
  const cardUrl = `${team.url}/cards/RLY-1`;
  const commentIn = (tab) => tab.getByLabel('Comment');
  const storedText = () => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));

  async function writeInANewTab(text) {
    const tab = await page.context().newPage();
    await tab.goto(cardUrl);
    await commentIn(tab).fill(text);
    return tab;
  }

  async function signInAs(name) {
    await page.goto(linkFor(name));
    await page.getByRole('button', { name: 'Sign in' }).click();
    await page.locator('#joined:not([hidden])').waitFor();
  }

  await t.test('two tabs that are closed leave both of their texts', async () => {
    for (const tab of [await writeInANewTab('First tab'), await writeInANewTab('Second tab')]) {
      const text = await commentIn(tab).inputValue();
      await tab.close({ runBeforeUnload: true });
      await eventually('the draft is left', async () => (await storedText()).includes(text));
    }
    await page.goto(cardUrl);
    assert.equal(await commentIn(page).inputValue(), 'Second tab');
    assert.match(await page.locator('.unsent').innerText(), /in another tab[^]*First tab/);
  });

  await t.test('the next person sees none of them, even in a tab that was open', async () => {
    const tab = await writeInANewTab('Still open');
    await signInAs('Bob');
    await team.api('POST /api/cards/1/comments', { body: 'News' });
    await eventually('the open tab is emptied', async () => (await commentIn(tab).inputValue().catch(() => null)) === '');
    await tab.close();
    await page.goto(cardUrl);
    assert.equal(await commentIn(page).inputValue(), '');
    assert.equal(await page.locator('.unsent').count(), 0);

    await signInAs('Ann');
    await page.goto(cardUrl);
    assert.equal(await commentIn(page).inputValue(), 'Still open');
    assert.equal(await page.locator('.unsent').count(), 2);
  });

  await t.test('signing out asks, and then deletes them', async () => {
    await page.goto(`${team.url}/settings`);
    page.context().removeAllListeners('dialog');
    const asked = [];
    page.on('dialog', (dialog) => (asked.push(dialog.message()) === 1 ? dialog.dismiss() : dialog.accept()));
    await page.getByRole('button', { name: 'Sign out' }).click();
    assert.deepEqual(asked, ['You have text that is not sent, on /cards/RLY-1. Sign out, and delete it?']);
    assert.match(await storedText(), /Still open/);
    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.locator('main.notice').waitFor();
    assert.doesNotMatch(await storedText(), /relay-draft/);
  });
});
