import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createShell } from 'turnscope';
import { check, race, report, timed } from './measure.mjs';

const PIPELINE = 'echo ready; sleep 600 | cat';
const SETTLE_MS = 20;
const GOAL = 'a ratio above 0.33x';

/** Each of these starts the source, and gives what stops it and says how long that took. */
async function startTurn(shell, source) {
  const controller = new AbortController();
  let turn;
  await new Promise((onOutput) => {
    turn = shell.run(source, { signal: controller.signal, onOutput });
  });
  return () =>
    timed(async () => {
      controller.abort();
      check((await turn).cause === 'explicit', 'a cancel');
    });
}

async function startGroup(source) {
  const child = spawn('bash', ['-c', source], { detached: true });
  await once(child.stdout, 'data');
  return () => timed(() => process.kill(-child.pid, 'SIGTERM') && once(child, 'close'));
}

const afterSettling = (start) => async () => {
  const stop = await start();
  await sleep(SETTLE_MS);
  return stop();
};

export default {
  async cancel() {
    const [shell, portable] = [createShell(), createShell({ backend: 'portable' })];
    const contenders = {
      turnscope: afterSettling(() => startTurn(shell, PIPELINE)),
      'turnscope, portable': afterSettling(() => startTurn(portable, PIPELINE)),
      'bare group kill': afterSettling(() => startGroup(PIPELINE)),
    };
    report('Cancel to return, a pipeline', GOAL, await race(contenders, { blocks: 8, blockSize: 20 }));
    const deaf = { turnscope: afterSettling(() => startTurn(shell, `trap '' TERM; ${PIPELINE}`)) };
    report('The same with SIGTERM ignored', 'under 525 ms', await race(deaf, { blocks: 8 }));
    await Promise.all([shell.close(), portable.close()]);
  },

  async 'cancel-aged'() {
    const shell = createShell();
    const pairs = [];
    for (let count = 0; count < 31; count++)
      pairs.push([await startTurn(shell.fork(), PIPELINE), await startGroup(PIPELINE)]);
    const stopCrowd = await startGroup('for ((i = 0; i < 500; i++)); do sleep 600 & done; echo ready; wait');
    await sleep(60_000);
    const contenders = { turnscope: () => pairs[0][0](), 'bare group kill': () => pairs.shift()[1]() };
    report(
      'Cancel after a minute, among 500 newer processes',
      GOAL,
      await race(contenders, { blocks: 30, pauseMs: SETTLE_MS }),
    );
    await Promise.all([stopCrowd(), shell.close()]);
  },
};
