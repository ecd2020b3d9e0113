import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { inspect } from '../../dist/inspect.js';
import { cli } from '../support/hosts.js';
import { open, tempDir } from '../support/shells.js';

const ask = async (url, options) => (await once(request(url, options).end(), 'response'))[0];

test('it wants its token, its own name and GET', async () => {
  const inspector = await inspect();
  onTestFinished(() => inspector.close());
  const { url } = inspector;
  const attempts = [
    [url],
    [new URL('/', url)],
    [url.replace(/.\/$/, '!/')],
    [url, { headers: { host: 'other.test' } }],
    [url, { method: 'POST' }],
    [`${url}journal`],
  ];
  const statuses = await Promise.all(attempts.map(async (attempt) => (await ask(...attempt)).resume().statusCode));
  expect(statuses).toEqual([200, 403, 403, 403, 405, 404]);
});

test('a viewer gets every event, and one that never reads holds up neither turns nor close', async () => {
  const shell = open();
  const inspector = await inspect(shell);
  const stalled = (await ask(`${inspector.url}journal`)).on('error', () => {});
  for (let count = 0; count < 600; count++) shell.scope().cancel();
  await expect(inspect(shell)).rejects.toThrow('inspect it sooner');
  await shell.run(':');
  await shell.close();
  const read = await text(await ask(`${inspector.url}journal`));
  await inspector.close();
  stalled.destroy();
  const numbers = read
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => JSON.parse(line).seq);
  expect(numbers).toEqual(Array.from({ length: shell.recentEvents().at(-1).seq }, (_, index) => index + 1));
});

test.each([
  ['run', '--inspect', '-c', ':'],
  ['repl', '--inspect'],
  ['mcp', '--inspect', '--profile', 'unrestricted'],
])('%s prints the URL on stderr, and still ends', async (...args) => {
  const stderr = expect.stringMatching(
    /^turnscope: inspector at http:\/\/127\.0\.0\.1:\d+\/[\w-]{32}\/\n.*add --journal FILE.*\n$/,
  );
  expect(await cli(args).ended).toMatchObject({ status: 0, stdout: '', stderr });
});

test('charts are exported as the docs have them', async () => {
  const chart = async (format) => (await cli(['inspect', '--format', format, '--chart', 'child']).ended).stdout;
  expect(await chart('svg')).toBe(readFileSync('docs/charts/child.svg', 'utf8'));
  expect(await chart('mermaid')).toMatch(
    /^stateDiagram-v2\n.*\n {2}s_terminating_killing_killed --> s_abandoned: timer.fired\n/s,
  );
});

test('wrong input is named, and --html replaces only its own kind', async () => {
  const cwd = tempDir();
  writeFileSync(`${cwd}/notes`, 'mine');
  const run = (...args) => cli(['inspect', ...args], { cwd }).ended;
  const refused = (cause) => ({ status: 2, stderr: expect.stringContaining(cause) });
  expect(await run('notes')).toMatchObject(refused('not a turnscope journal'));
  for (const [content, cause] of [
    ['', 'it is empty'],
    ['{"journal":"turns', 'no header'],
    ['{"a":1}', 'no header'],
  ]) {
    writeFileSync(`${cwd}/bad`, content);
    expect(await run('bad', '--html', 'out')).toMatchObject(refused(cause));
  }
  expect((await run('--html', '-')).stdout).toMatch(/^<!doctype html>/);
  expect(await run('absent')).toMatchObject(refused('cannot inspect absent'));
  expect(await run('--format', 'svg', '--chart', 'x')).toMatchObject(refused("no chart 'x'"));
  expect(await run('--html', 'notes')).toMatchObject(refused('is not an inspector page'));
  expect(readFileSync(`${cwd}/notes`, 'utf8')).toBe('mine');
  expect([(await run('--html', 'page')).status, (await run('--html', 'page')).status]).toEqual([0, 0]);
  expect(statSync(`${cwd}/page`).mode & 0o777).toBe(0o600);
});
