// A reviewer tries two cards' apps from Review, and neither app gets the board's cookie.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { assertAccessible } from './accessibility.js';
import { button } from './actions.js';
import { Team, eventually, launch, serveHttp } from './support.js';

const browser = await launch();
after(() => browser.close());

const APP = readFileSync(new URL('../../fixtures/preview-app.py', import.meta.url));
// A version manager's shim would look for Python in the test's empty home.
const PYTHON = execFileSync('python3', ['-c', 'import sys; print(sys.executable, end="")']);

/** Presses Preview on a card's Review, and follows the link. */
async function openPreview(team, context, card) {
  const review = await context.newPage();
  await review.goto(`${team.url}/cards/${card}/review`);
  await button(review, 'Preview').click();
  const opened = context.waitForEvent('page');
  await review.locator('#preview-link').click();
  const app = await opened;
  const helper = `/proc/${await app.locator('#helper').innerText()}`;
  assert.ok(existsSync(helper));
  return { review, app, helper, url: new URL(app.url()) };
}

async function untilGone({ helper, url }) {
  await eventually('its helper has ended', () => !existsSync(helper));
  const isClosed = () =>
    fetch(url).then(
      () => false,
      () => true,
    );
  await eventually('its port is closed', isClosed);
}

test('two cards are previewed by the button, and never get the cookie', async (t) => {
  const team = await Team.start(t, { runner: false });
  team.write('repo/app.py', APP);
  team.sh('git add -A; git commit -qm App');
  team.env.PATH = `${String(PYTHON).replace(/\/[^/]+$/, '')}:${team.env.PATH}`;
  const runner = team.startRunner();
  for (const heading of ['First', 'Second']) {
    team.createWork(heading, `echo ${heading} > heading.txt; finish`);
  }
  for (const card of [1, 2]) await team.api(`GET /api/cards/${card}?wait=60`);
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/cards/1/review`);
  await page.getByText('the board needs a preview_command').waitFor();

  team.relay('settings', 'preview_command', 'echo "<b>No module</b>"; exit 3');
  await button(page, 'Preview').click();
  await page.locator('#preview').getByText('exited with code 3').first().waitFor();
  await page.locator('#preview .log').getByText('\n<b>No module</b>\n').last().waitFor();

  team.relay('settings', 'preview_command', 'rm heading.txt; python3 app.py');
  await button(page, 'Preview').click();
  await page.getByText('first page answered with HTTP error 500').waitFor();
  await page.locator('#preview .log').getByText('There is no heading.txt').waitFor();
  await assertAccessible(page);
  await button(page, 'Stop').click();
  await button(page, 'Preview').waitFor();

  team.relay('settings', 'preview_command', 'python3 app.py');
  const first = await openPreview(team, page.context(), 1);
  const second = await openPreview(team, page.context(), 2);
  assert.equal(await first.app.locator('h1').innerText(), 'First');
  assert.equal(await second.app.locator('h1').innerText(), 'Second');
  assert.equal(await first.app.locator('#cookie').innerText(), '');
  await first.review.locator('#preview summary').click();
  await first.review.getByText('The stand-in is starting.').waitFor();
  await assertAccessible(first.review);

  // The app sends the browser to the board's host name: on its own ports, and on a plain server's.
  const [{ name, value: secret }] = await page.context().cookies(team.url);
  const cookieSentTo = async (port) => {
    await first.app.goto(`${first.url}go?http://${new URL(team.url).hostname}:${port}/`);
    return first.app.locator('#cookie').innerText();
  };
  const plain = await serveHttp(t, (request, response) => {
    response.setHeader('Content-Type', 'text/html');
    response.end(`<p id="cookie">${request.headers.cookie}`);
  });
  assert.equal(await cookieSentTo(new URL(plain).port), `${name}=${secret}`);
  for (const port of [first.url.port, Number(first.url.port) + 1]) {
    assert.equal(await cookieSentTo(port), `${name}=${'x'.repeat(secret.length)}`);
  }

  await button(first.review, 'Stop').click();
  await untilGone(first);
  await team.kill(runner, 'SIGTERM');
  await untilGone(second);
  await second.review.getByText('No runner that could start this preview').waitFor();
  await second.review.getByText('relay preview RLY-2').waitFor();
});
