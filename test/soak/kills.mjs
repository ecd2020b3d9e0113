// `node kills.mjs ROUNDS SEED BACKEND`: SIGKILLs a busy host at random moments, and reports what outlived it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { processesMarked } from './census.mjs';

const [rounds, seed] = process.argv.slice(2, 4).map(Number);
const PATIENCE_MS = 10_000;
const mark = `KILLED_${process.pid}`;
const HOST = `
import { createShell } from 'turnscope';
const options = { backend: process.argv[1], graceMs: 20 };
console.log('started');
const [bash, ral] = [createShell(options), createShell({ ...options, language: 'ral' })];
for (;;) {
  bash.spawn('setsid sleep 60 & sleep 60');
  await Promise.all([
    bash.run("trap '' TERM; (sleep 60 &); sleep 60 | cat", { timeoutMs: 15 }),
    ral.run('^sleep 60 | cat', { timeoutMs: 10 }),
    ral.run('spawn { ^sleep 60 }'),
    bash.fork().run('set -m; sleep 60 &'),
  ]);
}`;

for (const delayMs of fc.sample(fc.noBias(fc.nat(200)), { seed, numRuns: rounds })) {
  const host = spawn(process.execPath, ['--input-type=module', '-e', HOST, process.argv[4]], {
    cwd: new URL('.', import.meta.url),
    env: { ...process.env, [mark]: '1' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(host, 'exit');
  await once(host.stdout, 'data');
  await sleep(delayMs);
  host.kill('SIGKILL');
  if ((await exited)[1] !== 'SIGKILL') throw new Error('the host ended by itself');
}
const left = () => ({ processes: processesMarked(mark), files: readdirSync(tmpdir()) });
for (const until = Date.now() + PATIENCE_MS; Date.now() < until && Object.values(left()).flat().length > 0; )
  await sleep(50);
console.log(JSON.stringify(left()));
