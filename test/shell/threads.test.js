import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { childrenOf, LIBRARY, launch } from '../support/hosts.js';
import { isAlive, pidsIn, SETUPS, SLEEPER, tempDir } from '../support/shells.js';

const json = JSON.stringify;

describe.each(SETUPS)('a worker thread, on $name', ({ backend, env }) => {
  /** The main thread has `thread`, and the other has `shell`. */
  function start(inThread, inMain) {
    const file = `${tempDir()}/host.mjs`;
    writeFileSync(
      file,
      `import fs from 'node:fs';
      import { once } from 'node:events';
      import { isMainThread, parentPort, Worker } from 'node:worker_threads';
      const say = (text) => fs.writeSync(1, text);
      if (isMainThread) {
        const thread = new Worker(new URL(import.meta.url));
        ${inMain}
      } else {
        const shell = (await import(${json(LIBRARY)})).createShell(${json({ backend })});
        ${inThread}
      }`,
    );
    return launch([process.execPath, file], { env });
  }
  const sleeping = (then) => `await shell.run(${json(SLEEPER)}, { onOutput(text) { say(text); ${then} } });`;
  const STAY = "say('over'); setTimeout(() => {}, 30_000);";

  test('runs turns, feeds them and cancels them', async () => {
    const { ended } = start(
      `const fed = await shell.run('wc -c; head -c 3000000 /dev/zero >&2', { stdin: 'x'.repeat(300_000) });
      const stopped = await shell.run('echo; sleep 30', { onOutput: () => shell.interrupt() });
      await shell.close();
      say([fed.stdout.trim(), fed.stderr.length, stopped.cause].join());`,
      '',
    );
    expect(await ended).toMatchObject({ status: 0, stdout: '300000,3000000,interrupt', stderr: '' });
  });

  test.each([
    ['is terminated', 'parentPort.postMessage(1)', "await once(thread, 'message'); await thread.terminate();"],
    ['throws', 'setImmediate(() => { throw 1; })', "await once(thread, 'error');"],
  ])('that %s spares the host, and takes its turn and its guardian with it', async (_, inThread, inMain) => {
    const running = start(sleeping(inThread), inMain + STAY);
    await running.until('over');
    await expect.poll(() => pidsIn(running.printed.stdout).map(isAlive)).toEqual([false]);
    await expect.poll(() => childrenOf(running.child.pid)).toEqual([]);
    expect(isAlive(running.child.pid)).toBe(true);
  });

  test('does not keep the main thread from exiting', async () => {
    const running = start(sleeping('parentPort.postMessage(1)'), "await once(thread, 'message'); process.exit(7);");
    expect(await running.ended).toMatchObject({ status: 7, stderr: '' });
    await expect.poll(() => pidsIn(running.printed.stdout).map(isAlive)).toEqual([false]);
  });

  test("closes none of the main thread's descriptors when it ends", async () => {
    const { ended } = start(
      `for (let count = 0; count < 3; count++) await shell.run('cat', { stdin: 'x' });
      await shell.close();
      parentPort.postMessage(1);
      await once(parentPort, 'message');`,
      `await once(thread, 'message');
      const fds = Array.from({ length: 40 }, () => fs.openSync('/dev/null'));
      thread.postMessage(1);
      await once(thread, 'exit');
      for (const fd of fds) fs.fstatSync(fd);`,
    );
    expect(await ended).toMatchObject({ status: 0, stderr: '' });
  });
});
