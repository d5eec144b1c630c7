// Checks a page with axe.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

const AXE = readFileSync(new URL(import.meta.resolve('axe-core/axe.min.js')), 'utf8');
const LOOKS = [
  { colorScheme: 'light', width: 1440 },
  { colorScheme: 'dark', width: 390 },
];

/** Asserts that axe finds nothing serious, and that the page does not overflow a phone. */
export async function assertAccessible(page) {
  await page.evaluate(AXE);
  for (const { colorScheme, width } of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    const { violations, passes } = await page.evaluate(() => window.axe.run());
    assert.ok(passes.length > 0, 'axe has checked something');
    const serious = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact));
    const faults = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    assert.deepEqual(faults, [], `${page.url()}, ${colorScheme}`);
    const pageWidth = await page.evaluate(() => document.documentElement.scrollWidth);
    assert.equal(pageWidth, width, page.url());
  }
}
