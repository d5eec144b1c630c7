// A real daemon and runner in a private home, and a real browser.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';

const ROOT = join(import.meta.dirname, '../..');
export const RELAY = process.env.RELAY ?? join(ROOT, 'target/debug/relay');
const TIMEOUT_MS = 60_000;
const KEY = 'admin-key-for-the-tests';

// Runs the card's description as a shell script, as the agent of the Rust tests does.
const AGENT = `
prompt=$(cat)
case $prompt in *'# Their message'*) echo "I am working on $(ls *.txt)."; exit;; esac
beside_the_card=$(printf '%s' "$prompt" | sed '/^# Card /,/^# Where you work/d')
told() { case $beside_the_card in *Guidance*"$1"*) true;; *) false;; esac; }
finish() { git add -A && git commit -qm Work && relay outcome succeeded --detail "$1"; }
eval "$(relay card "$RELAY_REF" --field description)"`;

/** Waits until `look` finds something, and returns that. */
export async function eventually(what, look) {
  const deadline = Date.now() + TIMEOUT_MS;
  while (Date.now() < deadline) {
    const found = await look();
    if (found) return found;
    await sleep(25);
  }
  throw new Error(`never saw that ${what}`);
}

/** Starts Chromium. Its headless shell has the same engine and no window, for half the CPU time. */
export function launch(program = 'chromium-headless-shell') {
  const onThePath = () => execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' });
  const executablePath = process.env.CHROMIUM ?? onThePath().trim();
  return chromium.launch({
    executablePath,
    args: ['--no-sandbox', '--disable-gpu', '--disable-quic', '--ignore-certificate-errors'],
  });
}

