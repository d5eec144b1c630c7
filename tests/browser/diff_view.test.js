// The diff viewer: what it shows of a change, what it remembers, and what it loads when.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertAccessible } from './accessibility.js';
import { button, followLink } from './actions.js';
import { Team, eventually, launch } from './support.js';

const browser = await launch();
after(() => browser.close());

const PICTURE = `<svg xmlns="http://www.w3.org/2000/svg" width="WIDTH" height="9">\
<script>alert(1)</script></svg>`;

const BASE = `seq -f 'const value%g = compute("text");' 100 > app.ts
printf 'a\\nb\\n' | tee ends.txt > indent.py
echo '${PICTURE.replace('WIDTH', '10')}' > logo.svg
echo 'made/** linguist-generated' > .gitattributes
git add -A
git commit -qm Files`;

const EDITS = `if told Again; then
  echo c >> indent.py
  chmod +x ends.txt
  git commit -qam 'Go on'
  until [ -e $SHARED/go ]; do sleep 0.05; done
  relay outcome succeeded
else
  sed -i '50s/compute/recompute/; 90d' app.ts
  printf 'a\\r\\nb' > ends.txt
  printf 'if x:\\n  a\\n  b\\n' > indent.py
  sed -i 's/"10"/"20"/' logo.svg
  echo 'app.ts linguist-generated' >> .gitattributes
  mkdir made .claude
  echo plain > made/plain.js
  echo 'run()' > .claude/hook.min.js
  finish
fi`;

const atRest = (team, card) => team.api(`GET /api/cards/${card}?wait=60`);
const fileOn = (page, path) => page.locator(`.file[data-path="${path}"]`);
const viewed = (page, path) => page.getByRole('checkbox', { name: `Viewed ${path}` });

function pathsOf(page, selector) {
  return page.locator(selector).evaluateAll((files) => files.map((file) => file.dataset.path));
}

function textsOf(within, selector) {
  return within.locator(selector).allTextContents();
}

/** Presses keys, and waits until the focus is on what `selector` names. */
async function pressUntilFocused(page, keys, selector) {
  for (const key of keys) await page.keyboard.press(key);
  await page.locator(`${selector}:focus`).waitFor();
}

/** Does something, and waits until the board has stored it. */
async function saving(page, act) {
  const saved = page.waitForResponse(/viewed-files|diff-options/);
  await act();
  assert.equal((await saved).status(), 200);
}

