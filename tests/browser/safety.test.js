// Text stays text, only the board's own pages can write, and everyone can use them.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { assertAccessible } from './accessibility.js';
import { DEMO_PAGES, Team, eventually, launch, serveHttp } from './support.js';

const browser = await launch();
after(() => browser.close());

const MARKUP = '<img src=x id=injected onerror=alert(1)>';

/** Makes an authority, and a certificate for the host that it has signed. */
function makeCertificates(team, host) {
  team.sh(`
    cd ..
    request() { openssl req -x509 -newkey rsa:2048 -nodes "$@" 2> /dev/null; }
    request -subj /CN=authority -keyout ca-key.pem -out ca.pem
    request -subj /CN=relay.test -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca-key.pem \\
      -addext subjectAltName=IP:${host} -addext basicConstraints=CA:FALSE`);
}

function nginxConfig(outside, inside) {
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  return `
    daemon off;
    master_process off;
    pid nginx.pid;
    error_log stderr notice;
    events {}
    http {
      access_log off;
      ${folders.map((name) => `${name}_temp_path ${name};`).join(' ')}
      server {
        listen ${outside} ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        location /hook { return 204; }
        location / { proxy_pass http://${inside}; }
      }
    }`;
}

test('markup stays text in every field, log, file name, diff and attachment', async (t) => {
  const team = await Team.start(t);
  const page = await team.signIn(browser, team.invite(MARKUP, 'admin'));
  const origins = new Set();
  page.on('request', (request) => origins.add(new URL(request.url()).origin));
  const text = [
    `${MARKUP}</textarea><script>alert(1)</script>`,
    '[link](javascript:alert(1)) ![remote](http://127.0.0.1:9/x.png)',
  ].join('\n\n');
  const description = `echo '${MARKUP}' | tee '${MARKUP}.js'; finish '${MARKUP}'`;
  await team.api('POST /api/cards', {
    title: MARKUP,
    tag: '<b id=injected>',
    stage: 'Next up',
    description,
    spec: text,
    plan: text,
    acceptance_criteria: text,
  });
  await team.api('POST /api/cards/1/comments', { body: text });
  await team.api('POST /api/cards/1/tasks', { tasks: [{ title: MARKUP, body: text }] });
  await team.api('POST /api/stages', { name: '<b id=injected>', type: 'queue', before: 'Backlog' });
  const svg = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>';
  await team.api('POST /api/cards/1/attachments', {
    filename: `${MARKUP}.svg`,
    data_base64: btoa(svg),
  });
  await team.api('GET /api/cards/1?wait=60');

  await team.api('PUT /api/triggers/marked', { title: MARKUP, description: text });
  const paths = [
    '/',
    '/inbox',
    '/cards/1',
    '/cards/1/run#attempt-1',
    '/cards/1/review',
    '/settings',
    `/search?q=${MARKUP}`,
    `/cards/${MARKUP}`,
  ];
  const injected = page.locator('#injected, body script, [href^="javascript"], img[src^="http"]');
  for (const path of paths) {
    await page.goto(team.url + path);
    await page.locator(path.includes('run') ? '#log-1' : 'main', { hasText: MARKUP }).waitFor();
    assert.equal(await injected.count(), 0, path);
  }
  assert.deepEqual([...origins], [team.url]);
  await page.goto(`${team.url}/cards/1`);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.locator('#attachments a').click(),
  ]);
  assert.equal(readFileSync(await download.path(), 'utf8'), svg);
});

