// What an admin does in pages, with no command: triggers, channels, runners and flows.

import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { answerQuestions, button, seeConfirmation } from './actions.js';
import { Team, eventually, launch, serveHttp } from './support.js';

const browser = await launch();
after(() => browser.close());

function signature(secret, body) {
  return `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
}

test('an admin needs no command', async (t) => {
  const team = await Team.start(t, { runner: false });
  const page = await team.signIn(browser);
  const person = answerQuestions(page);
  const form = (name) => page.getByRole('form', { name, exact: true });
  const storedText = () => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));

  async function save(name) {
    await button(form(name), 'Save').click();
    await seeConfirmation(page, 'Saved.');
  }

  await t.test('a poll is added and edited, and says what it waits for', async () => {
    await page.goto(`${team.url}/settings`);
    await page.getByText('Take issues from GitHub').click();
    await page.locator('#add-poll').getByLabel('Name').fill('backlog');
    await button(page, 'Start polling').click();
    const row = page.locator('#trigger-backlog');
    await row.getByText('GitHub issues labelled relay').waitFor();
    await row.locator('.error-text').waitFor();
    await page.getByLabel('Edit backlog').click();
    await form('backlog').getByLabel('Label').fill('agents');
    await save('backlog');
    await row.getByText('GitHub issues labelled agents').waitFor();
    await team.api('DELETE /api/triggers/backlog');
  });

  await t.test('a trigger is edited, and keeps its secret until that is replaced', async () => {
    const trigger = {
      preset: 'github-issue',
      tag: 'bug',
      stage: 'Next up',
      secret: 'first-secret',
    };
    const before = await team.api('PUT /api/triggers/issues', trigger);
    async function statusOfADelivery(secret) {
      const headers = { 'X-Hub-Signature-256': signature(secret, '{}') };
      const response = await fetch(before.url, { method: 'POST', headers, body: '{}' });
      return response.status;
    }

    await page.goto(`${team.url}/settings`);
    await page.getByLabel('Edit issues').click();
    assert.equal(await form('issues').getByLabel('Condition').inputValue(), before.when);
    assert.doesNotMatch(await page.content(), /first-secret/);
    await form('issues').getByLabel('Title').fill('From GitHub');
    await save('issues');
    assert.deepEqual(await team.api('GET /api/triggers'), [{ ...before, title: 'From GitHub' }]);
    assert.equal(await statusOfADelivery('first-secret'), 200);

    await form('issues').getByLabel('Tag').fill('unsent-tag');
    await form('issues').getByLabel('Secret').fill('second-secret');
    assert.match(await storedText(), /unsent-tag/);
    assert.doesNotMatch(await storedText(), /second-secret/);
    await save('issues');
    assert.equal(await form('issues').getByLabel('Secret').inputValue(), '');
    assert.equal(await statusOfADelivery('first-secret'), 401);
    assert.equal(await statusOfADelivery('second-secret'), 200);
  });

  await t.test('a schedule is edited, and a wrong one is refused with its text kept', async () => {
    await team.api('PUT /api/triggers/nightly', { cron: '0 3 * * *', title: 'Tidy up' });
    await page.getByLabel('Edit nightly').click();
    const schedule = form('nightly').getByLabel('Schedule');
    await schedule.fill('at three');
    await button(form('nightly'), 'Save').click();
    await page.getByRole('alert').getByText('is not a schedule').waitFor();
    assert.equal(await schedule.inputValue(), 'at three');
    await schedule.fill('0 4 * * *');
    await save('nightly');
    await page.locator('#trigger-nightly code', { hasText: '0 4 * * *' }).waitFor();
  });

  await t.test('a channel is edited, and keeps its URL and secret unless replaced', async () => {
    const deliveries = [];
    const receiver = await serveHttp(t, async (request, response) => {
      const isSigned =
        request.headers['x-hub-signature-256'] ===
        signature('signing-secret', await buffer(request));
      deliveries.push({ path: request.url, isSigned });
      response.end();
    });
    async function sendATest() {
      await button(page, 'Send a test').click();
      await seeConfirmation(page, 'The test arrived.');
      return deliveries.at(-1);
    }

    const channel = { kind: 'webhook', url: `${receiver}/hidden-path`, secret: 'signing-secret' };
    await team.api('PUT /api/channels/team', channel);
    await page.getByLabel('Edit team').click();
    assert.doesNotMatch(await page.content(), /hidden-path|signing-secret/);
    await form('team').getByLabel('A card fails').check();
    await form('team').getByLabel('A card lands').check();
    await save('team');
    const [{ events }] = await team.api('GET /api/channels');
    assert.deepEqual(events, ['failed', 'landed']);
    assert.deepEqual(await sendATest(), { path: '/hidden-path', isSigned: true });

    await form('team').getByLabel('URL').fill(`${receiver}/new-path`);
    await save('team');
    assert.deepEqual(await sendATest(), { path: '/new-path', isSigned: true });
  });

  await t.test('a runner shows the line that mends it, and is removed when gone', async () => {
    const { runner_version: version } = await team.api('GET /api/version');
    const checkIn = { runner: { name: 'laptop', version }, capacity: { exclusive: 1 } };
    const heartbeat = (more) => team.api('POST /api/node-jobs/heartbeat', { ...checkIn, ...more });
    const lines = { install: 'install-script --now', sign_in: 'script sign-in' };
    await team.api('PUT /api/harnesses/script', { command: 'script', ...lines });
    await page.context().grantPermissions(['clipboard-read']);
    await page.goto(`${team.url}/runners`);
    const runner = page.getByRole('article', { name: 'laptop' });

    await heartbeat({ harnesses: [] });
    await runner.locator('pre', { hasText: lines.install }).waitFor();
    await heartbeat({ harnesses: [{ key: 'script', installed: true, signed_in: false }] });
    await runner.locator('pre', { hasText: lines.sign_in }).waitFor();
    await button(runner, 'Copy').click();
    await seeConfirmation(page, 'Copied.');
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), lines.sign_in);
    assert.equal(await button(runner, 'Remove').count(), 0);

    await heartbeat({ leaving: true });
    person.agrees = true;
    await button(runner, 'Remove').click();
    await page.getByText('No runner has called in').waitFor();
    assert.match(person.asked.at(-1), /^Remove the runner laptop\?/);
  });

  await t.test('a flow is removed from its page, after a question', async () => {
    const keys = async () => (await team.api('GET /api/flows')).map(({ key }) => key);
    await page.goto(`${team.url}/flows/ship`);
    person.agrees = false;
    await button(page, 'Remove flow').click();
    await page.getByText('Nothing was changed.').waitFor();
    assert.deepEqual(await keys(), ['code', 'ship']);

    person.agrees = true;
    await button(page, 'Remove flow').click();
    await eventually('the list of flows opens', () => page.url().endsWith('/flows'));
    await seeConfirmation(page, 'Removed the flow ship.');
    assert.deepEqual(await keys(), ['code']);
  });
});
