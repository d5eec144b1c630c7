// A member ticks a review comment to make it a rule, and looks after the rules in Settings.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertAccessible } from './accessibility.js';
import { button, seeConfirmation } from './actions.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

const RULE = 'Write <b>whole</b> sentences.';

test('a ticked comment becomes a rule, which Settings lists and removes', async (t) => {
  const team = await Team.start(t);
  team.createWork('Greet', "printf 'hi\\nbye\\n' >> greeting.txt; finish Done.");
  await team.api('GET /api/cards/1?wait=60');
  const ann = await team.signIn(browser, team.invite('Ann'));
  await ann.goto(`${team.url}/cards/RLY-1/review`);
  const box = (line) => ann.locator('.comment', { hasText: `Your comment on line ${line}` });

  await button(ann, 'Comment on new line 1').click();
  await box(1).getByText('Remember as a rule').click();
  await box(1).getByRole('textbox').fill('x'.repeat(1001));
  await button(ann, 'Comment on new line 2').click();
  await ann.keyboard.type('Only here.');
  await eventually('both drafts are saved', async () => {
    const reply = await ann.request.get(`${team.url}/api/cards/1/draft-comments`);
    return (await reply.json()).data.length === 2;
  });
  await ann.reload();
  await ann.getByText('Your 2 comments go with Request changes. That adds a rule.').waitFor();
  assert.equal(await box(1).getByRole('checkbox').isChecked(), true);
  assert.equal(await box(2).getByRole('checkbox').isChecked(), false);
  await assertAccessible(ann);

  const note = ann.getByRole('textbox', { name: 'What should change' });
  await note.fill('Nearly.');
  await button(ann, 'Request changes').click();
  await ann.getByRole('alert').getByText('greeting.txt:1 has 1001 characters').waitFor();
  assert.equal(await note.inputValue(), 'Nearly.');
  await box(1).getByRole('textbox').fill(RULE);
  await button(ann, 'Request changes').click();
  await seeConfirmation(ann, 'Requested changes to RLY-1');

  await ann.goto(`${team.url}/settings`);
  const rules = ann.locator('#rules .rule');
  assert.deepEqual(await rules.locator('.as-typed').allInnerTexts(), [RULE]);
  assert.match(await rules.innerText(), /By Ann, .+ ago, in a review of RLY-1, on greeting.txt:1/);
  await ann.getByRole('textbox', { name: 'New rule' }).fill('Be brief.');
  await button(ann, 'Add rule').click();
  await rules.getByText('Rule 2, for the whole board.').waitFor();
  await assertAccessible(ann);
  await button(ann, 'Remove rule 1').click();
  await ann.locator('#rule-1').waitFor({ state: 'detached' });
  const left = await team.api('GET /api/rules');
  assert.deepEqual(
    left.map(({ text }) => text),
    ['Be brief.'],
  );
});
