import { existsSync, mkdirSync, readdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli } from '../support/hosts.js';
import { tempDir } from '../support/shells.js';

async function runWith(XDG_CACHE_HOME) {
  const ended = await cli(['run', '-c', 'echo hi'], { env: { XDG_CACHE_HOME } }).ended;
  expect(ended).toMatchObject({ status: 0, stdout: 'hi\n', stderr: '' });
}

test('the compile cache is written once, and again only when V8 rejects it', async () => {
  const home = tempDir();
  await runWith(home);
  const [file, ...others] = readdirSync(join(home, 'turnscope')).map((name) => join(home, 'turnscope', name));
  const { ino, size } = statSync(file);
  await runWith(home);
  expect([statSync(file).ino, others]).toEqual([ino, []]);
  truncateSync(file, size >> 1);
  await runWith(home);
  expect(statSync(file).size).toBeGreaterThan(size >> 1);
});

test('only the latest caches are kept', async () => {
  const home = tempDir();
  await cli(['--version'], { env: { XDG_CACHE_HOME: home } }).ended;
  for (let count = 0; count < 20; count++) writeFileSync(join(home, 'turnscope', `${count}.v8`), '');
  await runWith(home);
  const names = readdirSync(join(home, 'turnscope'));
  expect([names.length, names.some((name) => name.startsWith('run-'))]).toEqual([8, true]);
});

test('with nowhere to keep a cache, the CLI runs and makes no home folder', async () => {
  const missing = join(tempDir(), 'missing');
  for (const place of [join(missing, '.cache'), '/proc/nowhere', '/dev/null']) await runWith(place);
  expect(existsSync(missing)).toBe(false);
});

test("a folder shared with the user's history and configuration loses none of them", async () => {
  const home = tempDir();
  const theirs = ['config.mjs', ...Array.from({ length: 12 }, (_, count) => `history-${count}.jsonl`)];
  mkdirSync(join(home, 'turnscope'));
  for (const name of theirs) writeFileSync(join(home, 'turnscope', name), '');
  await runWith(home);
  expect(readdirSync(join(home, 'turnscope'))).toEqual(expect.arrayContaining(theirs));
});
