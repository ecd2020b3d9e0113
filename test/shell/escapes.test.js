import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { CLI, canUnshare, childrenOf, cli, host, isRoot, NAMESPACES } from '../support/hosts.js';
import { hasHolders, isAlive, open, pidsIn, SETUPS, SLEEPER, started, tempDir } from '../support/shells.js';
import { hasSandbox } from '../support/tools.js';

const json = JSON.stringify;
/** Has no parent, group, environment, limit or descriptor that ties it to its turn, and tells its pid. */
const HIDDEN = `(ulimit -S -x hard; setsid env -i sh -c 'echo pid $$; exec sleep 30 >/dev/null 2>&1' &) | cat`;
const guardiansOf = ({ pid }) => childrenOf(pid).filter(({ args }) => args.endsWith('turnscope-guardian'));

describe.runIf(hasHolders)('under a holder', () => {
  test.each([
    ['bash', HIDDEN],
    ['bash', `exec bash -c ${json(HIDDEN).replaceAll('$', '\\$')}`],
    ['bash', `${HIDDEN}; kill -KILL $$`],
    ['ral', `bash -c '${HIDDEN.replaceAll("'", "''")}'`],
  ])('a daemon that sheds every trace is a worker, and ends at close: %s %s', async (language, source) => {
    const shell = open({ language });
    const { stdout, workers } = await shell.run(source);
    expect(workers[0].processes.map(({ pid }) => pid)).toEqual(pidsIn(stdout));
    await shell.close();
    expect(pidsIn(stdout).map(isAlive)).toEqual([false]);
  });

  test('so is one that a worker starts after its leader has gone', async () => {
    const shell = open();
    await shell.run(`{ until [ -e go ]; do sleep 0.01; done; ${HIDDEN}; echo ready; } &`);
    const [worker] = shell.workers();
    await shell.run('touch go');
    await worker.wait({ until: 'ready' });
    await worker.cancel();
    expect(pidsIn(worker.read().text).map(isAlive)).toEqual([false]);
  });

  test.runIf(isRoot)('so is one that is started through su', async () => {
    const shell = open();
    const { stdout } = await shell.run(`su -s /bin/sh - nobody -c 'setsid sleep 30 >/dev/null 2>&1 & echo pid $!'`);
    await shell.close();
    expect(pidsIn(stdout).map(isAlive)).toEqual([false]);
  });

  test('a cancel reaches such a daemon under a nested turnscope', async () => {
    const shell = open({ graceMs: 50 });
    writeFileSync(`${shell.cwd}/inner`, `trap '' TERM INT; ${HIDDEN}; echo ready; sleep 30`);
    const { turn, pids } = await started(shell, `"${process.execPath}" "${CLI}" run --grace 1m inner`);
    shell.interrupt();
    await turn;
    expect(pids.map(isAlive)).toEqual([false]);
  });

  test('a daemon that has ended is reaped at once, so that a script can wait for that', async () => {
    const source = 'pid=$(sleep 30 >/dev/null & echo $!); kill $pid; while kill -0 $pid 2>/dev/null; do :; done';
    expect(await open().run(source, { timeoutMs: 10_000 })).toMatchObject({ status: 0, workers: [] });
  });

  test('a command that kills its holder keeps its status, and what it left is still found', async () => {
    const shell = open();
    const turn = await shell.run('set -m; sleep 30 & echo pid $!; kill -KILL $PPID; sleep 0.05; exit 7');
    expect(turn).toMatchObject({ status: 7, workers: [{}] });
    await shell.close();
    expect(pidsIn(turn.stdout).map(isAlive)).toEqual([false]);
  });

  test('a holder takes no signal but SIGKILL, and leaves a program no blocked or ignored one', async () => {
    const shell = open();
    const turn = await shell.run(`for s in TERM HUP INT; do kill -$s $PPID; sleep 0.01; done; ${HIDDEN}`);
    expect(turn.workers).toHaveLength(1);
    const { stdout } = await open({ language: 'ral' }).run("grep -E 'SigBlk|SigIgn' /proc/self/status");
    expect(stdout).toMatch(/^SigBlk:\t0+\nSigIgn:\t0+\n$/);
  });
});

