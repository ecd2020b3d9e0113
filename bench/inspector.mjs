import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createShell } from '../dist/index.js';
import { inspect } from '../dist/inspect.js';
import { launchBrowser } from '../test/support/browser.js';
import { report, timed } from './measure.mjs';

async function largeJournal() {
  const folder = mkdtempSync(join(tmpdir(), 'turn-bench-'));
  const journal = join(folder, 'run.jsonl');
  const shell = createShell({ journal, language: 'ral' });
  const events = () => shell.recentEvents().at(-1).seq;
  for (let count = 0; events() < 100_000; count++) await shell.run(`/bin/true ${count}`);
  await shell.close();
  const [inspector, browser] = await Promise.all([inspect(journal), launchBrowser()]);
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  const opening = await timed(async () => {
    await page.goto(inspector.url);
    await page.locator(`input[max="${events() - 1}"]`).waitFor();
  });
  const seeks = await page.evaluate(async () => {
    const slider = document.querySelector('[type=range]');
    const times = [];
    for (let count = 0; count < 200; count++) {
      const start = performance.now();
      slider.value = (count * 7919) % slider.max;
      slider.dispatchEvent(new Event('input'));
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      times.push(performance.now() - start);
    }
    return times;
  });
  report(
    `The inspector on ${events()} events`,
    'opens in a few seconds',
    { 'a seek, to the next paint': seeks },
    `opened in ${opening.toFixed(0)} ms`,
  );
  await Promise.all([browser.close(), inspector.close()]);
  rmSync(folder, { recursive: true });
}

export default { inspector: largeJournal };
