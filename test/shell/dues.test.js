import { existsSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { evalTurn } from '../../src/index.ts';
import { canUnshare, host, NAMESPACES } from '../support/hosts.js';
import { isAlive, NO_KILL, onEachBackend, open as openDefault, pidsIn, started, tempDir } from '../support/shells.js';

const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

onEachBackend((open) => {
  test.each([
    ['bash', 'echo pid $$; until [ -e go ]; do sleep 0.01; done'],
    ['bash', 'sleep 30 & echo pid $$; until [ -e go ]; do sleep 0.01; done'],
    ['ral', "sh -c 'echo pid $$; until [ -e go ]; do sleep 0.01; done'"],
  ])('a turn that ended in time is no timeout, however busy the host was: %s %s', async (language, source) => {
    const shell = open({ language });
    const timeoutMs = 700;
    const keepBusy = (pid) => {
      writeFileSync(`${shell.cwd}/go`, '');
      while (isAlive(pid)) block(5);
      block(timeoutMs);
    };
    const onOutput = (text) => setImmediate(keepBusy, pidsIn(text)[0]);
    expect(await shell.run(source, { timeoutMs, onOutput })).toMatchObject({ cause: null, status: 0 });
  });

  test('a loop of short programs cannot put a deadline off', async () => {
    const turn = await open({ language: 'ral' }).run('let again = { ^true; again }; again', { timeoutMs: 50 });
    expect(turn.cause).toBe('deadline');
  });

  test('a slow onOutput under a flood does not hold up a deadline', async () => {
    const shell = open(NO_KILL);
    let [calls, callsAtDeadline] = [0, undefined];
    shell.subscribe(({ type }) => {
      if (type === 'timer.fired') callsAtDeadline ??= calls;
    });
    await shell.run('yes', { timeoutMs: 100, onOutput: () => block(20) && calls++ });
    expect(callsAtDeadline).toBeLessThan(16);
  });

  test('a stopped process is continued, and so runs its handler', async () => {
    const shell = open(NO_KILL);
    const source = `sh -c 'trap "echo cleaned; exit" TERM; kill -STOP $$' & until ps -o stat= -p $! | grep -q T; do :; done; echo ready; wait`;
    const { turn } = await started(shell, source);
    await shell.close();
    expect((await turn).stdout).toBe('ready\ncleaned\n');
  });

  test('SIGKILL is due one grace after the cancel, and does not come before', async () => {
    const shell = open({ graceMs: 150 });
    const { turn } = await started(shell, `trap '' TERM; echo ready; sleep 30`);
    const times = {};
    shell.subscribe(({ type, at, timer }, commands) => {
      if (type === 'scope.cancelled') times.due = commands.find((command) => command.timer === 'kill').dueAt - at;
      if (type === 'scope.cancelled' || timer === 'kill') times[type] = at;
    });
    await shell.close();
    expect((await turn).signal).toBe('SIGKILL');
    expect(times.due).toBeCloseTo(150);
    expect(times['timer.fired'] - times['scope.cancelled']).toBeGreaterThan(149.99);
  });
});

test.each(['interrupt', 'abort of its signal'])(
  "an %s during postExec spares the turn's yielded ral worker",
  async (how) => {
    const shell = openDefault({ language: 'ral' });
    const controller = new AbortController();
    const postExec = () => (how === 'interrupt' ? shell.interrupt() : controller.abort());
    const source = 'let wait = { if $[not !{exists go}] { sleep 0.01; wait } }; wait; echo done';
    const frame = { io: { regime: 'capture', yieldAfterMs: 0 }, hooks: { postExec }, signal: controller.signal };
    const worker = shell.worker((await evalTurn(shell, source, frame)).workers[0].id);
    writeFileSync(`${shell.cwd}/go`, '');
    expect([await worker.wait(), worker.read().text]).toMatchObject([{ status: 0, cause: null }, 'done\n']);
  },
);

test("an exchange's cause rises only by an event, even once it has left the state", () => {
  const shell = openDefault();
  const exchange = shell.scope();
  shell.interrupt();
  exchange.cancel('deadline');
  exchange.cancel('explicit');
  expect([exchange.cause, shell.recentEvents().at(-1)]).toMatchObject([
    'deadline',
    { id: exchange.id, cause: 'deadline' },
  ]);
});

test.runIf(canUnshare)('a ps that hangs does not keep a timeout from stopping the group', async () => {
  const cwd = tempDir();
  writeFileSync(`${cwd}/ps`, '#!/bin/sh\nexec sleep 30', { mode: 0o755 });
  const source = `(trap '' TERM; exec sleep 30) & echo pid $!; trap 'touch asked; exit' TERM; sleep 30 & wait`;
  const body = `const shell = turnscope.createShell({ backend: 'portable' });
    console.log(JSON.stringify(await shell.run(${JSON.stringify(source)}, { timeoutMs: 500 })));
    await shell.close();`;
  const wrapper = [...NAMESPACES, 'sh', '-c', 'mount --bind ps "$(command -v ps)" && exec "$@"', 'sh'];
  const turn = JSON.parse((await host(body, { cwd, wrapper, env: { TURNSCOPE_PROCESS_TABLE: 'ps' } }).ended).stdout);
  expect([turn.cause, existsSync(`${cwd}/asked`), ...pidsIn(turn.stdout).map(isAlive)]).toEqual([
    'deadline',
    true,
    false,
  ]);
});

test('half a character at the end of a turn is not lost', async () => {
  expect((await openDefault().run(String.raw`printf 'a\xe2\x82'`)).stdout).toBe('a\uFFFD');
});

test("a cancelled turn's callback that never returns is left behind after the grace", async () => {
  const shell = openDefault({ graceMs: 20 });
  const preExec = () => new Promise(() => shell.interrupt());
  expect((await evalTurn(shell, 'touch ran', { io: { regime: 'capture' }, hooks: { preExec } })).cause).toBe(
    'interrupt',
  );
});

test('a disowned worker can go on writing to both of its streams', async () => {
  const shell = openDefault();
  const { workers } = await shell.run(
    '{ until [ -e go ]; do sleep 0.01; done; echo a && echo b >&2 && touch wrote; } &',
  );
  await shell.worker(workers[0].id).disown();
  writeFileSync(`${shell.cwd}/go`, '');
  await expect.poll(() => existsSync(`${shell.cwd}/wrote`)).toBe(true);
});

test("a ral pipeline's process is named after its stages", async () => {
  const worker = openDefault({ language: 'ral' }).spawn('^sleep 30 | cat');
  await expect.poll(() => worker.poll().processes[0]?.name).toBe('sleep | cat');
});

test('a descriptor below 3 cannot be shared', async () => {
  const sharing = evalTurn(openDefault(), ':', { io: { regime: 'capture' }, script: { descriptors: [2] } });
  await expect(sharing).rejects.toThrow('above 2');
});
