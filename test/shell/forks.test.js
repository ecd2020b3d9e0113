import { expect, test } from 'vitest';
import { attachSignals } from '../../src/index.ts';
import { isAlive, NO_KILL, onEachBackend, pidsIn, SLEEPER, started } from '../support/shells.js';

onEachBackend((open) => {
  test('a fresh exchange inherits no cancel, and an old one is never reset', async () => {
    const shell = open();
    const first = shell.scope();
    shell.interrupt();
    const second = shell.scope();
    expect([first.signal.aborted, second.signal.aborted]).toEqual([true, false]);
    expect(await shell.run('echo ran', { scope: second })).toMatchObject({ cause: null, stdout: 'ran\n' });
    expect(await shell.run('echo ran', { scope: first })).toMatchObject({ kind: 'skipped', cause: 'interrupt' });
  });

  test("an exchange's signal carries its cause to another shell's turn", async () => {
    const [shell, other] = [open(), open()];
    const { turn } = await started(other, SLEEPER, { signal: shell.scope().signal });
    shell.interrupt();
    expect((await turn).cause).toBe('interrupt');
  });

  test('a fork copies the state, and runs beside its parent', async () => {
    const shell = open();
    await shell.run('a=1');
    const fork = shell.fork();
    const waiting = shell.run('until [ -e go ]; do sleep 0.02; done; echo $a');
    expect((await fork.run('echo $a; a=2; touch go')).stdout).toBe('1\n');
    expect((await waiting).stdout).toBe('1\n');
    expect((await fork.run('echo $a')).stdout).toBe('2\n');
  });

  test('a fork bound to an exchange stops with it, with its workers and its own forks', async () => {
    const shell = open(NO_KILL);
    const scope = shell.scope();
    const fork = shell.fork({ scope });
    const worker = fork.spawn(SLEEPER);
    await worker.wait({ until: 'ready' });
    const { turn, pids } = await started(fork.fork(), SLEEPER, { scope });
    shell.interrupt();
    expect((await turn).cause).toBe('interrupt');
    expect((await worker.wait()).cause).toBe('interrupt');
    expect([...pids, ...pidsIn(worker.read().text)].map(isAlive)).toEqual([false, false]);
    expect((await fork.run('true')).kind).toBe('skipped');
    expect((await shell.run('true')).status).toBe(0);
  });

  test.each(['before the fork', 'before its first turn'])('a bound fork honours a cancel from %s', async (when) => {
    const shell = open();
    const scope = shell.scope();
    if (when === 'before the fork') shell.interrupt();
    const fork = shell.fork({ scope });
    shell.interrupt();
    expect(await fork.run('echo ran')).toMatchObject({ kind: 'skipped', cause: 'interrupt', stdout: '' });
  });

  test('closing a fork in a 30 s sleep returns with its tree dead, and leaves the parent open', async () => {
    const shell = open(NO_KILL);
    const fork = shell.fork();
    const { turn, pids } = await started(fork, `sh -c 'sleep 300 & echo pid $! ready; wait'`);
    await fork.close();
    expect(pids.map(isAlive)).toEqual([false]);
    expect(await turn).toMatchObject({ cause: 'explicit', status: 130 });
    expect((await shell.run('true')).status).toBe(0);
  });

  test('a signal reaches only the attached shell', async () => {
    const [shell, other] = [open(), open()];
    const detach = attachSignals(shell);
    const fork = shell.fork();
    const running = await Promise.all([shell, fork, other].map((each) => started(each, SLEEPER)));
    process.kill(process.pid, 'SIGINT');
    expect((await running[0].turn).cause).toBe('interrupt');
    expect(running.map(({ pids }) => isAlive(pids[0]))).toEqual([false, true, true]);

    expect(() => attachSignals(fork)).toThrow('a fork cannot face signals');
    expect(() => attachSignals(other)).toThrow('already faces signals');
    detach();
    attachSignals(other);
    process.kill(process.pid, 'SIGQUIT');
    expect((await running[2].turn).cause).toBe('rootAbort');
    expect(isAlive(running[1].pids[0])).toBe(true);
  });

  test.each(['SIGTERM', 'SIGHUP'])('%s closes the attached shell, which frees the slot', async (signal) => {
    const shell = open();
    const before = process.listenerCount(signal);
    attachSignals(shell);
    const { turn } = await started(shell.fork(), SLEEPER);
    process.kill(process.pid, signal);
    expect((await turn).cause).toBe('explicit');
    await shell.close();
    expect(process.listenerCount(signal)).toBe(before);
  });

  test("another shell's exchange is refused", async () => {
    const shell = open();
    await expect(shell.fork().run('true', { scope: shell.scope() })).rejects.toThrow("from this shell's scope()");
  });
});
