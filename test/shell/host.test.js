import { chmodSync, readdirSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { canUnshare, host, isRoot, LIBRARY, NAMESPACES } from '../support/hosts.js';
import { isAlive, isLinux, open, pidsIn, SETUPS, started, tempDir } from '../support/shells.js';
import { hasSandbox } from '../support/tools.js';

const json = JSON.stringify;

describe.each(SETUPS)('$name', ({ backend, table, env, held }) => {
  const shell = (options) => `const shell = turnscope.createShell(${json({ backend, ...options })});`;
  const start = (body, options) => host(body, { ...options, env: { ...env, ...options?.env } });
  const printed = async (body, options) => {
    const { stdout, stderr, status } = await start(body, options).ended;
    expect({ stderr, status }).toEqual({ stderr: '', status: 0 });
    return JSON.parse(stdout);
  };

  test('an idle shell prints nothing, takes no signal, lets Node exit and leaves no file', async () => {
    const TMPDIR = tempDir();
    const body = `${shell()}
      for (let count = 0; count < 3; count++) await shell.run('true', { timeoutMs: 1e9 });
      await new Promise((resolve) => setTimeout(resolve, 50));
      console.log(['SIGINT', 'SIGTERM', 'SIGQUIT', 'SIGHUP'].flatMap((name) => process.listeners(name)).length);`;
    expect(await printed(body, { env: { TMPDIR } })).toBe(0);
    expect(readdirSync(TMPDIR)).toEqual([]);
  });

  test('a running worker keeps Node alive', async () => {
    const body = `${shell()} await shell.run('sleep 0.3 &'); shell.workers()[0].wait().then(({ done }) => console.log(done));`;
    expect(await printed(body)).toBe(true);
  });

  test.each(['SIGKILL', 'SIGTERM'])('nothing outlives a host that gets %s, except what it disowned', async (signal) => {
    const TMPDIR = tempDir();
    const source = `set -m; (trap '' TERM; exec sleep 30) & echo pid $!; env -i sleep 30 & echo pid $! $$; echo ready; builtin wait`;
    const running = start(
      `${shell({ graceMs: 100 })}
      const kept = shell.spawn('echo pid $$ ready; exec sleep 30');
      await kept.wait({ until: 'ready' });
      await kept.disown();
      const { stdout } = await shell.run('sleep 30 & echo pid $!');
      console.log(kept.read().text.replace('ready', ''), stdout);
      await shell.run(${json(source)}, { onOutput: (text) => process.stdout.write(text) });`,
      { env: { TMPDIR } },
    );
    await running.until('ready');
    const [kept, ...pids] = pidsIn(running.printed.stdout);
    onTestFinished(() => process.kill(kept, 'SIGKILL'));
    running.child.kill(signal);
    await expect.poll(() => pids.map(isAlive)).toEqual([false, false, false]);
    await expect.poll(() => readdirSync(TMPDIR)).toEqual([]);
    expect(isAlive(kept)).toBe(true);
  });

  test.runIf(hasSandbox)('a killed host leaves no folder of a shell that never ran a turn', async () => {
    const TMPDIR = tempDir();
    const running = start(`${shell({ profile: 'workspace' })} console.log('ready'); setInterval(() => {}, 1000);`, {
      env: { TMPDIR },
    });
    await running.until('ready');
    running.child.kill('SIGKILL');
    await expect.poll(() => readdirSync(TMPDIR)).toEqual([]);
  });

  test.runIf(isLinux)('close leaves no child, zombie or descriptor', async () => {
    const body = `import fs from 'node:fs';
      const children = () => fs.readdirSync('/proc').filter((pid) => {
        try { return fs.readFileSync('/proc/' + pid + '/stat', 'latin1').split(') ')[1].split(' ')[1] == process.pid; } catch {}
      }).length;
      const use = async () => {
        ${shell()}
        shell.spawn('sleep 30');
        for (const source of ['sleep 30 &', 'if', 'cat']) await shell.fork().run(source, { stdin: 'x' });
        await shell.run('sleep 30', { timeoutMs: 10 });
        await shell.run('dd if=/dev/zero bs=1048576 count=8');
        await shell.close();
        const left = children();
        await new Promise((resolve) => setTimeout(resolve, 50));
        return [left, fs.readdirSync('/proc/self/fd').length];
      };
      console.log(JSON.stringify([await use(), await use()]));`;
    const [first, second] = await printed(body);
    expect(second).toEqual([0, first[1]]);
  });

  test('with no free descriptors a turn says so, a cancel still works, and the next turn runs', async () => {
    const body = `import fs from 'node:fs';
      ${shell()}
      const worker = shell.spawn('set -m; sleep 30 & echo pid $! ready; wait');
      await worker.wait({ until: 'ready' });
      const hoard = [];
      const exhaust = () => { try { for (;;) hoard.push(fs.openSync('/dev/null')); } catch {} };
      const errors = new Set();
      exhaust();
      for (let error = true; error; fs.closeSync(hoard.pop())) errors.add(error = (await shell.fork().run('true')).error);
      if (${table === 'proc'}) exhaust(); else while (hoard.length) fs.closeSync(hoard.pop());
      await worker.cancel();
      for (const fd of hoard) fs.closeSync(fd);
      console.log(JSON.stringify([[...errors], worker.read().text, (await shell.run('echo next')).stdout]));
      process.exit();`;
    const [errors, output, next] = await printed(body, { wrapper: ['sh', '-c', 'ulimit -n 256; exec "$@"', 'sh'] });
    expect(errors.pop()).toBe(null);
    expect(errors.length).toBeGreaterThan(0);
    for (const error of errors) expect(error).toContain('too many open files');
    expect(pidsIn(output).map(isAlive)).toEqual([false]);
    expect(next).toBe('next\n');
  });

  test.runIf(isLinux && isRoot && table === 'proc')(
    'with no free pids a turn says so, and the next turn runs',
    async () => {
      // The limit does not bind root, so the host becomes a user that owns no other process.
      const cwd = tempDir();
      chmodSync(cwd, 0o777);
      const body = `import { spawn } from 'node:child_process';
      import { once } from 'node:events';
      { ${shell()} await shell.run('true'); await shell.close(); }
      process.setuid(${50_000 + (process.pid % 10_000)});
      const hoard = [];
      for (let child; (child = spawn('sleep', ['30'], { stdio: 'ignore' }).on('error', () => {})).pid; ) hoard.push(child);
      ${shell()}
      const starved = await shell.run('true');
      await Promise.all(hoard.map((child) => child.kill() && once(child, 'exit')));
      console.log(JSON.stringify([starved, await shell.run('echo next')]));`;
      const [starved, next] = await printed(body, { cwd, wrapper: ['bash', '-c', 'ulimit -u 30; exec "$@"', 'bash'] });
      expect(starved).toMatchObject({ status: 126, error: expect.stringContaining('no process can be started') });
      expect(next.stdout).toBe('next\n');
    },
  );

  test.runIf(canUnshare)('a full temporary folder is a clear result, and the next turn runs', async () => {
    const TMPDIR = tempDir();
    const body = `import fs from 'node:fs';
      ${shell()}
      const filled = await shell.run('a=1; cat /dev/zero >$TMPDIR/fill');
      const starved = await shell.run('echo ran');
      fs.rmSync(process.env.TMPDIR + '/fill');
      console.log(JSON.stringify([filled, starved, await shell.run('echo next')]));`;
    const wrapper = [...NAMESPACES, 'sh', '-c', 'mount -t tmpfs -o size=256k none "$TMPDIR" && exec "$@"', 'sh'];
    const [filled, starved, next] = await printed(body, { wrapper, env: { TMPDIR } });
    expect(filled.diagnostics).toMatchObject([{ message: expect.stringMatching(/not saved.*no space left/) }]);
    expect(starved).toMatchObject({ status: 1, stdout: '', error: expect.stringContaining('no space left') });
    expect(next.stdout).toBe('next\n');
  });

  test.runIf(canUnshare)('zombies that nobody reaps do not hold up teardown', async () => {
    // As pid 1, Node inherits every orphan and never waits for one.
    const body = `import fs from 'node:fs';
      ${shell({ graceMs: 60_000 })}
      const turn = await shell.run('(sleep 30 & echo $!); sleep 30 & wait', { onOutput: () => shell.interrupt() });
      const stat = '/proc/' + turn.stdout.trim() + '/stat';
      console.log(JSON.stringify([turn.unstoppable, fs.existsSync(stat) ? fs.readFileSync(stat, 'latin1') : 'reaped']));`;
    const [unstoppable, stat] = await printed(body, {
      wrapper: [...NAMESPACES, '--pid', '--kill-child', '--mount-proc'],
    });
    expect(unstoppable).toEqual([]);
    expect(stat).toEqual(held ? 'reaped' : expect.stringContaining(') Z '));
  });

  test.runIf(canUnshare && table === 'proc')('teardown needs no ps', async () => {
    const body = `${shell()}
      const turn = await shell.run('setsid sleep 30 & echo pid $!; command -v ps && ps; wait', { timeoutMs: 1000 });
      console.log(JSON.stringify(turn.stdout));`;
    const wrapper = [...NAMESPACES, 'sh', '-c', 'mount --bind /dev/null "$(command -v ps)" && exec "$@"', 'sh'];
    const stdout = await printed(body, { wrapper });
    expect(stdout).not.toContain('PID');
    expect(pidsIn(stdout).map(isAlive)).toEqual([false]);
  });

  test.runIf(isLinux && isRoot)("another user's process is given up on, and reported", async () => {
    const body = `${shell({ graceMs: 10 })}
      let pid;
      const turn = await shell.run('echo $$; exec sleep 30', { onOutput(text) {
        pid = Number(text);
        process.setuid(${60_000 + (process.pid % 5000)});
        shell.interrupt();
      } });
      console.log(JSON.stringify([pid, turn]));
      process.exit();`;
    const running = start(body);
    const [pid, turn] = JSON.parse((await running.ended).stdout);
    expect(turn).toMatchObject({ cause: 'interrupt', status: 130, unstoppable: [{ pid }] });
    // The guardian is still root.
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test('a cancel reaches through a turn that is itself a turnscope host, whatever its env', async () => {
    const inner = `import * as turnscope from ${json(LIBRARY)};
      ${shell({ env: { PATH: process.env.PATH }, graceMs: 60_000 })}
      const { stdout } = await shell.run('trap "" TERM INT; sleep 30 & echo pid $!');
      console.log(stdout, 'ready');`;
    const outer = open({ graceMs: 200 });
    const { turn, pids } = await started(outer, `"${process.execPath}" --input-type=module`, { stdin: inner });
    outer.interrupt();
    await turn;
    expect(pids.map(isAlive)).toEqual([false]);
  });
});
