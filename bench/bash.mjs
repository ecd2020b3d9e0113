import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { createShell } from 'turnscope';
import { check, race, report, timed } from './measure.mjs';

const MIB = 2 ** 20;

/** No two sources are the same, so nothing can be cached. */
function smallTurns(shell, template = (n) => `echo ${n}`) {
  let serial = 0;
  const sampler = (run) => () =>
    timed(async () => {
      const n = ++serial;
      check(Number(await run(template(n))) === n, 'a small turn');
    });
  return {
    turnscope: sampler(async (source) => (await shell.run(source)).stdout),
    execa: sampler(async (source) => (await execa('bash', ['-c', source])).stdout),
  };
}

const PAUSED = { blocks: 8, blockSize: 25, pauseMs: 20 };

export default {
  async small() {
    const shell = createShell();
    report('A small bash turn, 20 ms between calls', '2x execa', await race(smallTurns(shell), PAUSED));
    const programs = smallTurns(shell, (n) => `x=${n}; echo $x | cat`);
    report('The same with a pipeline and a change of state', 'none', await race(programs, PAUSED));
    report('The same back to back', 'none', await race(smallTurns(shell), { blocks: 8, blockSize: 100 }));
    await shell.close();
  },

  async 'large-host'() {
    const ballast = Array.from({ length: 70 }, () => Buffer.alloc(10 * MIB, 1));
    const shell = createShell();
    const samples = await race(smallTurns(shell), { ...PAUSED, blocks: 4 });
    report(`A small bash turn from a ${ballast.length * 10} MiB host`, '10x execa', samples);
    await shell.close();
  },

  async flood() {
    const shell = createShell();
    const rssBefore = process.memoryUsage.rss();
    await shell.run('yes | head -c 1G');
    const growthMiB = Math.round((process.resourceUsage().maxRSS * 1024 - rssBefore) / MIB);
    console.log(`\nCapturing 1 GiB grew the host by ${growthMiB} MiB (goal: under 200 MiB)`);
    for (const source of ['yes | head -c 1G', 'head -c 1G /dev/zero', 'dd if=/dev/zero bs=1M count=1024 status=none']) {
      const turnscope = () => timed(async () => check((await shell.run(source)).omittedBytes === 1008 * MIB, source));
      const drain = () =>
        timed(async () => {
          const child = spawn('bash', ['-c', source], { stdio: ['ignore', 'pipe', 'ignore'] });
          child.stdout.resume();
          await once(child, 'close');
        });
      const producer = () => timed(() => once(spawn('bash', ['-c', source], { stdio: 'ignore' }), 'close'));
      const samples = await race(
        { turnscope, 'child_process, discarding': drain, 'no reader (/dev/null)': producer },
        { blocks: 3 },
      );
      report(`1 GiB from \`${source}\``, '2x child_process', samples);
    }
    await shell.close();
  },

  async cancel() {
    const shell = createShell();
    const source = 'echo ready; sleep 30 | cat';
    const SETTLE_MS = 20;
    const turnscope = async () => {
      const controller = new AbortController();
      let turn;
      await new Promise((onOutput) => {
        turn = shell.run(source, { signal: controller.signal, onOutput });
      });
      await sleep(SETTLE_MS);
      return timed(async () => {
        controller.abort();
        check((await turn).cause === 'explicit', 'a cancel');
      });
    };
    const bare = async () => {
      const child = spawn('bash', ['-c', source], { detached: true });
      await once(child.stdout, 'data');
      await sleep(SETTLE_MS);
      return timed(() => process.kill(-child.pid, 'SIGTERM') && once(child, 'close'));
    };
    const samples = await race({ turnscope, 'bare group kill': bare }, { blocks: 8, blockSize: 20 });
    report('Cancel to return, a pipeline', 'a ratio above 0.33x', samples);
    await shell.close();
  },
};
