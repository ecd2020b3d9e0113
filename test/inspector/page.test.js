import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { inspect } from '../../dist/inspect.js';
import { launchBrowser } from '../support/browser.js';
import { chromiumPath } from '../support/chromium.js';
import { cli } from '../support/hosts.js';
import { open, SLEEPER, started, tempDir } from '../support/shells.js';

describe.runIf(chromiumPath)('in Chromium', () => {
  let browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  }, 60_000);
  afterAll(() => browser.close());

  async function visit(url) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
    const problems = [];
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('request', (request) => request.url().startsWith(url) || problems.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    const shows = (selector, pattern) =>
      expect.poll(async () => (await page.locator(selector).allInnerTexts()).join('\n')).toMatch(pattern);
    const marked = (name, key) =>
      page.locator(`.chart .${name}`).evaluateAll((all, key) => all.map(({ dataset }) => dataset[key]), key);
    return { page, shows, marked };
  }

  async function serve(args) {
    const host = cli(args);
    await host.until('inspector at');
    return { ...host, ...(await visit(/http\S+/.exec(host.printed.stderr)[0])) };
  }

  async function exported(journal) {
    expect((await cli(['inspect', journal, '--html', `${journal}.html`]).ended).status).toBe(0);
    return visit(`file://${journal}.html`);
  }

  test('a live run shows where it waits, and then why its process died', async () => {
    const { child, ended, shows, marked } = await serve([
      'run',
      '--inspect',
      '--timeout',
      '1h',
      '-c',
      'sleep 30 | cat',
    ]);
    await shows('.scopes', /turn t\d+ sleep 30 \| cat\nrunning · 1\.\d+ s so far · 359\d.* left.*pid \d+ · running/s);
    await shows('.doing', /sleep: sleeping, cat: waiting on a pipe/);
    await shows('.story footer', /^Now t\d+ is running/);
    await expect.poll(() => marked('active', 'state')).toEqual(['alive', 'alive.running']);
    child.kill('SIGINT');
    expect((await ended).status).toBe(130);
    await shows('[role=status]', 'The host closed');
    await shows('output', /event (\d+) of \1,/);
    await shows('.story', /SIGINT to group .*because the host gets SIGINT, which reaches t\d+/);
  });

  test('a journal is followed as it grows or is replaced, and every panel follows the keys', async () => {
    const journal = `${tempDir()}/run.jsonl`;
    const shell = open({ journal, graceMs: 50 });
    await shell.run('echo first');
    const { page, shows, marked } = await serve(['inspect', journal]);
    await shows('.timeline', 'echo first');
    const scope = shell.scope();
    const { turn } = await started(shell.fork({ scope }), `trap '' TERM; exec ${SLEEPER}`);
    scope.cancel();
    await turn;
    await shell.close();
    await shows('[role=status]', 'The host closed');
    await page.reload();
    await shows(
      '.story',
      /SIGKILL to .*because x\d+ is cancelled \(explicit\), which reaches x\d+ → s\d+ → t\d+; the grace is over/,
    );
    await shows('.scopes .explicit', /exchange.*fork.*turn.*process/s);
    await shows('.mark', 'T\nK');
    await expect
      .poll(() => marked('taken', 'edge'))
      .toEqual(['terminating.killing.listing/terminating.killing.killed']);
    await page.keyboard.press('ArrowLeft');
    await expect.poll(() => marked('taken', 'edge')).toEqual(['terminating.grace/terminating.killing']);
    await shows('.events [aria-current=true]', /runs out of grace\n.*survey c\d+/s);
    await page.keyboard.press('Home');
    await shows('.scopes .node', /^shell s1\nidle$/);
    await page.getByLabel('Filter').fill('sigkill group');
    await shows('.events .line', /^\d+\na survey[^\n]*\nsignal [^\n]*SIGKILL[^\n]*\narm[^\n]*$/);

    await open({ journal }).run('echo second');
    await shows('.timeline', /echo second/);
  });

  test('a killed host is said to have died, live and from its torn journal', async () => {
    const journal = `${tempDir()}/run.jsonl`;
    const live = await serve(['run', '--inspect', '--journal', journal, '-c', 'sleep 30']);
    await live.shows('.doing', 'sleep: sleeping');
    live.child.kill('SIGKILL');
    await live.shows('[role=status]', 'The host died');
    await live.ended;
    appendFileSync(journal, '{"seq":');
    const { shows } = await serve(['inspect', journal]);
    await shows('[role=status]', 'The host died');
    await shows('[role=alert]', 'is unfinished');
    await shows('.story footer', /^At this event t\d+ was running/);
    await shows('.turns .line', 'never ended');
  });

  test('failures and slow turns are found, and the address keeps the view', async () => {
    const journal = `${tempDir()}/run.jsonl`;
    const shell = open({ journal });
    for (let turn = 0; turn < 24; turn++) await shell.run(turn % 10 === 5 ? `exit 1 # \u202e${turn}` : `echo ${turn}`);
    await shell.run('sleep 30', { timeoutMs: 1500 });
    await shell.run('true');
    await shell.close();
    const { page, shows } = await exported(journal);
    await shows('.turns h2', '3 of 26 not ok');
    await page.getByRole('button', { name: 'Duration' }).click();
    await shows('.turns .line', /^t\d+\nsleep 30\ntimed out\n/);
    await page.getByLabel('Find a turn').fill('failed');
    await page.locator('.turns .line').first().click();
    await shows('.story', /“exit 1 # \ufffd\d+” exits with 1.*ends: failed with 1/s);
    await page.getByLabel('Filter').fill('exits with 1');
    await page.getByLabel('Filter').blur();
    await page.keyboard.press('Home');
    await page.keyboard.press('ArrowRight');
    const before = await page.locator('output').innerText();
    await page.reload();
    await shows('.events h2', /\n2\n/);
    await shows('.events [aria-current=true]', `${/\d+/.exec(before)}\nthe leader of`);
    await page.setViewportSize({ width: 800, height: 600 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(800);
  });

  test('a seventh tab loads, and an earlier shell can still be chosen', async () => {
    const [first, second] = [open(), open()];
    const inspector = await inspect(first);
    onTestFinished(() => inspector.close());
    await first.run('echo first');
    inspector.show(second);
    await second.run('echo second');
    const context = await browser.newContext();
    onTestFinished(() => context.close());
    let page;
    for (let tab = 0; tab < 7; tab++) {
      page = await context.newPage();
      await page.goto(inspector.url);
      await page.locator('.turns').getByText('echo second').waitFor();
    }
    await page.getByLabel('Shell', { exact: true }).selectOption('0');
    await expect.poll(() => page.locator('.turns').innerText()).toContain('echo first');
  });

  test('a counterexample opens at its breach', async () => {
    const journal = `${tempDir()}/bug.jsonl`;
    await cli(['check', '--fault', 'collateral-kill', '--journal', journal]).ended;
    writeFileSync(journal, readFileSync(journal, 'utf8').trimEnd());
    const { shows } = await serve(['inspect', journal]);
    await shows('[role=alert]', /^Event \d+ breaks “.+”: .+ \(with the fault collateral-kill\)$/);
    await shows('.scopes .interrupt', /worker w\d+/);
  });

  test('in the exported file, command text stays text, and a bad line spares what came before', async () => {
    const journal = `${tempDir()}/run.jsonl`;
    const source = `: '</script><img src=x><!-- $& é'`;
    await cli(['run', '--journal', journal, '-c', source]).ended;
    writeFileSync(journal, `\ufeff${readFileSync(journal, 'utf8').replaceAll('\n', '\r\n\r\n')}`);
    appendFileSync(journal, 'nonsense\n');
    const { page, shows } = await exported(journal);
    await shows('.scopes', source);
    await shows('[role=alert]', /cannot be read past line \d+: corrupt/);
    expect(await page.locator('img').count()).toBe(0);
  });

  test('in every chart no two texts overlap, and none leaves its state or the page; it pans and zooms', async () => {
    const { page } = await serve(['inspect']);
    const faults = () => {
      const inside = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
      const overlap = (a, b) =>
        Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
        Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
      const box = (element) => element.getBoundingClientRect();
      const texts = [...document.querySelectorAll('.chart text')];
      const home = (text) => text.parentNode.querySelector('rect') ?? document.querySelector('.frame');
      const wrong = texts.filter(
        (text) =>
          !inside(box(text), box(home(text))) ||
          texts.some((other) => other !== text && overlap(box(text), box(other))),
      );
      return texts.length > 5 ? wrong.map((text) => text.textContent) : ['no chart'];
    };
    await page.getByRole('button', { name: 'Events and guards' }).click();
    for (const name of ['session', 'scope', 'turn', 'worker', 'child', 'agent', 'causes']) {
      await page.getByRole('button', { name, exact: true }).click();
      await page.getByRole('button', { name: 'Fit' }).click();
      await expect.poll(() => page.evaluate(faults), { message: name }).toEqual([]);
    }
    const before = await page.locator('.chart').boundingBox();
    await page
      .locator('.frame')
      .dragTo(page.locator('.frame'), { sourcePosition: { x: 10, y: 10 }, targetPosition: { x: 110, y: 10 } });
    await expect.poll(async () => (await page.locator('.chart').boundingBox()).x).toBeCloseTo(before.x + 100, 0);
    await page.mouse.wheel(0, -200);
    await expect.poll(async () => (await page.locator('.chart').boundingBox()).width).toBeGreaterThan(before.width);
  });
});
