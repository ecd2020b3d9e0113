import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { createShell } from '../../src/index.ts';
import { cli } from '../support/hosts.js';
import { expectCleanJournal } from '../support/journals.js';
import { isLinux, onEachBackend, open as openDefault, tempDir } from '../support/shells.js';

const works = async (shell) =>
  expect(await shell.run('echo next')).toMatchObject({ stdout: 'next\n', diagnostics: [] });

test.each([
  [{ graceMs: -1 }, 'graceMs must be a whole number from 0'],
  [{ maxOutputBytes: Number.NaN }, 'but it is NaN'],
  [{ backend: 'fast' }, "backend must be 'native' or 'portable', but it is 'fast'"],
  [{ language: 'zsh' }, "language must be 'bash'"],
  [{ env: { 'A=B': '' } }, 'a name in env'],
  [{ env: { A: 'secret\0' } }, /^env.A must be a string without NUL$/],
  [{ cwd: 'a\0b' }, 'cwd must be'],
  [{ grace: 1 }, "createShell has no option 'grace'"],
  [{ journal: '/no/such/folder/j' }, 'cannot open the journal /no/such/folder/j: no such file or directory'],
])('createShell(%j) names the problem', (options, message) => {
  expect(() => createShell(options)).toThrow(message);
});

test.each([
  [{ timeoutMs: -1 }, 'timeoutMs must be zero or more milliseconds, but it is -1'],
  [{ timeoutMs: Number.NaN }, 'but it is NaN'],
  [{ timeoutMs: '5' }, 'timeoutMs must be a number'],
  [{ yieldAfterMs: -1 }, 'yieldAfterMs must be'],
  [{ timeout: 5 }, "run has no option 'timeout'"],
  [{ stdin: 5 }, 'stdin must be'],
  [{ signal: {} }, 'signal must be an AbortSignal'],
])('run with %j rejects, and the next turn works', async (options, message) => {
  const shell = openDefault();
  await expect(shell.run('true', options)).rejects.toThrow(message);
  await works(shell);
});

test.each([100 * 86_400_000, Infinity])('a timeout of %d ms does not fire early', async (timeoutMs) => {
  expect(await openDefault().run('sleep 0.05', { timeoutMs })).toMatchObject({ status: 0, cause: null });
});

test('a journal replaces an earlier journal, and no other file', async () => {
  const journal = `${tempDir()}/j`;
  for (const source of ['echo first', 'echo second']) {
    const shell = openDefault({ journal, env: { SECRET: 'hunter2' } });
    const heard = [];
    shell.subscribe((entry) => heard.push(entry));
    await shell.run(`${source} $SECRET`);
    await shell.close();
    const text = readFileSync(journal, 'utf8');
    const [header, ...entries] = text.trim().split('\n').map(JSON.parse);
    expect(header).toMatchObject({ journal: 'turnscope', version: 1 });
    expect(entries).toEqual(shell.recentEvents());
    expect(entries.slice(1)).toEqual(heard);
    expect(text).not.toContain('hunter2');
  }
  expect(statSync(journal).mode & 0o777).toBe(0o600);
  writeFileSync(journal, 'my notes');
  expect(() => createShell({ journal })).toThrow('it exists and is not a journal');
  expect(readFileSync(journal, 'utf8')).toBe('my notes');
});

test('a journal that is in use is refused, and is free again once its writer has closed or died', async () => {
  const journal = `${tempDir()}/j`;
  const shell = openDefault({ journal });
  const second = () => cli(['run', '--journal', journal, '-c', 'echo ready; sleep 30']);
  expect(await second().ended).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('another shell is writing'),
  });
  await shell.run('true');
  await shell.close();
  await expectCleanJournal(journal);
  const doomed = second();
  await doomed.until('ready');
  expect(() => createShell({ journal })).toThrow('another shell is writing');
  doomed.child.kill('SIGKILL');
  await doomed.ended;
  await works(openDefault({ journal }));
});

test.runIf(isLinux)('a full disk under the journal breaks no turn, and is reported once', async () => {
  const shell = openDefault({ journal: '/dev/full' });
  const turn = await shell.run('echo hi');
  expect(turn).toMatchObject({ stdout: 'hi\n', diagnostics: [{ message: expect.stringContaining('no space left') }] });
  await works(shell);
});

test('the ring of recent events is bounded', () => {
  const shell = openDefault();
  for (let count = 0; count < 3000; count++) shell.interrupt();
  expect(shell.recentEvents().map(({ seq }) => seq)).toEqual(Array.from({ length: 1024 }, (_, index) => 1978 + index));
});

onEachBackend((open, { backend }) => {
  test('a missing bash is a clear result, and the next turn finds it', async () => {
    const bin = tempDir();
    const shell = open({ env: { PATH: bin } });
    expect(await shell.run('true')).toMatchObject({ status: 127, error: `bash was not found on PATH (${bin})` });
    symlinkSync('/bin/bash', `${bin}/bash`);
    await works(shell);
  });

  test('a script with no #! line is run by sh, and one whose interpreter is missing is a clear result', async () => {
    const shell = open({ language: 'ral' });
    writeFileSync(`${shell.cwd}/plain`, 'echo "$1"', { mode: 0o755 });
    writeFileSync(`${shell.cwd}/broken`, '#!/no/such/program', { mode: 0o755 });
    expect((await shell.run("./plain 'a b'")).stdout).toBe('a b\n');
    expect(await shell.run('./broken')).toMatchObject({ status: 127, error: expect.stringContaining('ENOENT') });
  });

  test('a missing cwd is a clear result', async () => {
    const parent = tempDir();
    const shell = open({ cwd: `${parent}/typo` });
    expect(await shell.run('echo ran')).toMatchObject({
      status: 1,
      stdout: '',
      error: expect.stringContaining('typo is gone'),
    });
    await works(shell);
  });

  test('an environment too large to pass is a clear result', async () => {
    const turn = await open({ env: { BIG: 'x'.repeat(4e6) } }).run('true');
    expect(turn).toMatchObject({ status: 126, error: 'cannot start bash: argument list too long (E2BIG)' });
  });

  test('callbacks that throw lose no output', async () => {
    const shell = open();
    const fail = () => {
      throw new Error('oops');
    };
    const unsubscribe = shell.subscribe(fail);
    const turn = await shell.run('echo a; sleep 0.02; echo b', { onOutput: fail });
    expect(turn).toMatchObject({ status: 0, stdout: 'a\nb\n' });
    expect(turn.diagnostics.map(({ message }) => message)).toEqual([
      'onOutput threw: oops',
      'a subscriber threw: oops',
    ]);
    unsubscribe();
    await works(shell);
  });

  test('temporary files are private, survive being removed, and are gone after close', async () => {
    const odd = `${tempDir()}/it's $(odd) é`;
    mkdirSync(odd);
    vi.stubEnv('TMPDIR', odd);
    const shell = createShell({ backend });
    vi.unstubAllEnvs();
    const listing = await shell.run('a=1; trap : EXIT; trap; ls -ld "$TMPDIR"/* "$TMPDIR"/*/* | cut -c5-10 | sort -u');
    expect(listing.stdout).toBe("trap -- ':' EXIT\n------\n");
    const removed = await shell.run('a=2; rm -r "${TMPDIR:?}"/*');
    expect(removed.diagnostics).toMatchObject([{ message: expect.stringContaining('the earlier state stands') }]);
    expect((await shell.run('echo $a')).stdout).toBe('1\n');
    await shell.close();
    expect(readdirSync(odd)).toEqual([]);
  });
});
