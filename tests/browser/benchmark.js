// Times the largest pages: until each shows, and the longest frame as it is scrolled to its end.

import { Team, eventually, launch } from './support.js';

const browser = await launch();
const team = await Team.start();
const line = 'const answer = compute("some text", 42); // and a remark';
team.createWork(
  'Large',
  `yes '${line}' | head -c 70000000
  yes '${line}' | head -n 5000 > large.js
  finish`,
);
await eventually(
  'it is in review',
  async () => (await team.api('GET /api/cards/1?wait=60')).needs_you,
);
for (let count = 0; count < 1000; count++) {
  await team.api('POST /api/cards', { title: `Card ${count}, with a title of the usual length` });
}
const page = await team.signIn(browser);

async function time(name, path, shown, scroller) {
  const began = performance.now();
  await page.goto(team.url + path);
  await page.waitForFunction((selector) => document.querySelector(selector), shown);
  const opened = performance.now() - began;
  const longest = await page.evaluate(async (selector) => {
    const box = document.querySelector(selector);
    const frames = [];
    box.scrollTop = 0;
    while (box.scrollTop + box.clientHeight < box.scrollHeight - 1) {
      frames.push(await new Promise(requestAnimationFrame));
      box.scrollTop += 600;
    }
    return Math.max(...frames.slice(1).map((frame, index) => frame - frames[index]));
  }, scroller);
  console.log(`${name}: opens in ${opened.toFixed(0)} ms; longest frame ${longest.toFixed(0)} ms`);
}

await time('A log of 64 MiB', '/cards/1/run#attempt-1', '#log-1 .log-page', '#log-1');
await time('A diff of 5,000 lines', '/cards/1/review', '[data-line="5000"]', 'html');
await time('A board of 1,000 cards', '/', '#card-1001', '.column');
const began = performance.now();
await team.api('PATCH /api/cards/2', { title: 'Renamed' });
await page.waitForFunction(() => document.getElementById('card-2').textContent.includes('Renamed'));
console.log(`A change shows on that board in ${(performance.now() - began).toFixed(0)} ms`);
await team.end();
await browser.close();
