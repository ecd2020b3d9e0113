import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { evalTurn } from '../../src/index.ts';
import { isLinux, onEachBackend } from '../support/shells.js';

const io = { regime: 'capture' };

function recording(calls) {
  return {
    preExec: ({ source }) => calls.push(`pre ${source}`),
    chpwd: ({ to }) => calls.push(`cd ${to}`),
    postExec: ({ status }) => calls.push(`post ${status}`),
  };
}

onEachBackend((open, { table }) => {
  test('the outcome classifies the result', async () => {
    const shell = open();
    const run = (source, frame) => evalTurn(shell, source, { io, ...frame });
    expect(await run('true')).toMatchObject({ result: { type: 'ok' }, evalStatus: 0, singleCommand: true });
    expect(await run(':; exit 3')).toMatchObject({
      result: { type: 'exit', status: 3 },
      evalStatus: 3,
      singleCommand: false,
    });
    expect(await run('sleep 30', { timeoutMs: 0 })).toMatchObject({
      result: { type: 'error', status: 130, message: 'timed out' },
    });
  });

  test("run's result is plain JSON", async () => {
    const shell = open();
    const turn = await shell.run('echo out; echo err >&2; kill -USR1 $$');
    expect(JSON.parse(JSON.stringify(turn))).toStrictEqual(turn);
    expect(turn).toStrictEqual({
      kind: 'runtime',
      status: process.platform === 'linux' ? 138 : 158,
      cause: null,
      signal: 'SIGUSR1',
      stdout: 'out\n',
      stderr: 'err\n',
      omittedBytes: 0,
      diagnostics: [],
      error: null,
      value: null,
      cwd: shell.cwd,
      workers: [],
      unstoppable: [],
    });
  });

  test('hooks run in order, after a failure too, but not for a static or skipped turn', async () => {
    const shell = open();
    const calls = [];
    const hooks = recording(calls);
    await evalTurn(shell, 'cd /usr; false', { io, hooks });
    await evalTurn(shell, 'if', { io, hooks });
    await evalTurn(shell, 'true', { io, hooks, signal: AbortSignal.abort() });
    await evalTurn(shell, 'true', { io, hooks });
    expect(calls).toEqual(['pre cd /usr; false', 'cd /usr', 'post 1', 'pre true', 'post 0']);
  });

  test.each(['preExec', 'chpwd', 'postExec'])('the frame is restored after %s throws', async (name) => {
    const shell = open();
    const controller = new AbortController();
    const heard = [];
    const outcome = await evalTurn(shell, 'cd /usr; echo one', {
      io: { ...io, onOutput: (text) => heard.push(text) },
      signal: controller.signal,
      hooks: { [name]: () => Promise.reject(new Error('oops')) },
    });
    expect(outcome).toMatchObject({
      status: 0,
      diagnostics: [{ severity: 'warning', message: `${name} threw: oops` }],
    });
    const next = shell.run('echo two');
    controller.abort();
    expect(await next).toMatchObject({ cause: null, stdout: 'two\n', cwd: '/usr', diagnostics: [] });
    expect(heard).toEqual(['one\n']);
  });

  test('a nested turn bypasses the queue, and its state reaches the caller', async () => {
    const shell = open();
    const preExec = (context) => void context.run('echo nested >>log; a=nested');
    const turns = [evalTurn(shell, 'echo outer $a >>log', { io, hooks: { preExec } }), shell.run('cat log')];
    expect((await Promise.all(turns))[1].stdout).toBe('nested\nouter nested\n');
  });

  test('a cancel reaches a nested turn, and the caller never runs', async () => {
    const shell = open();
    let nested;
    const preExec = async (context) => {
      nested = await context.run('echo ready; sleep 30 & wait', { onOutput: () => shell.interrupt() });
    };
    expect(await evalTurn(shell, 'echo ran', { io, hooks: { preExec } })).toMatchObject({
      cause: 'interrupt',
      stdout: '',
    });
    expect(nested.cause).toBe('interrupt');
  });

  test.each(['preExec', 'postExec'])('a %s that never returns cannot hold up close', async (name) => {
    const shell = open({ graceMs: 20 });
    let context;
    const hang = (...args) => {
      context = args.at(-1);
      return new Promise(() => {});
    };
    const turn = evalTurn(shell, 'true', { io, hooks: { [name]: hang } });
    await expect.poll(() => context).toBeDefined();
    await shell.close();
    expect((await turn).cause).toBe(name === 'preExec' ? 'explicit' : null);
    expect(context.signal.aborted).toBe(true);
    expect((await context.run('true')).kind).toBe('skipped');
  });

  test('stdin is given as text or bytes, and need not be read', async () => {
    const shell = open();
    expect((await shell.run('cat', { stdin: 'é\n' })).stdout).toBe('é\n');
    expect((await shell.run('wc -c', { stdin: new Uint8Array(3e6) })).stdout.trim()).toBe('3000000');
    expect((await shell.run('true', { stdin: 'x'.repeat(3e6) })).status).toBe(0);
    expect((await shell.run('a+() { cat; }; a+', { stdin: 'parsed twice' })).stdout).toBe('parsed twice');
    expect((await shell.run('[ -c /dev/stdin ] && ! { : </dev/tty; } 2>/dev/null')).status).toBe(0);
  });

  // Linux cannot open these on a socket, and without /proc there is no way to a pipe.
  test.skipIf(isLinux && table === 'ps')('the streams can be opened by name', async () => {
    const source = 'sleep 0.05; cat /dev/stdin >/dev/stdout; echo err | tee /dev/stderr';
    expect(await open().run(source, { stdin: 'in\n' })).toMatchObject({ stdout: 'in\nerr\n', stderr: 'err\n' });
    const merged = await open({ language: 'ral' }).run("sh -c 'echo 1 >/dev/stderr; echo 2 >/dev/stdout'", {
      mergeStderr: true,
    });
    expect(merged.stdout).toBe('1\n2\n');
  });

  test('mergeStderr keeps the order of writes', async () => {
    const turn = await open().run('for i in 1 2 3; do echo o$i; echo e$i >&2; done', { mergeStderr: true });
    expect(turn).toMatchObject({ stdout: 'o1\ne1\no2\ne2\no3\ne3\n', stderr: '' });
  });

  test('a flood of large and small writes arrives whole and in order', async () => {
    const shell = open({ maxOutputBytes: 1000 });
    const text = Array.from({ length: 1e6 }, (_, n) => `${n}\n`).join('');
    writeFileSync(`${shell.cwd}/numbers`, text);
    let heard = '';
    const source = 'for size in 1048576 999 300001; do dd if=numbers bs=$size 2>/dev/null; done';
    await shell.run(source, { onOutput: (piece) => (heard += piece) });
    expect(heard === text.repeat(3)).toBe(true);
  });

  test('long output keeps its head and tail, and onOutput gets all of it', async () => {
    let heard = '';
    const turn = await open({ maxOutputBytes: 10 }).run(`printf 'a€€€€€€z'`, { onOutput: (text) => (heard += text) });
    expect(turn).toMatchObject({ stdout: 'a€\n[... 12 bytes omitted ...]\n€z', omittedBytes: 12 });
    expect(heard).toBe('a€€€€€€z');
  });

  test('all that the leader wrote is kept, though a child holds the pipe', async () => {
    const shell = open();
    for (let round = 0; round < 5; round++) {
      const { stdout } = await shell.run(`sleep 30 & printf '%0300000d' 7`);
      expect(stdout).toHaveLength(300_000);
    }
  });
});
