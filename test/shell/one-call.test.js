import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { open, tempDir } from '../support/shells.js';

describe.each(['bash', 'ral'])('in %s', (language) => {
  test('cwd holds for one call, even if that moves, and a missing one runs nothing', async () => {
    const cwd = realpathSync(tempDir());
    mkdirSync(`${cwd}/it's é`);
    const shell = open({ cwd, language });
    expect(await shell.run('/bin/pwd; cd /', { cwd: "it's é" })).toMatchObject({ stdout: `${cwd}/it's é\n`, cwd });
    expect((await shell.run('/bin/pwd')).stdout).toBe(`${cwd}\n`);
    const missing = { status: 1, stdout: '', stderr: expect.stringContaining(`${cwd}/no does not exist`), cwd };
    expect(await shell.run('echo ran', { cwd: 'no' })).toMatchObject(missing);
    const heard = [];
    await shell.spawn(['pwd'], { cwd: '/', onOutput: (text) => heard.push(text) }).wait();
    expect(heard).toEqual(['/\n']);
  });

  test('an argument list reaches the program as it is', async () => {
    const words = [
      'a b',
      '$(x) $y `z` !{w}',
      '"it\'s"',
      '*',
      '',
      '~',
      'a=b',
      '\\n',
      'one\r\ntwo\t',
      '#',
      '007',
      '日本',
    ];
    const shell = open({ language });
    expect((await shell.run(['printf', '<%s>', ...words])).stdout).toBe(words.map((word) => `<${word}>`).join(''));
    expect((await shell.run(['no-such-program'])).status).not.toBe(0);
    await expect(shell.run([])).rejects.toThrow('argument list');
    await expect(shell.run(['echo', 1])).rejects.toThrow('each word');
  });

  test("a program's name in an argument list may have spaces and quotes", async () => {
    const path = `${tempDir()}/my "own" $tool`;
    writeFileSync(path, '#!/bin/sh\necho "ran $1"', { mode: 0o755 });
    expect((await open({ language }).run([path, 'x'])).stdout).toBe('ran x\n');
  });

  test('a syntax error is on stderr, or on stdout if they are merged', async () => {
    const shell = open({ language });
    const { stderr, error } = await shell.run('echo )');
    expect([stderr, (await shell.run('echo )', { mergeStderr: true })).stdout]).toEqual([`${error}\n`, stderr]);
  });
});

test('an argument list names a program, never a function, and leaves the state alone', async () => {
  const shell = open();
  await shell.run('true() { echo function; }; cd /usr; cd /; kept=1');
  expect(await shell.run(['true'], { cwd: '/tmp' })).toMatchObject({ status: 0, stdout: '', diagnostics: [] });
  await shell.run(':', { cwd: '/tmp' });
  expect((await shell.run('echo $kept $PWD $OLDPWD')).stdout).toBe('1 / /usr\n');
});

test('bytes come back whole, with a character that is cut short', async () => {
  const { stdout } = await open().run(String.raw`printf '\x89\0\xe6\x97'`, { encoding: 'buffer' });
  expect(stdout).toEqual(Buffer.from([0x89, 0, 0xe6, 0x97]));
});

test('a wait for the leader ends while what it started runs on', async () => {
  const shell = open();
  expect(await shell.spawn('sleep 30 & exit 3').wait({ leader: true })).toMatchObject({
    reason: 'leader',
    leaderStatus: 3,
    done: false,
  });
  expect(await shell.spawn('exit 4').wait({ leader: true })).toMatchObject({ reason: 'leader', leaderStatus: 4 });
});