test('a page on another port cannot write, even with the cookie that it is sent', async (t) => {
  const team = await Team.start(t, { runner: false });
  const page = await team.signIn(browser);
  const [{ httpOnly, sameSite }] = await page.context().cookies();
  assert.equal(httpOnly, true);
  assert.equal(sameSite, 'Lax');
  let cookie;
  const devServer = await serveHttp(t, (request, response) => {
    cookie ??= request.headers.cookie;
    response.setHeader('Set-Cookie', 'other=é').end();
  });
  await page.goto(devServer);
  const reading = await fetch(`${team.url}/settings`, { headers: { cookie } });
  assert.equal(reading.status, 200, 'the cookie that it was sent is a real one');
  const create = { method: 'POST', body: '{"title": "Forged"}' };
  await page.evaluate(
    ([url, create]) => fetch(url, { ...create, mode: 'no-cors', credentials: 'include' }),
    [`${team.url}/api/cards`, create],
  );
  const status = async (headers) =>
    (await fetch(`${team.url}/api/cards`, { ...create, headers })).status;
  assert.equal(await status({ cookie, origin: team.url }), 401);
  assert.equal(await status({ cookie, origin: devServer }), 403);
  assert.deepEqual(await team.api('GET /api/cards'), []);

  await page.goto(`${team.url}/settings`);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByText('Sign in with a link').waitFor();
});

test('removing a person ends their browser, their links and their keys', async (t) => {
  const team = await Team.start(t, { runner: false });
  const page = await team.signIn(browser, team.invite('Member'));
  const unused = team.invite('Member');
  assert.equal((await fetch(unused)).status, 200);
  assert.match(team.relay('user', 'list'), /Member/);
  await page.goto(`${team.url}/settings`);
  await page.getByText('Only an admin can change these').waitFor();
  team.relay('user', 'remove', 'member');
  await page.getByText('Sign in with a link').waitFor();
  assert.equal((await fetch(unused)).status, 401);
  assert.doesNotMatch(team.relay('user', 'list'), /Member/);
});

test('it works behind nginx with TLS', async (t) => {
  // An address of its own, so that nothing else takes the ports before they are used.
  const host = `127.251.${(process.pid >> 8) & 255}.${1 + (process.pid % 250)}`;
  const outside = `${host}:28443`;
  const inside = `${host}:28080`;
  const team = await Team.start(t, {
    runner: false,
    listen: inside,
    flags: ['--public-url', `https://${outside}`],
  });
  makeCertificates(team, host);
  const config = team.write('nginx.conf', nginxConfig(outside, inside));
  team.env.PATH += ':/usr/sbin';
  team.spawn('nginx', ['-p', team.folder, '-e', 'stderr', '-c', config]);
  await eventually('nginx listens', () => team.sh('ls ..').includes('nginx.pid'));

  const page = await team.signIn(browser);
  const [cookie] = await page.context().cookies();
  assert.equal(page.url(), `https://${outside}/`);
  assert.equal(cookie.secure, true);
  await page.keyboard.press('c');
  await page.keyboard.type('Through the proxy\n');
  await page.locator('.tile').waitFor();
  team.env.RELAY_URL = `https://${outside}`;
  assert.throws(() => team.relay('board'), /is not trusted.*SSL_CERT_FILE/);
  team.env.SSL_CERT_FILE = `${team.folder}/ca.pem`;
  team.relay('create', 'From elsewhere');
  await page.getByText('From elsewhere').waitFor();

  team.relay('notify', 'set', 'own', 'webhook', `https://${outside}/hook`);
  assert.throws(() => team.relay('notify', 'test', 'own'), /certificate/);
  await team.kill(team.daemon, 'SIGTERM');
  await team.serve(inside, ['--public-url', `https://${outside}`]);
  assert.match(team.relay('notify', 'test', 'own'), /The test arrived/);
});

test('axe finds nothing serious on any page, and none overflows a phone', async (t) => {
  const team = await Team.demo(t);
  const page = await team.signIn(browser, team.link);
  const others = ['/cards/7', '/cards/7/run', '/cards/7/review', '/join/used', '/?capture'];
  for (const path of [...Object.values(DEMO_PAGES), ...others]) {
    await page.goto(team.url + path);
    if (path.endsWith('capture')) await page.keyboard.press('c');
    await assertAccessible(page);
  }
});
