// `node --expose-gc mixed.mjs TURNS SEED BACKEND [WORKSPACE]`: mixed work under CPU load, then a JSON report of what is
// left. With a workspace, part of it is in the sandbox. TMPDIR must be an empty folder of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { createShell } from 'turnscope';
import { replay } from 'turnscope/check';
import { ownChildren, processesMarked } from './census.mjs';

const [turns, seed] = process.argv.slice(2, 4).map(Number);
const [backend, workspace] = process.argv.slice(4);
const LANES = 4;
const BATCH = 100;
const mark = `SOAK_${process.pid}`;
const problems = [];
const expect = (holds, what, detail) => holds || problems.push(`${what}: ${JSON.stringify(detail).slice(0, 400)}`);

const HANGS = {
  bash: [
    'sleep 600',
    'sleep 600 | cat',
    "trap '' INT TERM; sleep 600",
    'setsid sleep 600 & wait',
    '(sleep 600 &); sleep 600',
  ],
  ral: [
    '^sleep 600',
    '^sleep 600 | cat',
    'let spin = { spin }; spin',
    'guard { ^sleep 600 } { ^true }',
    'par { |n| ^sleep 600 } [1, 2] 2',
  ],
};

const ACTS = {
  async finishes(shell, { n }) {
    const { stdout, status } = await shell.run(`/usr/bin/seq ${n} | cat`);
    expect(status === 0 && stdout === Array.from({ length: n }, (_, i) => `${i + 1}\n`).join(''), 'output was lost', {
      n,
      status,
      stdout,
    });
  },
  async timesOut(shell, { hang, ms }) {
    const turn = await shell.run(hang, { timeoutMs: ms + 1 });
    expect(turn.cause === 'deadline', 'no timeout', { hang, turn });
  },
  async isCancelledAfterOutput(shell, { hang, n }) {
    const stop = new AbortController();
    const turn = await shell.run(`echo ${n}; ${hang}`, { signal: stop.signal, onOutput: () => stop.abort() });
    expect(turn.cause === 'explicit' && turn.stdout === `${n}\n`, 'a cancel lost output', { hang, turn });
  },
  async isInterruptedBesideAWorker(shell, { hang, ms }) {
    const worker = shell.spawn(hang);
    const running = shell.run(hang);
    await sleep(ms);
    shell.interrupt();
    const turn = await running;
    expect(turn.cause === 'interrupt' && !worker.poll().done, 'an interrupt went astray', {
      hang,
      turn,
      worker: worker.poll(),
    });
    await worker.cancel();
  },
  async leavesAProcess(shell, { n }) {
    const turn = await shell.run(`sh -c 'sleep 600 & echo ${n}'`);
    expect(turn.stdout === `${n}\n` && turn.workers.length === 1, 'a leftover was missed', turn);
    await Promise.all(shell.workers().map((worker) => worker.cancel()));
  },
  async forks(shell, { hang, ms }) {
    const scope = shell.scope();
    const fork = shell.fork({ scope });
    const running = fork.run(hang);
    await sleep(ms);
    scope.cancel();
    expect((await running).cause === 'explicit', 'a fork was not cancelled', hang);
    await fork.close();
  },
  async passesALimit(shell, { n }) {
    const crowd = `sh -c 'echo ${n}; sleep 600 & sleep 600 & sleep 600 & sleep 600 & sleep 600 & sleep 600 & wait'`;
    const turn = await shell.run(crowd, { limits: { processes: 6 } });
    expect(turn.limit === 'processes' && turn.stdout === `${n}\n`, 'a limit was missed', turn);
  },
};

const TERMINAL_ACTS = {
  async answersAPrompt(shell, { n }) {
    const worker = shell.spawn(`sh -c 'printf "? "; read line; echo "got $line"'`, { terminal: true });
    const { reason } = await worker.wait({ input: true });
    worker.write(`${n}\n`);
    await worker.wait();
    const { text } = await worker.screen();
    expect(reason === 'input' && text === `? ${n}\ngot ${n}`, 'a prompt went wrong', { reason, text });
  },
  async isCancelledOnATerminal(shell, { hang, n }) {
    const stop = new AbortController();
    const onOutput = (text) => text.endsWith('\n') && stop.abort();
    const turn = await shell.run(`echo ${n}; ${hang}`, { terminal: true, signal: stop.signal, onOutput });
    expect(turn.cause === 'explicit' && turn.stdout.startsWith(`${n}\r\n`), 'a terminal lost output', { hang, turn });
  },
};
if (backend === 'native') Object.assign(ACTS, TERMINAL_ACTS);

const act = fc.record({
  name: fc.constantFrom(...Object.keys(ACTS)),
  hang: fc.nat(4),
  ms: fc.nat(12),
  n: fc.integer({ min: 1, max: 3000 }),
});
const heaps = [];

async function work({ language, ...place }, count) {
  const journal = `${tmpdir()}/${language}.jsonl`;
  const trunk = createShell({
    language,
    journal,
    backend,
    ...place,
    graceMs: 20,
    env: { ...process.env, [mark]: '1' },
  });
  const lanes = Array.from({ length: LANES }, () => trunk.fork());
  for (let done = 0; done < count; done += BATCH) {
    const acts = fc.sample(fc.noBias(act), { seed: seed + done, numRuns: Math.min(BATCH, count - done) });
    await Promise.all(
      lanes.map(async (shell) => {
        for (let next = acts.pop(); next; next = acts.pop())
          await ACTS[next.name](shell, { ...next, hang: HANGS[language][next.hang] });
      }),
    );
    globalThis.gc();
    heaps.push(process.memoryUsage().heapUsed);
  }
  await trunk.close();
  for await (const { breach, kind } of replay(journal))
    expect(kind === 'step' && !breach, 'the journal is not clean', breach ?? kind);
  rmSync(journal);
}

const holdings = () => ({
  descriptors: readdirSync('/proc/self/fd').length,
  timers: process.getActiveResourcesInfo().filter((name) => name === 'Timeout').length,
});

const PARTS = {
  bash: { share: 0.5, options: { language: 'bash' } },
  ral: { share: 0.25, options: { language: 'ral' } },
  sandbox: { share: 0.25, options: { language: 'bash', ...(workspace && { profile: 'workspace', cwd: workspace }) } },
};

// It ends when its stdin does, so it cannot outlive this process.
const load = spawn('bash', ['-c', 'until read -t 0; do :; done'], { stdio: ['pipe', 'ignore', 'ignore'] });
// Node and the backend open a few descriptors once, on first use.
for (const { options } of Object.values(PARTS)) await work(options, 20);
await sleep(200);
const before = holdings();
const growth = {};
for (const [name, { share, options }] of Object.entries(PARTS)) {
  heaps.length = 0;
  await work(options, Math.round(turns * share));
  growth[name] = Math.round((heaps.at(-1) - heaps[heaps.length >> 1]) / 1024);
}
await sleep(200);
const after = holdings();
load.stdin.end();
await once(load, 'exit');
const left = {
  processes: processesMarked(mark),
  children: ownChildren(),
  files: readdirSync(tmpdir()),
  descriptors: after.descriptors - before.descriptors,
  timers: after.timers - before.timers,
};
console.log(JSON.stringify({ problems: problems.slice(0, 10), left, heapGrowthKiB: growth }));
