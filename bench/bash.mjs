import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { createShell } from 'turnscope';
import { check, race, report, samplers, timed } from './measure.mjs';
import { peers } from './peers.mjs';

const MIB = 2 ** 20;

async function withEveryRunner(work) {
  const [native, portable] = [createShell(), createShell({ backend: 'portable' })];
  await work({
    turnscope: (source) => native.run(source),
    'turnscope, portable': (source) => portable.run(source),
    ...peers,
  });
  await Promise.all([native.close(), portable.close()]);
}

const PAUSED = { blocks: 6, blockSize: 20, pauseMs: 20 };

export default {
  small: () =>
    withEveryRunner(async (runners) => {
      report(
        'A change of state, 20 ms between calls',
        '3x execa, 2x every peer',
        await race(samplers(runners), PAUSED),
      );
      report('The same back to back', '2x execa', await race(samplers(runners), { blocks: 6, blockSize: 100 }));
    }),

  'large-host': () =>
    withEveryRunner(async (runners) => {
      const ballast = Array.from({ length: 70 }, () => Buffer.alloc(10 * MIB, 1));
      const samples = await race(samplers(runners), { ...PAUSED, blocks: 3 });
      report(`A small bash turn from a ${ballast.length * 10} MiB host`, '10x every peer', samples);
    }),

  async flood() {
    const [shell, portable] = [createShell(), createShell({ backend: 'portable' })];
    const rssBefore = process.memoryUsage.rss();
    await shell.run('yes | head -c 1G');
    const growthMiB = Math.round((process.resourceUsage().maxRSS * 1024 - rssBefore) / MIB);
    console.log(`\nCapturing 1 GiB grew the host by ${growthMiB} MiB (goal: under 100 MiB)`);
    const kept = [];
    for (const source of ['yes | head -c 1G', 'head -c 1G /dev/zero', 'dd if=/dev/zero bs=1M count=1024 status=none']) {
      const through = (runner) => () =>
        timed(async () => check((await runner.run(source)).omittedBytes === 1008 * MIB, source));
      const drain = () =>
        timed(async () => {
          const child = spawn('bash', ['-c', source], { stdio: ['ignore', 'pipe', 'ignore'] });
          child.stdout.resume();
          await once(child, 'close');
        });
      // execa streams, as its docs advise for big output.
      const streamed = () =>
        timed(() => {
          const child = execa('bash', ['-c', source], { buffer: false });
          child.stdout.resume();
          return child;
        });
      // Or it keeps everything, which is what a caller does who wants the head and the tail.
      const buffered = () => timed(() => execa('bash', ['-c', source], { encoding: 'buffer', maxBuffer: 2 ** 31 }));
      const producer = () => timed(() => once(spawn('bash', ['-c', source], { stdio: 'ignore' }), 'close'));
      const samples = await race(
        {
          turnscope: through(shell),
          'turnscope, portable': through(portable),
          'child_process, discarding': drain,
          'execa, discarding': streamed,
          'no reader (/dev/null)': producer,
        },
        { blocks: 5 },
      );
      report(`1 GiB from \`${source}\``, '2x child_process', samples);
      kept.push([source, { turnscope: through(shell), 'execa, buffered': buffered }]);
    }
    // Last, since collecting execa's gigabytes would slow whatever came next.
    for (const [source, contenders] of kept)
      report(`1 GiB from \`${source}\`, captured`, '10x execa', await race(contenders, { blocks: 3 }));
    await Promise.all([shell.close(), portable.close()]);
  },

  async journal() {
    const folder = mkdtempSync(join(tmpdir(), 'turn-bench-'));
    const [plain, journalled] = [createShell(), createShell({ journal: join(folder, 'run.jsonl') })];
    const contenders = samplers({
      'no journal': (source) => plain.run(source),
      'a journal file': (source) => journalled.run(source),
    });
    report('A small turn with the journal on', 'under 1.1x', await race(contenders, PAUSED));
    await Promise.all([plain.close(), journalled.close()]);
    rmSync(folder, { recursive: true });
  },
};
