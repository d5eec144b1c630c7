// Takes the pictures of the README and the tutorial again. Given a folder, it puts every page there
// instead: busy and empty, light and dark, wide and narrow.

import { join } from 'node:path';
import { DEMO_PAGES, Team, everyFlow, launch } from './support.js';
import { playTheTutorial } from './tutorial.js';

const DOCS_IMAGES = join(import.meta.dirname, '../../docs/images');
const EMPTY_BOARD_PAGES = {
  'empty-board': '/',
  'empty-inbox': '/inbox',
  'empty-runners': '/runners',
  'empty-map': '/map',
  'empty-insights': '/insights',
  'empty-search': '/search?q=x',
};
const EMPTY_CARD_PAGES = {
  'empty-card': '/cards/1',
  'empty-run': '/cards/1/run',
  'empty-review': '/cards/1/review',
};

async function open(page, url) {
  await page.goto(url);
  await page.waitForFunction(
    () => !document.querySelector('.attempt[open]') || document.querySelector('.log-page'),
  );
}

async function photographForTheReadme(browser) {
  const demo = await Team.demo();
  const page = await demo.signIn(browser, demo.link);
  await page.setViewportSize({ width: 1440, height: 720 });
  for (const name of ['board', 'review']) {
    await open(page, demo.url + DEMO_PAGES[name]);
    await page.screenshot({ path: join(DOCS_IMAGES, `${name}.png`) });
  }
  await demo.end();
}

async function photographForTheTutorial(page, url, name, height) {
  await page.setViewportSize({ width: 1100, height });
  await open(page, url);
  await page.screenshot({ path: join(DOCS_IMAGES, `${name}.png`) });
}

async function photographInEachLook(team, page, paths, folder) {
  for (const [name, path] of Object.entries(paths)) {
    await open(page, team.url + path);
    for (const colorScheme of ['light', 'dark']) {
      for (const width of [1440, 390]) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize({ width, height: 800 });
        const file = join(folder, `${name}-${colorScheme}-${width}.png`);
        await page.screenshot({ path: file, fullPage: true });
      }
    }
  }
}

async function photographEverything(browser, folder) {
  const demo = await Team.demo();
  await photographInEachLook(demo, await demo.signIn(browser, demo.link), DEMO_PAGES, folder);
  await demo.end();

  const team = await Team.start(null, { runner: false });
  const page = await team.signIn(browser);
  await photographInEachLook(team, page, EMPTY_BOARD_PAGES, folder);
  team.relay('create', 'A card with nothing but a title');
  await photographInEachLook(team, page, EMPTY_CARD_PAGES, folder);

  await page.emulateMedia({ colorScheme: 'light' });
  await page.setViewportSize({ width: 1440, height: 900 });
  for (const { name, flow } of everyFlow()) {
    await team.api('PUT /api/flows/code', flow);
    await page.goto(`${team.url}/flows/code`);
    await page.locator('.graph svg').screenshot({ path: join(folder, `graph-${name}.png`) });
  }
  await team.end();
}

const folder = process.argv[2];
const browser = await launch('chromium');
if (folder) {
  await photographEverything(browser, folder);
} else {
  await photographForTheReadme(browser);
  await playTheTutorial(browser, photographForTheTutorial);
}
await browser.close();
