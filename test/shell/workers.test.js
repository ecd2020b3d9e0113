import { expect, onTestFinished, test } from 'vitest';
import { evalTurn } from '../../src/index.ts';
import { isAlive, NO_KILL, onEachBackend, pidsIn, SLEEPER, signalsSent, started } from '../support/shells.js';

const untilGo = 'until [ -e go ]; do sleep 0.02; done';

async function readyPid(worker) {
  await worker.wait({ until: 'ready' });
  return pidsIn(worker.read().text)[0];
}

onEachBackend((open) => {
  test('a deadline and an interrupt spare a worker, and close does not', async () => {
    const shell = open();
    const pid = await readyPid(shell.spawn(SLEEPER));
    expect((await shell.run('sleep 30', { timeoutMs: 20 })).cause).toBe('deadline');
    const { turn } = await started(shell, SLEEPER);
    shell.interrupt();
    await turn;
    expect(isAlive(pid)).toBe(true);
    await shell.close();
    expect(isAlive(pid)).toBe(false);
    expect(shell.workers()).toEqual([]);
  });

  test('a deadline spares a worker spawned during the same turn', async () => {
    const shell = open();
    const scope = shell.scope();
    const { turn } = await started(shell, SLEEPER, { scope });
    const pid = await readyPid(shell.spawn(SLEEPER));
    scope.cancel('deadline');
    await turn;
    expect(isAlive(pid)).toBe(true);
  });

  test('a worker starts from the present state, and changes none of it', async () => {
    const shell = open();
    await shell.run('a=1; cd /usr');
    const worker = shell.spawn('echo $a $PWD; echo err >&2; a=2; cd /; exit 3', { name: 'job' });
    expect(shell.workers()).toEqual([worker]);
    expect(await worker.wait()).toMatchObject({
      name: 'job',
      reason: 'done',
      state: 'finished',
      status: 3,
      cause: null,
    });
    expect(worker.read().text).toBe('1 /usr\nerr\n');
    expect(await shell.run('echo $a')).toMatchObject({ stdout: '1\n', cwd: '/usr' });
    expect(shell.workers()).toEqual([]);
    expect(shell.worker(worker.id)).toBe(worker);
  });

  test('a worker is written to, and read by cursor', async () => {
    const worker = open().spawn('cat');
    worker.write('one\n');
    expect(await worker.wait({ until: /o.e/g })).toMatchObject({ reason: 'matched', match: 'one', done: false });
    const { cursor } = worker.read();
    const large = 'é'.repeat(2 ** 20);
    worker.write(large);
    worker.closeStdin();
    await worker.wait();
    expect(worker.read(cursor).text).toBe(large);
    expect(worker.write('late')).toBe(false);
  });

  test('a pattern may span writes', async () => {
    const worker = open().spawn('printf lis; read; printf tening; sleep 30');
    await worker.wait({ until: 'lis' });
    const waiting = worker.wait({ until: /listening/ });
    worker.write('\n');
    expect((await waiting).reason).toBe('matched');
  });

  test('giving up a wait spares the worker', async () => {
    const worker = open().spawn(SLEEPER);
    const pid = await readyPid(worker);
    expect((await worker.wait({ until: 'never', timeoutMs: 10 })).reason).toBe('timeout');
    expect((await worker.wait({ signal: AbortSignal.timeout(10) })).reason).toBe('aborted');
    expect(isAlive(pid)).toBe(true);
    expect(await worker.cancel()).toMatchObject({ done: true, cause: 'explicit', status: 130 });
    expect(isAlive(pid)).toBe(false);
  });

  test('a worker with a syntax error reports it', async () => {
    const status = await open().spawn('echo (').wait();
    expect(status).toMatchObject({ status: 1, error: expect.stringContaining('syntax error') });
  });

  test('nothing is sent for a worker that has already finished', async () => {
    const shell = open();
    const sent = signalsSent(shell);
    const spawned = shell.spawn('true');
    const { workers } = await shell.run(`(${untilGo}) &`);
    await shell.run('touch go');
    const left = shell.worker(workers[0].id);
    await Promise.all([spawned.wait(), left.wait()]);
    expect(await spawned.cancel()).toMatchObject({ status: 0, cause: null });
    expect(await left.cancel()).toMatchObject({ done: true, cause: null });
    await shell.close();
    expect(sent).toEqual([]);
  });

  test('what a turn leaves running becomes a worker, and keeps its pipe', async () => {
    const shell = open();
    const turn = await shell.run(`(${untilGo}; echo later; exec sleep 30) & echo pid $!`);
    const [pid] = pidsIn(turn.stdout);
    expect(turn).toMatchObject({
      status: 0,
      workers: [{ processes: expect.arrayContaining([expect.objectContaining({ pid })]) }],
    });
    const [worker] = shell.workers();
    await shell.run('touch go');
    await worker.wait({ until: 'later' });
    expect(worker.read().text).toBe('later\n');
    await worker.cancel();
    expect(isAlive(pid)).toBe(false);
  });

  test('a spawned worker lasts as long as anything that it started', async () => {
    const shell = open();
    const worker = shell.spawn(`(${untilGo}; echo last) & echo first; exit 4`);
    await worker.wait({ until: 'first' });
    expect((await worker.wait({ timeoutMs: 100 })).done).toBe(false);
    await shell.run('touch go');
    expect((await worker.wait()).status).toBe(4);
    expect(worker.read().text).toBe('first\nlast\n');
  });

  test('a yielded turn goes on as a worker, free of its signal, and its later state is dropped', async () => {
    const shell = open();
    const controller = new AbortController();
    const source = `a=1; printf 'x\\xe2\\x82'; ${untilGo}; printf '\\xac'; exit 5`;
    const turn = await shell.run(source, { yieldAfterMs: 100, signal: controller.signal });
    expect(turn).toMatchObject({ kind: 'yielded', status: null, cause: null });
    controller.abort();
    shell.interrupt();
    await shell.run('touch go');
    const worker = shell.worker(turn.workers[0].id);
    expect(await worker.wait()).toMatchObject({ status: 5, cause: null });
    expect(turn.stdout + worker.read().text).toBe('x€');
    expect((await shell.run('echo ${a-unset}')).stdout).toBe('unset\n');
  });

  test('the rest of the timeout holds after a yield', async () => {
    const shell = open(NO_KILL);
    const { workers } = await shell.run('sleep 30', { yieldAfterMs: 0, timeoutMs: 1500 });
    expect((await shell.worker(workers[0].id).wait()).cause).toBe('deadline');
  });

  test('the death-clock reaps a worker, however it was born', async () => {
    const shell = open();
    const spawned = shell.spawn('sleep 30', { lifetimeMs: 50 });
    const { workers } = await evalTurn(shell, 'sleep 30 &', { io: { regime: 'capture' }, workerLifetimeMs: 50 });
    for (const worker of [spawned, shell.worker(workers[0].id)]) {
      expect(await worker.wait()).toMatchObject({ cause: 'deadline', status: 130, error: 'timed out' });
    }
  });

  test.each(['at once', 'later'])('a worker disowned %s outlives its shell, and can still write', async (when) => {
    const shell = open();
    const other = open({ cwd: shell.cwd });
    const worker = shell.spawn(`echo ready; ${untilGo}; echo out; echo pid $$ >pid; exec sleep 30`);
    if (when === 'later') await worker.wait({ until: 'ready' });
    void worker.disown();
    await shell.close();
    expect(worker.poll()).toMatchObject({ state: 'disowned', cause: null });
    const { stdout } = await other.run('touch go; until [ -s pid ]; do sleep 0.02; done; cat pid', {
      timeoutMs: 10_000,
    });
    const [pid] = pidsIn(stdout);
    expect(isAlive(pid)).toBe(true);
    onTestFinished(() => process.kill(pid, 'SIGKILL'));
  });
});
