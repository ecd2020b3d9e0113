import { execFile } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { createTestModel } from 'xstate/graph';
import { evalTurn } from '../../src/index.ts';
import { transitionCoverage } from '../support/coverage.js';
import { CLI, LIBRARY } from '../support/hosts.js';
import { expectCleanJournal } from '../support/journals.js';
import { isAlive, isLinux, open, pidsIn, signalsSent, tempDir } from '../support/shells.js';
import { terminal } from '../support/terminal.js';
import { hasTmux } from '../support/tools.js';
import { turnModel } from './turn-model.js';

const coverage = transitionCoverage('turn', 'child');

const GRACE_MS = 600;
const until = (file) => `until [ -e ${file} ]; do sleep 0.01; done`;
const ANNOUNCE = 'echo pid $$ >>pids';
const child = (body) => `{ ${body}; } & echo pid $! >>pids`;
const PUPPET = `${ANNOUNCE}; touch ready; ${until('exit')}`;
const CHILDREN = `if [ -e leave ]; then ${child(until('first'))}; ${child(until('second'))}; fi`;
const BUSY = child('until [ -e second ]; do :; done');

/** What each event of the model does, and what each state must show, for one real shell. */
function driver(backend, language) {
  const cwd = tempDir();
  const journal = `${cwd}/journal`;
  const shell = open({ cwd, backend, language, journal, graceMs: GRACE_MS });
  const scope = shell.scope();
  const touch = (file) => writeFileSync(`${cwd}/${file}`, '');
  const pids = () => (existsSync(`${cwd}/pids`) ? pidsIn(readFileSync(`${cwd}/pids`, 'utf8')) : []);
  const ready = () => expect.poll(() => existsSync(`${cwd}/ready`)).toBe(true);
  const heard = [];
  shell.subscribe((entry, commands) => heard.push(entry.type, ...commands.flatMap(({ signals = [] }) => signals)));
  const hook = { name: undefined, context: undefined, release() {} };
  const hold =
    (name) =>
    (...args) =>
      new Promise((release) => Object.assign(hook, { name, release, context: args.at(-1) }));

  let turn;
  let worker;
  const run = (source, frame, io) => {
    turn = evalTurn(shell, source, { io: { regime: 'capture', ...io }, scope, ...frame });
  };
  const ambush =
    (type, source = BUSY, act = (cancel) => cancel()) =>
    () => {
      const stop = shell.subscribe((entry) => {
        if (entry.type !== type) return;
        stop();
        act(() => scope.cancel());
      });
      run(source);
    };
  const outcome = (expected) => async () => expect(await turn).toMatchObject(expected);
  const hasWorker = (kind) => async () => {
    await outcome({ kind, workers: [{}] })();
    worker = shell.worker((await turn).workers[0].id);
    expect(worker.poll().done).toBe(false);
  };
  const inHook = (name) => () => expect.poll(() => hook.name).toBe(name);
  const got = (signal) => () => expect.poll(() => heard).toContain(signal);

  const events = {
    QUEUE() {
      shell.run(until('unblock'));
      run('true');
    },
    UNBLOCK: () => touch('unblock'),
    RUN_STATIC: () => run('if'),
    RUN_UNSTARTABLE: () => run('true', { script: { args: ['x'.repeat(4e6)] } }),
    RUN_WITH_HOOKS: () => run('true', { hooks: { preExec: hold('preExec'), postExec: hold('postExec') } }),
    RUN_OBEDIENT: () => run(`${PUPPET}; ${CHILDREN}`),
    RUN_DEAF: () => run(`trap '' INT TERM; ${child('exec sleep 30')}; ${PUPPET}`),
    RUN_YIELDING: () => run(PUPPET, {}, { yieldAfterMs: 200 }),
    YIELD_AT_ONCE() {
      const preExec = () => expect.poll(() => heard).toContain('timer.fired');
      run(PUPPET, { hooks: { preExec } }, { yieldAfterMs: 0 });
    },
    LEAVE_BUSY_CHILD: () => run(BUSY),
    // With a bash standing by, the request for it is already behind the cancel in the mailbox.
    async AMBUSH_SUBMITTED() {
      await shell.run(':');
      await new Promise(setImmediate);
      ambush('turn.submitted')();
    },
    AMBUSH_CHILD_REQUESTED: ambush('task.childRequested'),
    AMBUSH_SPAWNED: ambush('child.spawned'),
    AMBUSH_EXITED: ambush('child.exited'),
    AMBUSH_LINGERING: ambush('child.surveyed'),
    AMBUSH_DRAINED: ambush('child.drained'),
    AMBUSH_ABORT: ambush('child.exited', 'true', () => shell.abort()),
    RAL_AMBUSH_SUBMITTED: ambush('turn.submitted', 'touch ran'),
    RAL_CLEAN_UP() {
      const cleanup = `trap "" TERM; ${child('exec sleep 30')}; ${PUPPET}`;
      run(`guard { echo; sleep 30 } { sh -c '${cleanup}' }`, {}, { onOutput: () => scope.cancel() });
    },
    // Between one grace and two, so that the shield runs out while what it left is being stopped.
    EXIT_LATE: () => sleep(GRACE_MS * 1.2).then(() => touch('exit')),
    NEST: async () => expect((await hook.context.run('echo nested')).stdout).toBe('nested\n'),
    RETURN: () => hook.release(),
    HANG() {},
    EXIT: () => touch('exit'),
    LEAVE_CHILDREN: () => ['leave', 'exit'].forEach(touch),
    async END_CHILDREN() {
      touch('first');
      await worker.wait({ timeoutMs: 100 });
      touch('second');
    },
    INTERRUPT: () => shell.interrupt(),
    CANCEL: () => scope.cancel(),
    DEADLINE: () => scope.cancel('deadline'),
    ABORT: () => shell.abort(),
    CANCEL_WORKER: () => worker.cancel(),
    async DISOWN() {
      await worker.disown();
      touch('exit');
      await expect.poll(() => pids().map(isAlive)).toEqual([false]);
    },
  };

  const states = {
    queued: () => expect(heard.filter((type) => type === 'turn.submitted')).toHaveLength(2),
    preExec: inHook('preExec'),
    postExec: inHook('postExec'),
    preExecCancelled: () => expect(hook.context.signal.aborted).toBe(true),
    obedient: ready,
    deaf: ready,
    cleaning: ready,
    interrupted: got('SIGINT'),
    grace: got('SIGTERM'),
    yielded: () => hasWorker('yielded')().then(ready),
    leftovers: hasWorker('runtime'),
    static: outcome({ kind: 'static', status: 1 }),
    failed: outcome({ kind: 'runtime', status: 126 }),
    skipped: outcome({ kind: 'skipped', cause: 'explicit' }),
    completed: outcome({ kind: 'runtime', status: 0, cause: null, workers: [] }),
    async cancelled() {
      await outcome({ kind: 'runtime', status: 130, workers: [], unstoppable: [] })();
      expect(pids().filter(isAlive)).toEqual([]);
    },
    async workerDone() {
      await worker.wait();
      expect(pids().filter(isAlive)).toEqual([]);
    },
  };

  async function finish() {
    await shell.close();
    await expectCleanJournal(journal);
    coverage.fold(journal);
  }
  return { events, states, finish };
}

