import { existsSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MarkedTree } from '../../src/effects/processes/marked-tree.ts';
import { isAlive, isLinux, NO_KILL, onEachBackend, pidsIn, SLEEPER, signalsSent, started } from '../support/shells.js';

const GRANDCHILD = `sh -c 'sleep 30 & echo pid $! ready; wait'`;
const DEAF = `sh -c 'trap "" INT TERM; echo pid $$ ready; exec sleep 30'`;

/** Reports each signal, and carries on until it is killed. */
const LISTENER = `exec "${process.execPath}" -e '
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => console.log(name));
  setInterval(() => {}, 1000);
  console.log("pid " + process.pid, "ready")'`;

const daemon = (env) => `"${process.execPath}" -e '
  const child = require("child_process").spawn("/bin/sleep", ["30"], { detached: true, stdio: "ignore", env: ${env} });
  child.unref();
  console.log("pid " + child.pid)'`;

onEachBackend((open, { backend, table, held }) => {
  test('a deadline tears down a grandchild, and keeps the output', async () => {
    const turn = await open(NO_KILL).run(GRANDCHILD, { timeoutMs: 1000 });
    expect(turn).toMatchObject({ kind: 'runtime', cause: 'deadline', status: 130, error: 'timed out', workers: [] });
    expect(pidsIn(turn.stdout).map(isAlive)).toEqual([false]);
  });

  test('an interrupt tears down a grandchild that ignores SIGINT, without waiting for the grace', async () => {
    const shell = open(NO_KILL);
    const { turn, pids } = await started(shell, GRANDCHILD);
    shell.interrupt();
    expect(await turn).toMatchObject({ cause: 'interrupt', status: 130, error: 'interrupted' });
    expect(pids.map(isAlive)).toEqual([false]);
  });

  test.each([
    ['interrupt', 'SIGINT\n', ['SIGINT', 'SIGKILL']],
    ['explicit', 'SIGTERM\n', ['SIGTERM', 'SIGKILL']],
    ['deadline', 'SIGTERM\n', ['SIGTERM', 'SIGKILL']],
  ])('%s sends its own signal, then SIGKILL', async (cause, heard, signals) => {
    const shell = open({ graceMs: 1000 });
    const sent = signalsSent(shell);
    const scope = shell.scope();
    const { turn } = await started(shell, LISTENER, { scope });
    scope.cancel(cause);
    const outcome = await turn;
    expect(outcome).toMatchObject({ cause, signal: 'SIGKILL', status: 130 });
    expect(outcome.stdout.split('ready\n')[1]).toBe(heard);
    expect(sent).toEqual(signals);
  });

  test.runIf(table === 'proc' && !held)('a process that sheds every trace after a while is still stopped', async () => {
    const shell = open(NO_KILL);
    const looks = vi.spyOn(MarkedTree.prototype, 'absorb');
    onTestFinished(() => looks.mockRestore());
    const hidden = `setsid env -i sh -c 'echo pid $$ ready; exec sleep 30 >/dev/null 2>&1' &`;
    const { turn, pids, output } = await started(
      shell,
      `(${hidden} until [ -e go ]; do sleep 0.02; done); echo orphaned; sleep 30`,
    );
    looks.mockClear();
    await expect.poll(() => looks.mock.calls.length).toBeGreaterThan(0);
    writeFileSync(`${shell.cwd}/go`, '');
    await expect.poll(output).toContain('orphaned');
    shell.interrupt();
    await turn;
    expect(pids.map(isAlive)).toEqual([false]);
  });

  test('RootAbort has no grace', async () => {
    const shell = open(NO_KILL);
    const sent = signalsSent(shell);
    const { turn, pids } = await started(shell, LISTENER);
    await shell.abort();
    expect(await turn).toMatchObject({ cause: 'rootAbort', error: 'aborted', signal: 'SIGKILL' });
    expect(sent).toEqual(['SIGKILL']);
    expect(pids.map(isAlive)).toEqual([false]);
  });

  test('causes escalate and never fall, and each new signal goes out once', async () => {
    const shell = open(NO_KILL);
    const sent = signalsSent(shell);
    const scope = shell.scope();
    const { turn, output } = await started(shell, LISTENER, { scope });
    shell.interrupt();
    shell.interrupt();
    await expect.poll(output).toContain('SIGINT');
    scope.cancel('explicit');
    await expect.poll(output).toContain('SIGTERM');
    scope.cancel('deadline');
    shell.interrupt();
    expect(scope.cause).toBe('deadline');
    await shell.abort();
    expect((await turn).cause).toBe('rootAbort');
    expect(sent).toEqual(['SIGINT', 'SIGTERM', 'SIGKILL']);
  });

  test('an aborted signal is Explicit, and a timed-out one is Deadline', async () => {
    const shell = open();
    const controller = new AbortController();
    const { turn } = await started(shell, SLEEPER, { signal: controller.signal });
    controller.abort();
    expect(await turn).toMatchObject({ cause: 'explicit', error: 'cancelled' });
    expect((await shell.run('sleep 30', { signal: AbortSignal.timeout(20) })).cause).toBe('deadline');
  });

  test.each([
    ['a job of its own', `set -m; ${SLEEPER} & wait`],
    ['a deaf child', `${DEAF} & wait`],
    ['a stopped child', `sleep 30 & kill -STOP $!; echo pid $! ready; wait; sleep 30`],
    ['an orphan', `(${SLEEPER} &); sleep 30`],
    ['a daemon', `${daemon('process.env')}; echo ready; sleep 30`],
  ])('a cancel stops %s', async (_, source) => {
    const shell = open({ graceMs: 100 });
    const { turn, pids } = await started(shell, source);
    shell.interrupt();
    expect((await turn).unstoppable).toEqual([]);
    expect(pids.map(isAlive)).toEqual([false]);
  });

  test.runIf(isLinux).each(
    [
      ['with its parent', `setsid env -i ${SLEEPER} & wait`, true],
      ['with only our pipe', `(setsid env -i ${SLEEPER} &); sleep 30`, table === 'proc'],
      ['with nothing of ours', `${daemon('{}')}; echo ready; sleep 30`, backend === 'native'],
    ].filter(([, , holds]) => holds),
  )('a cancel stops a process in a new session and environment, %s', async (_, source) => {
    const shell = open();
    const { turn, pids } = await started(shell, source);
    shell.interrupt();
    await turn;
    expect(pids.map(isAlive)).toEqual([false]);
  });

  test.runIf(table === 'proc')('a cancel stops a process that keeps moving to a new pid', async () => {
    const shell = open({ graceMs: 50 });
    const source = `trap "" TERM; hop() { echo >>beats; if ((++n < 3000)); then hop & fi; }; hop; echo ready; sleep 30`;
    const { turn } = await started(shell, source);
    await expect.poll(() => existsSync(`${shell.cwd}/beats`)).toBe(true);
    shell.interrupt();
    await turn;
    expect((await shell.run('rm beats; sleep 0.2; ls')).stdout).toBe('');
  });

  test.each([
    ['a child that handles it', `sh -c 'trap "exit 0" INT; sleep 30 & echo ready; wait'; echo later`, 'ready\n'],
    [
      "the script's own handler",
      `trap 'sleep 0.05; echo cleaned' INT; sleep 30 & echo ready; wait; echo later`,
      'ready\ncleaned\n',
    ],
    [
      'a handler that was removed',
      `trap : INT; trap - INT; sh -c 'trap "exit 0" INT; sleep 30 & echo ready; wait'; echo later`,
      'ready\n',
    ],
  ])('after SIGINT no later step starts, despite %s', async (_, source, stdout) => {
    const shell = open({ graceMs: 2000 });
    const { turn } = await started(shell, source);
    shell.interrupt();
    expect(await turn).toMatchObject({ cause: 'interrupt', stdout });
  });

  test("a cancel waits for a child's clean-up, and does not disturb it", async () => {
    const shell = open(NO_KILL);
    const scope = shell.scope();
    const source = `sh -c 'trap "sleep 0.2 && echo cleaned; exit" TERM; echo ready; while :; do :; done'; :`;
    const { turn } = await started(shell, source, { scope });
    scope.cancel();
    expect((await turn).stdout).toBe('ready\ncleaned\n');
  });

  test('a turn that is cancelled before it starts is skipped, and a later one runs', async () => {
    const shell = open();
    const { turn } = await started(shell, SLEEPER);
    const queued = shell.run('touch queued');
    shell.interrupt();
    const later = shell.run('ls');
    expect(await queued).toMatchObject({ kind: 'skipped', status: 130, cause: 'interrupt' });
    expect((await turn).kind).toBe('runtime');
    expect(await later).toMatchObject({ status: 0, cause: null, stdout: '' });
  });

  test('a cancel in the instant after submission runs nothing', async () => {
    const shell = open();
    for (let round = 0; round < 3; round++) {
      const turn = shell.run('touch ran');
      shell.interrupt();
      expect((await turn).cause).toBe('interrupt');
      expect((await shell.run('ls')).stdout).toBe('');
    }
  });

  test("a queued turn's timeout counts from its start", async () => {
    const shell = open();
    const [, second] = await Promise.all([shell.run('sleep 1.2'), shell.run('echo ran', { timeoutMs: 1000 })]);
    expect(second).toMatchObject({ cause: null, stdout: 'ran\n' });
  });

  test('after close, turns and workers start nothing', async () => {
    const shell = open();
    await shell.close();
    expect(await shell.run('touch ran')).toMatchObject({ kind: 'skipped', cause: 'explicit' });
    expect(await shell.fork().run('touch ran')).toMatchObject({ kind: 'skipped', cause: 'explicit' });
    expect(await shell.spawn('touch ran').wait()).toMatchObject({ status: 130, cause: 'explicit' });
    expect(shell.scope().signal.aborted).toBe(true);
    expect(existsSync(`${shell.cwd}/ran`)).toBe(false);
  });
});
