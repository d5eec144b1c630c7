// Plays docs/tutorial.md on its sample project, with the real Claude Code and the model stub.

import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { RELAY, Team, eventually } from './support.js';

const FIXTURES = join(import.meta.dirname, '../../fixtures');
const MODEL_STUB = join(FIXTURES, 'model-stub');
const DESCRIPTION = 'People can sign up with a password of one letter. Set a minimum length.';
const REJECTION =
  'People with an old, short password must still get in. ' +
  'Check the length only in signUp, and put the test back.';

function makeTheShop(team) {
  cpSync(join(FIXTURES, 'tutorial/shop'), join(team.folder, 'shop'), { recursive: true });
  // A team's commands run in `repo`, and the board takes its name from the real folder.
  symlinkSync('shop', join(team.folder, 'repo'));
  team.write('.gitconfig', '[user]\nname = Ada\nemail = ada@example.com\n');
  team.sh(`
    git init -qb main
    git add -A
    git commit -qm 'Add accounts'
    git init -q --bare -b main "$HOME/shop.git"
    git remote add origin "$HOME/shop.git"
    git push -qu origin main`);
}

async function startTheModel(team) {
  const stub = team.spawn(MODEL_STUB, ['--script', join(FIXTURES, 'tutorial/model.json')]);
  const url = await eventually('the model stub listens', () => stub.output.match(/http:\S+(?=\n)/));
  const exports = team.sh(`"${MODEL_STUB}" env claude --url ${url[0]} --home "$HOME"`);
  for (const [, name, value] of exports.matchAll(/^export (\w+)='?(.*?)'?$/gm)) {
    team.env[name] = value;
  }
  team.env.PATH = `${join(FIXTURES, 'agent-clis/node_modules/.bin')}:${team.env.PATH}`;
}

async function startRelay(team) {
  const up = team.spawn(RELAY, ['up', '--listen', '127.0.0.1:0']);
  await eventually('the tests pass on the base', () => up.output.includes('The tests pass on'));
  team.url = up.output.match(/http:\S+/)[0];
}

function waitForStatus(team, status) {
  const isThere = () => team.relay('card', '1', '--field', 'status') === status;
  return eventually(`the card is ${status}`, isThere);
}

async function waitForReview(team) {
  await waitForStatus(team, 'in_review');
  team.relay('evidence', '1', '--wait');
}

/** Takes the tutorial's card up to its approval, and calls `photograph` for each picture. */
export async function playTheTutorial(browser, photograph) {
  const team = new Team();
  try {
    makeTheShop(team);
    await startTheModel(team);
    await startRelay(team);
    const page = await team.signIn(browser);

    team.createWork('Reject short passwords', DESCRIPTION);
    await waitForStatus(team, 'needs_input');
    await photograph(page, `${team.url}/inbox`, 'tutorial-question', 340);

    team.relay('answer', '1', '12 characters');
    await waitForReview(team);
    await photograph(page, `${team.url}/cards/1/review`, 'tutorial-warnings', 648);

    team.relay('reject', '1', REJECTION);
    await waitForReview(team);
    await photograph(page, `${team.url}/cards/1/review`, 'tutorial-approve', 676);
  } finally {
    await team.end();
  }
}
