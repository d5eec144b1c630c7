// Takes the README's pictures of `relay demo` again. Given a folder, it puts every page there
// instead: busy and empty, light and dark, wide and narrow.

import { join } from 'node:path';
import { DEMO_PAGES, Team, everyFlow, launch } from './support.js';

const folder = process.argv[2];
const browser = await launch();

async function photograph(team, link, pages) {
  const page = await team.signIn(browser, link);
  for (const [name, path] of Object.entries(pages)) {
    await page.goto(team.url + path);
    if (await page.locator('.attempt[open]').count()) await page.locator('.stretch').first().waitFor();
    if (!folder) {
      await page.setViewportSize({ width: 1440, height: 720 });
      await page.screenshot({ path: join(import.meta.dirname, `../../docs/images/${name}.png`) });
    }
    for (const [colorScheme, width] of folder ? [['light', 1440], ['dark', 1440], ['light', 390], ['dark', 390]] : []) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await page.screenshot({ path: join(folder, `${name}-${colorScheme}-${width}.png`), fullPage: true });
    }
  }
  await team.end();
}

const demo = await Team.demo();
await photograph(demo, demo.link, folder ? DEMO_PAGES : { board: DEMO_PAGES.board, review: DEMO_PAGES.review });
if (folder) {
  const lists = { 'empty-board': '/', 'empty-inbox': '/inbox', 'empty-runners': '/runners', 'empty-map': '/map', 'empty-insights': '/insights', 'empty-search': '/search?q=x' };
  await photograph(await Team.start(null, { runner: false }), undefined, lists);
  const team = await Team.start(null, { runner: false });
  team.relay('create', 'A card with nothing but a title');
  const page = await team.signIn(browser);
  for (const [name, flow] of everyFlow()) {
    await team.api('PUT /api/flows/code', flow);
    await page.goto(`${team.url}/flows/code`);
    await page.locator('.graph svg').screenshot({ path: join(folder, `graph-${name}.png`) });
  }
  await photograph(team, undefined, { 'empty-card': '/cards/1', 'empty-run': '/cards/1/run', 'empty-review': '/cards/1/review' });
}
await browser.close();