const paths = createTestModel(turnModel, { serializeEvent: ({ type }) => type }).getSimplePaths({
  toState: (state) => !Object.keys(turnModel.root.states[state.value].on).length,
});

describe.each(isLinux ? ['native', 'portable'] : ['portable'])('on %s', (backend) => {
  for (const path of paths) {
    test(
      path.steps
        .slice(1)
        .map(({ event }) => event.type)
        .join(', '),
      async () => {
        const real = driver(backend, path.steps[1].event.type.startsWith('RAL') ? 'ral' : 'bash');
        await path.test(real);
        await real.finish();
      },
    );
  }
});

// The remaining transitions need what the model cannot give itself: a terminal, or another user.
const canComplete = isLinux && hasTmux && process.getuid() === 0;

describe.runIf(canComplete)('beyond the model', () => {
  test('a turn that holds the terminal is stopped, then gets Ctrl-C', async () => {
    const screen = await terminal();
    screen.type(`"${process.execPath}" "${CLI}" run --journal j -c 'echo rea""dy; sleep 30'; echo "status $?"`);
    await screen.until('ready');
    screen.press('C-z');
    await expect.poll(() => readFileSync(`${screen.cwd}/j`, 'utf8')).toContain('child.stopped');
    await expect.poll(() => readFileSync(`${screen.cwd}/j`, 'utf8')).toContain('child.continued');
    screen.press('C-c');
    await screen.until('status 130');
    await expectCleanJournal(`${screen.cwd}/j`);
    coverage.fold(`${screen.cwd}/j`);
  });

  test('a turn that asks for input yields', async () => {
    const journal = `${tempDir()}/j`;
    const shell = open({ journal });
    expect((await shell.run('read -r answer', { terminal: true, yieldOnInput: true })).kind).toBe('yielded');
    await shell.close();
    await expectCleanJournal(journal);
    coverage.fold(journal);
  });

  test('a turn becomes a job, which is resumed', async () => {
    const screen = await terminal({ XDG_STATE_HOME: tempDir(), XDG_CONFIG_HOME: '/nowhere' });
    screen.type(`"${process.execPath}" "${CLI}" --journal j; echo "status $?"`);
    await screen.until(/\/\S* \$$/);
    screen.type('echo rea""dy; sleep 30');
    await screen.until('ready');
    screen.press('C-z');
    await screen.until(/worker\) \$$/);
    screen.type('bg\rexit\rexit');
    await screen.until('status 0');
    coverage.fold(`${screen.cwd}/j`);
  });

  // The host turns into another user, so the processes that stay root cannot be signalled.
  const USER = 55_000 + (process.pid % 5000);
  const LOSES_LEADER = `echo; ${until('exit')}`;
  const LOSES_CHILD = `${until('exit')} & exec setpriv --reuid ${USER} sh -c 'echo; exec sleep 30'`;

  test.concurrent.for([
    ['a leader is reported', LOSES_LEADER, 'never', 'proc'],
    ['a child is reported', LOSES_CHILD, 'never', 'proc'],
    ['a child that outlasts its killed leader is reported', `builtin trap '' INT; ${LOSES_CHILD}`, 'never', 'proc'],
    ['a leader that ends just then is not', LOSES_LEADER, 'timer.fired', 'ps'],
  ])('after SIGKILL has failed, %s', async ([, source, exitAt, table], { expect, onTestFinished }) => {
    const cwd = mkdtempSync(`${tmpdir()}/turn-test-`);
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    chmodSync(cwd, 0o777);
    const body = `import fs from 'node:fs';
      import { createShell } from ${JSON.stringify(LIBRARY)};
      const shell = createShell({ journal: 'j', graceMs: 10 });
      await shell.run('true');
      shell.subscribe(({ type, timer }) => {
        if (type !== '${exitAt}' || timer !== 'abandon') return;
        fs.writeFileSync('exit', '');
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
      });
      const onOutput = () => { process.setuid(${USER}); shell.interrupt(); };
      console.log(JSON.stringify(await shell.run(${JSON.stringify(source)}, { onOutput })));
      process.exit();`;
    const env = { ...process.env, TURNSCOPE_PROCESS_TABLE: table };
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', body], { cwd, env });
    const { unstoppable } = JSON.parse(stdout);
    expect(unstoppable.length > 0).toBe(exitAt === 'never');
    expect(coverage.fold(`${cwd}/j`).child).toEqual([]);
    // The guardian is still root.
    await expect.poll(() => unstoppable.filter(({ pid }) => isAlive(pid))).toEqual([]);
  });

  test('a grace that ends before ps has answered still sends the polite signal first', async () => {
    vi.stubEnv('TURNSCOPE_PROCESS_TABLE', 'ps');
    const journal = `${tempDir()}/j`;
    const shell = open({ backend: 'portable', graceMs: 0, journal });
    vi.unstubAllEnvs();
    const sent = signalsSent(shell);
    const onOutput = () => void shell.close();
    await shell.run('trap "" TERM; echo; exec sleep 30', { onOutput });
    await shell.close();
    expect([...new Set(sent)]).toEqual(['SIGTERM', 'SIGKILL']);
    await expectCleanJournal(journal);
    coverage.fold(journal);
  });

  test('real processes took every transition of the turn and child machines', () => {
    expect(coverage.untaken()).toEqual([]);
  });
});
