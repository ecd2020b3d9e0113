// `node scripts/screenshots.mjs [FOLDER]`, after a build: the inspector on a real run, light and dark.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createShell } from '../dist/index.js';
import { inspect } from '../dist/inspect.js';
import { launchBrowser } from '../test/support/browser.js';

const folder = mkdtempSync(join(tmpdir(), 'turn-shot-'));
const journal = join(folder, 'run.jsonl');
const shell = createShell({ journal });
const server = shell.spawn('echo ready; sleep 600', { name: 'dev server' });
await server.wait({ until: /ready/ });
for (const command of ['git status', 'ls docs', 'grep -q TODO README.md', 'sleep 0.2']) await shell.run(command);
const exchange = shell.scope();
await shell.fork({ scope: exchange }).run("trap '' TERM; sleep 600 | cat", { timeoutMs: 300 });
await shell.close();

await photograph(await inspect(journal));
rmSync(folder, { recursive: true });

async function photograph(inspector) {
  const browser = await launchBrowser();
  for (const colorScheme of ['light', 'dark']) {
    const page = await browser.newPage({ colorScheme, viewport: { width: 1366, height: 768 } });
    await page.goto(inspector.url);
    await page.getByLabel('Filter').fill('SIGKILL');
    await page.locator('.events .line').first().click();
    await page.getByLabel('Filter').fill('');
    await page.locator('.node').last().click();
    await page.screenshot({ path: join(process.argv[2] ?? 'docs', `inspector-${colorScheme}.png`) });
  }
  await Promise.all([browser.close(), inspector.close()]);
}