test.runIf(hasSandbox)('a program in the sandbox cannot become a daemon too quickly to be found', async () => {
  for (const table of ['', 'proc']) {
    const body = `const shell = turnscope.createShell({ profile: 'workspace' });
      const pids = [];
      for (let round = 0; round < 10; round++) pids.push((await shell.run("env -i setsid -f sleep 30 >/dev/null 2>&1")).workers.length);
      await shell.close();
      console.log(pids.join(''));`;
    expect((await host(body, { env: { TURNSCOPE_PROCESS_TABLE: table } }).ended).stdout).toBe('1111111111\n');
  }
});

test.runIf(canUnshare)("with another pid namespace's /proc it refuses to start, and doctor says so", async () => {
  const wrapper = [...NAMESPACES, '--pid', '--kill-child'];
  expect((await host('turnscope.createShell()', { wrapper }).ended).stderr).toContain('another pid namespace');
  expect(await cli(['doctor'], { wrapper }).ended).toMatchObject({ status: 1, stdout: expect.stringContaining('NO') });
});

test.runIf(hasHolders)('doctor tells a system with holders from one without', async () => {
  const noes = async (table) =>
    (await cli(['doctor'], { env: { TURNSCOPE_PROCESS_TABLE: table } }).ended).stdout.match(/^NO .*daemons.*/gm);
  expect(await Promise.all([noes(''), noes('proc')])).toEqual([null, [expect.stringContaining('through su')]]);
});

describe.each(SETUPS)('the guardian, on $name', ({ backend, table, env }) => {
  const start = (body, cwd) =>
    host(
      `const open = () => turnscope.createShell(${json({ backend, graceMs: 50 })});
      const onOutput = (text) => process.stdout.write(text);
      ${body}`,
      { env, cwd },
    );

  test('serves every shell of its host, and is replaced at once when it is killed', async () => {
    const running =
      start(`await Promise.all([open().run('true'), turnscope.createShell({ backend: 'portable' }).run('true')]);
      await open().run(${json(SLEEPER)}, { onOutput });`);
    await running.until('ready');
    await expect.poll(() => guardiansOf(running.child)).toHaveLength(1);
    const [first] = guardiansOf(running.child);
    process.kill(first.pid, 'SIGKILL');
    await expect.poll(() => guardiansOf(running.child).map(({ pid }) => pid !== first.pid)).toEqual([true]);
    // It is told what to guard just after it has started.
    await sleep(200);
    running.child.kill('SIGKILL');
    await expect.poll(() => pidsIn(running.printed.stdout).map(isAlive)).toEqual([false]);
  });

  test.runIf(process.platform === 'linux')('stops a listed worker that has since shed every trace', async () => {
    const source = `{ setsid env -i sh -c 'echo pid $$; touch up; exec sleep 30 >/dev/null 2>&1' & until [ -e go ]; do sleep 0.01; done; } &
      until [ -e up ]; do sleep 0.01; done`;
    const running = start(`const shell = open();
      await shell.run(${json(source)}, { onOutput });
      await shell.run('touch go');
      while (shell.workers()[0].poll().processes.length > 1) await shell.run('sleep 0.02');
      console.log('ready');`);
    await running.until('ready');
    running.child.kill('SIGKILL');
    await expect.poll(() => pidsIn(running.printed.stdout).map(isAlive)).toEqual([false]);
  });

  test.runIf(table === 'proc')('stops a process that keeps moving to a new pid and a new group', async () => {
    const cwd = tempDir();
    const source = `export S='trap "" TERM; [ -e on ] && echo >>beats && { setsid bash -c "$S" & }'; touch on; bash -c "$S"; echo ready; sleep 30`;
    const running = start(`await open().run(${json(source)}, { onOutput });`, cwd);
    await running.until('ready');
    await expect.poll(() => readFileSync(`${cwd}/beats`).length).toBeGreaterThan(20);
    running.child.kill('SIGKILL');
    const beatsOn = async () => {
      rmSync(`${cwd}/beats`, { force: true });
      await sleep(300);
      return existsSync(`${cwd}/beats`);
    };
    await expect.poll(beatsOn).toBe(false);
  });
});