test('a diff shows what changed, in the layout that was chosen, and keeps its marks', async (t) => {
  const team = await Team.start(t);
  team.sh(BASE);
  team.createWork('Edits', EDITS);
  await atRest(team, 1);
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/cards/1/review`);

  // The warning outweighs a generated file's name, and only the base's attributes count.
  const paths = await pathsOf(page, '.file');
  assert.deepEqual([paths[0], paths.at(-1)], ['.claude/hook.min.js', 'made/plain.js']);
  assert.deepEqual(await pathsOf(page, '.file:not([open])'), ['made/plain.js']);
  const pills = await textsOf(fileOn(page, paths[0]), 'summary .pill');
  assert.deepEqual(pills, ['agent settings changed']);

  const app = fileOn(page, 'app.ts');
  await app.scrollIntoViewIfNeeded();
  await app.locator('.add .c-string').waitFor();
  assert.deepEqual(await textsOf(app, 'mark'), ['compute', 'recompute']);
  assert.deepEqual(await textsOf(fileOn(page, 'ends.txt'), 'small'), ['LF', 'CRLF', 'no line end']);
  await button(app, 'Show 20 more lines above').first().click();
  await button(app, 'Show 26 unchanged lines').click();
  await button(app, 'Comment on new line 1').waitFor();
  await button(app, 'Show 7 unchanged lines').click();
  await app.locator('.line[data-old="100"]:has([data-line="99"])').getByText('value100').waitFor();

  await fileOn(page, 'logo.svg').scrollIntoViewIfNeeded();
  const pictures = fileOn(page, 'logo.svg').getByRole('img');
  const widths = () => pictures.evaluateAll((all) => all.map((one) => one.naturalWidth).join());
  await eventually('both pictures show', async () => (await widths()) === '10,20');
  const alone = await page.request.get(team.url + (await pictures.last().getAttribute('src')));
  assert.match(alone.headers()['content-security-policy'], /sandbox/);
  assert.match(alone.headers()['content-disposition'], /^attachment/);

  await button(app, 'Comment on old line 90').click();
  await page.keyboard.insertText('Why?');
  await page.keyboard.press('Escape');
  await saving(page, () => page.keyboard.press('s'));
  await app.locator('[data-side-by-side] .line.del:not(.add) + .comment').waitFor();
  await app.locator('[data-side="old"][data-line="90"]:focus').waitFor();
  await saving(page, () => page.keyboard.press('w'));
  await fileOn(page, 'indent.py').getByText('hidden in 2 lines').waitFor();
  for (const path of ['app.ts', 'ends.txt', 'indent.py']) {
    await saving(page, () => viewed(page, path).check());
  }
  await page.reload();
  assert.equal(await page.locator('#viewed-count').innerText(), '3');
  await fileOn(page, 'indent.py').locator('summary').click();
  await fileOn(page, 'indent.py').locator('[data-side-by-side] .add').waitFor();
  assert.deepEqual(await textsOf(fileOn(page, 'indent.py'), '.add code'), ['if x:']);
  await assertAccessible(page);
  await page.setViewportSize({ width: 1440, height: 900 });

  const other = await team.signIn(browser, team.invite('Ann'));
  await other.goto(`${team.url}/cards/1/review`);
  assert.equal(await other.locator('[data-version]:checked, [data-side-by-side]').count(), 0);

  team.relay('reject', '1', 'Again');
  await page.getByRole('link', { name: 'Show its commits so far' }).waitFor();
  await followLink(page, 'Show its commits so far');
  assert.deepEqual(await textsOf(page, '#commits strong'), ['Work', 'Go on']);
  assert.equal(await page.locator('#verdict, #files [data-version], .line button').count(), 0);
  team.write('shared/go', '');
  await atRest(team, 1);

  await page.goto(`${team.url}/cards/1/review?whole=1`);
  assert.deepEqual(await pathsOf(page, '.file-box:has(:checked) .file'), ['app.ts']);
  await followLink(page, 'implement 2');
  assert.deepEqual(await pathsOf(page, '.file'), ['ends.txt', 'indent.py']);
  await assertAccessible(page);
});

test('a huge file hides no other, and keys and comments reach lines that load later', async (t) => {
  const team = await Team.start(t);
  team.sh('seq 3000 > long; git add -A; git commit -qm Long');
  team.createWork(
    'Large',
    `seq -f '%070.0f' 90000 > yarn.lock
    sed -i '1,400s/$/ changed/; 2990s/$/ last/' long
    seq 300000 > too-many
    finish`,
  );
  const { git_sha } = await atRest(team, 1);
  const page = await team.signIn(browser);
  await page.goto(`${team.url}/cards/1/review`);
  await page.locator('#files').evaluate((files) => {
    for (const file of files.querySelectorAll('.file')) file.open = file.dataset.path === 'long';
  });
  const long = fileOn(page, 'long');
  assert.equal(await long.locator('[data-line="2990"]').count(), 0);
  assert.match(await long.textContent(), /2990 last/);

  await long.locator('summary').focus();
  await pressUntilFocused(page, ['n', 'n', 'ArrowDown'], '[data-side="new"][data-line="2990"]');
  await pressUntilFocused(page, ['p', 'p', 'ArrowDown'], '[data-side="old"][data-line="2"]');
  await saving(page, () => page.keyboard.press('v'));
  assert.equal(await long.getAttribute('open'), null);

  await fileOn(page, 'too-many').locator('summary').click();
  const link = page.getByRole('link', { name: 'Download the whole patch' });
  const patch = await page.request.get(team.url + (await link.getAttribute('href')));
  assert.match(await patch.text(), /\+300000\n/);

  await page.route(/diff\/bodies/, (route) => route.abort());
  await fileOn(page, 'yarn.lock').locator('summary').click();
  await fileOn(page, 'yarn.lock').getByText('The board does not answer').waitFor();
  await page.unroute(/diff\/bodies/);
  await team.api('PATCH /api/cards/1', { tag: 'wakes the page' });
  await button(fileOn(page, 'yarn.lock'), 'Comment on new line 1').waitFor();

  const reveal = async (place) => {
    const { revealLine } = await import('/assets/diff-view.js');
    return (await revealLine(...place))?.querySelector('code').textContent ?? null;
  };
  assert.match(await page.evaluate(reveal, ['yarn.lock', 'new', 90000]), /^0+90000$/);
  assert.equal(await page.evaluate(reveal, ['long', 'new', 3001]), null);
  const draft = { git_sha, path: 'long', side: 'new', line: 1500, body: 'In a gap' };
  await team.api('PUT /api/cards/1/draft-comments', draft);
  await button(page, 'Go to its line').click();
  await long.locator('.line:has([data-line="1500"]) + .comment').waitFor();
});
