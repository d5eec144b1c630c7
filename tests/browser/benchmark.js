// Times the largest pages: until each shows, and the longest frame as it is scrolled to its end.
// Each figure is the median of several runs. With the argument `diffs`, it times only Review.

import { Team, eventually, launch } from './support.js';

const RUNS = 7;
const LINE = 'const answer = compute("some text", 42); // and a remark';
const onlyDiffs = process.argv.includes('diffs');

const browser = await launch('chromium');
const team = await Team.start();
team.sh(`for file in $(seq 25); do seq -f '${LINE} %g' 400 > edited-$file.js; done
  git add -A
  git commit -qm More`);
const CARDS = {
  Large: `yes '${LINE}' | head -c ${onlyDiffs ? 0 : 70_000_000}
    yes '${LINE}' | head -n 5000 > large.js`,
  Edited: `sed -i '151,250s/compute/recompute/' edited-*.js`,
  Lock: `seq -f '    "integrity": "sha512-%050.0f",' 90000 > package-lock.json
    yes '${LINE}' | head -n 200 > small.js`,
};
for (const [index, [title, script]] of Object.entries(CARDS).entries()) {
  team.createWork(title, `${script}\nfinish`);
  await eventually(
    'it is in review',
    async () => (await team.api(`GET /api/cards/${index + 1}?wait=60`)).needs_you,
  );
}
const page = await team.signIn(browser);

function median(values) {
  return values.toSorted((one, other) => one - other)[Math.floor(values.length / 2)].toFixed(0);
}

/** Waits until something is on the page, and has been painted. */
async function see(selector) {
  await page.waitForFunction((wanted) => document.querySelector(wanted), selector);
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}

/** Scrolls by 600 px a frame, to the end or for 5,000 lines, and returns the longest frame. */
function scroll(scroller) {
  return page.evaluate(async (selector) => {
    const box = document.querySelector(selector);
    const frames = [];
    box.scrollTop = 0;
    while (box.scrollTop + box.clientHeight < box.scrollHeight - 1 && frames.length < 220) {
      frames.push(await new Promise(requestAnimationFrame));
      box.scrollTop += 600;
    }
    return Math.max(...frames.slice(1).map((frame, index) => frame - frames[index]));
  }, scroller);
}

async function time(name, open, scroller) {
  const openings = [];
  const longestFrames = [];
  for (let run = 0; run < RUNS; run++) {
    await page.goto('about:blank');
    const began = performance.now();
    await open();
    openings.push(performance.now() - began);
    longestFrames.push(await scroll(scroller));
  }
  const longestFrame = median(longestFrames);
  console.log(`${name}: opens in ${median(openings)} ms; longest frame ${longestFrame} ms`);
}

/** What opens a page, and waits until it shows something. */
function opening(path, shown) {
  return async () => {
    await page.goto(team.url + path);
    await see(shown);
  };
}

async function openTheLockFile() {
  const lockFile = '.file[data-path="package-lock.json"]';
  await page.goto(`${team.url}/cards/3/review`);
  await page.locator(`${lockFile} summary`).click();
  await see(`${lockFile} .line`);
}

await time('A diff of 5,000 lines', opening('/cards/1/review', '.line'), 'html');
await time('5,000 lines in 25 edited files', opening('/cards/2/review', '.line'), 'html');
await time('With a lock file of 90,000 lines', opening('/cards/3/review', '.line'), 'html');
// A release that could not show the lock file has no such control.
if (await page.locator('#side-by-side').count()) {
  await time('The same, with the lock file opened', openTheLockFile, 'html');
}

if (!onlyDiffs) {
  for (let count = 0; count < 1000; count++) {
    await team.api('POST /api/cards', { title: `Card ${count}, with a title of the usual length` });
  }
  await time('A log of 64 MiB', opening('/cards/1/run#attempt-1', '#log-1 .log-page'), '#log-1');
  await time('A board of 1,000 cards', opening('/', '#card-1003'), '.column');
  const began = performance.now();
  await team.api('PATCH /api/cards/4', { title: 'Renamed' });
  await page.waitForFunction(() =>
    document.getElementById('card-4').textContent.includes('Renamed'),
  );
  console.log(`A change shows on that board in ${(performance.now() - began).toFixed(0)} ms`);
}
await team.end();
await browser.close();
