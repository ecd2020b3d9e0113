import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { generated } from '../../scripts/generate-docs.js';
import { cli, launch } from '../support/hosts.js';
import { open, tempDir } from '../support/shells.js';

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