/** Serves HTTP on loopback until the test ends, and returns the address. */
export async function serveHttp(t, respond) {
  const server = createServer(respond).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A board with its repository, its processes and the browsers that are signed in to it. */
export class Team {
  folder = mkdtempSync(join(tmpdir(), 'relay-browser-'));
  env = {
    PATH: process.env.PATH,
    HOME: this.folder,
    SHARED: join(this.folder, 'shared'),
    GIT_CONFIG_NOSYSTEM: '1',
  };
  processes = [];
  contexts = [];
  problems = [];

  static async start(t, { runner = true, listen = '127.0.0.1:0', flags = [] } = {}) {
    const team = new Team();
    t?.after(() => team.end());
    mkdirSync(join(team.folder, 'repo'));
    mkdirSync(team.env.SHARED);
    team.write('.gitconfig', '[user]\nname = Tester\nemail = tester@example.com\n');
    team.write(
      'repo/.relay/runner.json',
      JSON.stringify({ heartbeat_interval: 1, allow: { write: ['$SHARED'] } }),
    );
    team.sh(`
      git init -qb main
      echo '! grep -r --include=*.txt BUG .' > test.sh
      git add -A
      git commit -qm First`);
    const template = JSON.parse(readFileSync(join(ROOT, 'flows/templates/simple.json')));
    const command = `sh ${team.write('shared/agent.sh', AGENT)}`;
    template.harnesses = [{ key: 'script', command, resume_command: command }];
    template.agents = [{ name: 'Script', harness: 'script' }];
    template.settings = { verify_command: 'sh test.sh', default_agent: 'Script' };
    team.env.RELAY_ADMIN_KEY = KEY;
    team.env.RELAY_TEMPLATE = team.write('template.json', JSON.stringify(template));
    await team.serve(listen, flags);
    team.env.RELAY_URL = team.url;
    team.env.RELAY_API_KEY = KEY;
    if (runner) team.startRunner();
    return team;
  }

  /** `relay demo`, and the link that it prints. */
  static async demo(t) {
    const team = new Team();
    t?.after(() => team.end());
    mkdirSync(join(team.folder, 'repo'));
    team.env.TMPDIR = team.folder;
    const demo = team.spawn(RELAY, ['demo']);
    await eventually('the demo has four cards that need a person', () =>
      ['RLY-1', 'RLY-2', 'RLY-5', 'RLY-10'].every((card) =>
        demo.output.includes(`${card} needs you`),
      ),
    );
    await eventually('two cards have landed', () => demo.output.split('landed on').length > 2);
    for (const card of ['RLY-1', 'RLY-10']) {
      await eventually(`${card} is measured`, () => demo.output.includes(`${card} evidence: succ`));
    }
    team.link = demo.output.match(/http:\S+\/join\/\S+/)[0];
    team.url = new URL(team.link).origin;
    return team;
  }

  async serve(listen, flags = []) {
    this.daemon = this.spawn(RELAY, ['serve', '--data', '../data', '--listen', listen, ...flags]);
    await eventually('the daemon listens', () => this.daemon.output.includes('\n'));
    this.url ??= listen.endsWith(':0')
      ? this.daemon.output.match(/http:[^\s,]+/)[0]
      : `http://${listen}`;
  }

  startRunner(...flags) {
    return this.spawn(RELAY, ['start', ...flags]);
  }

  /** Starts a process, and gathers what it prints in its `output`. */
  spawn(program, args) {
    const child = spawn(program, args, { cwd: join(this.folder, 'repo'), env: this.env });
    child.output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        child.output += text;
      });
    }
    this.processes.push(child);
    return child;
  }

  async kill(child, signal = 'SIGKILL') {
    const isRunning = child.exitCode === null && child.signalCode === null;
    if (isRunning && child.kill(signal)) await once(child, 'exit');
  }

  write(name, text) {
    const path = join(this.folder, name);
    mkdirSync(join(path, '..'), { recursive: true });
    writeFileSync(path, text);
    return path;
  }

  sh(script) {
    return execFileSync('sh', ['-ec', script], {
      cwd: join(this.folder, 'repo'),
      env: this.env,
      encoding: 'utf8',
    }).trim();
  }

  relay(...args) {
    return execFileSync(RELAY, args, {
      cwd: join(this.folder, 'repo'),
      env: this.env,
      encoding: 'utf8',
    }).trim();
  }

  /** Makes a link that signs a person in. */
  invite(name, role = 'member') {
    return this.relay('user', 'add', name, '--role', role, '--field', 'link');
  }

  /** Makes a card for the agent, which runs `script` at each of its steps. */
  createWork(title, script) {
    this.relay('create', title, '--stage', 'Next up', '--description', script);
  }

  async api(request, body) {
    const [method, path] = request.split(' ');
    const response = await fetch(this.url + path, {
      method,
      headers: { Authorization: `Bearer ${KEY}` },
      body: JSON.stringify(body),
    });
    const reply = await response.json();
    if (reply.error) throw new Error(reply.error.message);
    return reply.data ?? reply;
  }

  /** Opens a browser for one person. A script error or a breach of policy fails the test. */
  async signIn(browser, link = this.relay('open', '--field', 'link')) {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
    this.contexts.push(context);
    context.setDefaultTimeout(TIMEOUT_MS);
    context.on('weberror', (error) => this.problems.push(error.error().message));
    context.on('console', (message) => {
      if (message.text().includes('Content Security Policy')) this.problems.push(message.text());
    });
    context.on('dialog', (dialog) => {
      if (dialog.type() !== 'confirm')
        this.problems.push(`a page opened a dialog: ${dialog.type()}`);
      return dialog.accept();
    });
    const page = await context.newPage();
    await page.goto(link);
    await page.getByRole('button', { name: 'Sign in' }).press('Enter');
    await page.locator('[data-live], #joined:not([hidden])').waitFor();
    await page.waitForLoadState();
    return page;
  }

  async end() {
    for (const context of this.contexts) await context.close();
    for (const child of this.processes) await this.kill(child);
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 20 });
    if (this.problems.length) throw new Error(this.problems.join('\n'));
  }
}

/** The pages of the demo that have something on them. */
export const DEMO_PAGES = {
  board: '/',
  inbox: '/inbox',
  card: '/cards/RLY-2',
  run: '/cards/RLY-5/run',
  running: '/cards/RLY-6/run',
  review: '/cards/RLY-10/review',
  sound: '/cards/RLY-1/review',
  experiment: '/cards/RLY-10/evidence/old_tests_pass',
  runners: '/runners',
  settings: '/settings',
  search: '/search?q=function',
  map: '/map',
  flows: '/flows',
  flow: '/flows/code',
  insights: '/insights',
};

/** Each built-in flow and one of 25 nodes, by name, made to fit the stage Code. */
export function everyFlow() {
  const builtIn = readdirSync(join(ROOT, 'flows/flows')).map((name) => `flows/flows/${name}`);
  return [...builtIn, 'fixtures/large-flow.json'].map((file) => {
    const original = JSON.parse(readFileSync(join(ROOT, file)));
    const flow = { ...original, key: 'code', trigger: { stage: 'Code' } };
    return { name: basename(file, '.json'), flow };
  });
}
