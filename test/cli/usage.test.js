import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { CLI, cli, launch } from '../support/hosts.js';
import { tempDir } from '../support/shells.js';

const commands = [
  ...execFileSync(process.execPath, [CLI, '--help'], { encoding: 'utf8' })
    .split(/^Commands:|^Example/m)[1]
    .matchAll(/^ {2}(?!help)(\w+)/gm),
].map(([, name]) => name);

test.each(commands)('%s has an example, and names a wrong flag', async (name) => {
  expect((await cli([name, '--help']).ended).stdout).toMatch(/\nExamples?:\n {2}turnscope/);
  const needed = name === 'agent' ? ['--model', 'x/y'] : [];
  expect(await cli([name, ...needed, '--bogus']).ended).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--bogus'),
  });
});

test.each([
  [['agent', '--model', 'nobody/x', '--profile', 'unrestricted'], 'nobody/x'],
  [['agent', '--model', 'openai/x', '--max-steps', '0'], '--max-steps'],
  [['mcp', '--max-timeout', '0'], '--max-timeout'],
  [['inspect', '--format', 'png'], 'png'],
])('%j names the wrong value', async (args, cause) => {
  expect(await cli(args).ended).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
});

test.each([
  'run -c "seq 1000000"',
  'run --lang ral -c "for !{seq 0 1000000} { |n| echo \\$n }"',
  'check --list-faults',
  'inspect --format svg',
  '--help',
])('%s ends quietly in a closed pipe', async (words) => {
  const { stdout, stderr } = await launch(['bash', '-c', `"$0" "$1" ${words} | head -c 1`, process.execPath, CLI])
    .ended;
  expect([stdout.length, stderr]).toEqual([1, '']);
});

test('a status of 141 does not hide a warning', async () => {
  const { status, stderr } = await cli(['run', '-c', 'rm -r "${TMPDIR:?}"/*; exit 141'], { env: { TMPDIR: tempDir() } })
    .ended;
  expect([status, stderr]).toEqual([141, expect.stringContaining('state was not saved')]);
});
