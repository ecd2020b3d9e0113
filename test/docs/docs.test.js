import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { generated } from '../../scripts/generate-docs.js';
import { CLI, cli, launch } from '../support/hosts.js';
import { open, tempDir } from '../support/shells.js';
import { hasSandbox } from '../support/tools.js';

const pages = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

const samples = (language) =>
  pages.flatMap((page) => {
    const blocks = readFileSync(page, 'utf8').matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'));
    return [...blocks].map(([, code], index) => [`${page} #${index + 1}`, code]);
  });

const promised = (code, marker) => [...code.matchAll(marker)].map(([, line]) => `${line}\n`).join('');

test.each(Object.entries(generated))('%s is up to date', async (path, content) => {
  await expect(content).toMatchFileSnapshot(resolve(path));
});

test.each(samples('ral'))('the ral sample %s prints what it says', async (_, code) => {
  expect(await open({ language: 'ral' }).run(code)).toMatchObject({ error: null, stdout: promised(code, /#=> (.*)/g) });
});

test.each(samples('js'))('the JavaScript sample %s prints what it says', async (_, code) => {
  const { stdout, stderr, status } = await launch([process.execPath, '--input-type=module'], {
    input: code,
    cwd: process.cwd(),
  }).ended;
  expect({ stdout: stdout.replace(/\n+/g, '\n'), stderr, status }).toEqual({
    stdout: promised(code, /console\.log.*?; \/\/ (.*)/g),
    stderr: '',
    status: 0,
  });
});

test("the README's commands run", async () => {
  const cwd = tempDir();
  writeFileSync(`${cwd}/make`, '#!/bin/sh\necho "made $1"', { mode: 0o755 });
  const env = { PATH: `${cwd}:${process.env.PATH}`, NODE: process.execPath, CLI, ANTHROPIC_API_KEY: '' };
  const statuses = {};
  // The whole of `check` has its own test.
  for (const [, line] of samples('sh')
    .join('\n')
    .matchAll(/npx turnscope((?! check)[^#\n]*)#/g)) {
    const { status, stderr } = await launch(['bash', '-c', `"$NODE" "$CLI" ${line}`], { cwd, env }).ended;
    statuses[line.trim()] = /is not set|bubblewrap/.test(stderr) ? 'needs set-up' : status;
  }
  expect(statuses).toEqual({
    "run --timeout 2m -c 'make test'": 0,
    '': 0,
    'agent --model anthropic/ID': 'needs set-up',
    mcp: hasSandbox ? 0 : 'needs set-up',
    "run --inspect -c 'make test'": 0,
    doctor: 0,
  });
});

test.each(samples('text').filter(([, text]) => text.startsWith('$ turnscope ')))(
  'the output in %s is shown as it is',
  async (_, shown) => {
    const [, words, output] = /^\$ turnscope (.*?)\n(.*)$/s.exec(shown);
    expect((await cli(words.split(' '), { cwd: process.cwd() }).ended).stdout).toContain(output);
  },
);

test.runIf(hasSandbox)('the JSON samples are a working MCP configuration and a journal', async () => {
  const [configuration, header] = ['mcpServers', 'startedAt'].map(
    (word) => samples('json').find(([, text]) => text.includes(word))[1],
  );
  const { command, args } = JSON.parse(configuration.replace('/path/to/turnscope', process.cwd())).mcpServers.shell;
  expect(await launch([command, ...args]).ended).toMatchObject({ status: 0, stderr: '' });
  const journal = `${tempDir()}/sample.jsonl`;
  writeFileSync(journal, header);
  expect((await cli(['replay', journal]).ended).stdout).toBe('0 events replayed; every invariant holds.\n');
});

test('effects import only types from the machines', () => {
  const files = readdirSync('src/effects', { recursive: true }).filter((name) => name.endsWith('.ts'));
  const importsValue = (name) =>
    /^import (?!type )[^;]*\/machines\//m.test(readFileSync(`src/effects/${name}`, 'utf8'));
  expect(files.filter(importsValue)).toEqual([]);
});

test.each(pages)('every link in %s leads somewhere', (page) => {
  const targets = [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => target);
  expect(targets.filter((target) => !existsSync(resolve(dirname(page), target)))).toEqual([]);
});

test('the example scripts do their jobs', async () => {
  const cwd = tempDir();
  const run = (name, ...args) => cli(['run', resolve(`examples/${name}.ral`), ...args], { cwd }).ended;
  writeFileSync(`${cwd}/a.txt`, '1\n2\n');
  writeFileSync(`${cwd}/b.txt`, '1');
  expect((await run('biggest', '*.txt', '1')).stdout).toBe('2 a.txt\n3 lines in 2 files\n');
  expect(await run('run-all', 'true', 'exit 3')).toMatchObject({
    status: 1,
    stdout: 'ok      true\nFAILED  exit 3 (3)\n',
  });
  const served = await run(
    'with-server',
    'trap "touch down; exit" TERM; touch up; while :; do sleep 0.02; done',
    'test -e up',
    'echo tested',
  );
  expect([served.status, served.stdout, served.stderr, existsSync(`${cwd}/down`)]).toEqual([0, 'tested\n', '', true]);
});
