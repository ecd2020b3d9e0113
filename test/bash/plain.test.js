import { spawnSync } from 'node:child_process';
import { mkdirSync, rmdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isPlain } from '../../src/languages/bash/plain.ts';
import { isLinux, open, tempDir } from '../support/shells.js';

const PIECES = [
  ...' '.repeat(14),
  ...'\n\n;|&<>\'"\\$`(){}[]!#=*?~@+-2a',
  ...[
    '&&',
    '||',
    '>>',
    '>&',
    '<<',
    '2>',
    ' 2>&1',
    '$x',
    '${x}',
    '$?',
    "'a b'",
    '"$x\\""',
    'x=1',
    'echo',
    'echo ',
    'ls ',
  ],
  ...'if then fi do done in case esac time function coproc for select'.split(' '),
];

test('bash parses every source that is taken to be plain, in silence', () => {
  const sources = fc
    .sample(fc.noBias(fc.array(fc.constantFrom(...PIECES), { minLength: 2, maxLength: 9 })), {
      seed: 22,
      numRuns: 40_000,
    })
    .map((pieces) => pieces.join(''))
    .filter((source) => isPlain(Buffer.from(source)))
    .slice(0, 1500);
  expect(sources).toHaveLength(1500);
  const script = `while IFS= read -r -d '' source; do (eval "set -n"$'\\n'"$source"$'\\n') || echo "rejected: $source"; done`;
  for (const flag of ['-O', '+O']) {
    const input = `${sources.join('\0')}\0)\0`;
    const { stdout } = spawnSync('bash', [flag, 'extglob', '-c', script], { input, encoding: 'utf8' });
    expect(stdout).toBe('rejected: )\n');
  }
});

test('everyday commands are plain', () => {
  const sources = ['cd pkg && npm test 2>&1 | tail -n 20', `git commit -m "fix $name's test"\n`, "rg -n 'a(b|c)' *.ts"];
  expect(sources.filter((source) => !isPlain(Buffer.from(source)))).toEqual([]);
});

test('an alias can make a plain source wrong, and then none of it runs', async () => {
  const shell = open();
  await shell.run("alias bad='fi'");
  expect(await shell.run('echo first\nbad')).toMatchObject({ kind: 'static', stdout: '' });
});

test('a plain source does not run when its directory has gone', async () => {
  const cwd = `${tempDir()}/gone`;
  mkdirSync(cwd);
  const shell = open({ cwd });
  await shell.run(':');
  rmdirSync(cwd);
  expect(await shell.run('echo ran')).toMatchObject({
    status: 1,
    stdout: '',
    error: expect.stringContaining('is gone'),
  });
});

test.runIf(isLinux)('a bash that died unnoticed while it waited is replaced, and the input is not lost', async () => {
  const shell = open();
  await shell.run('kept=1', { stdin: '' });
  const { ownChildren } = await import('../soak/census.mjs');
  const waiting = () =>
    ownChildren()
      .flatMap((line) => [
        line,
        ...spawnSync('pgrep', ['-lP', parseInt(line, 10)], { encoding: 'utf8' }).stdout.split('\n'),
      ])
      .filter((line) => /^\d+ \(?bash/.test(line));
  await expect.poll(waiting).toHaveLength(1);
  process.kill(parseInt(waiting()[0], 10), 'SIGKILL');
  expect(await shell.run('echo $kept; cat', { stdin: 'input' })).toMatchObject({ status: 0, stdout: '1\ninput' });
});
