// `node kills.mjs ROUNDS SEED BACKEND process|thread [WORKSPACE]`: ends a busy host at random moments, with SIGKILL or
// `terminate()`, and reports what outlived it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import fc from 'fast-check';
import { processesMarked, processesNaming } from './census.mjs';

const [rounds, seed] = process.argv.slice(2, 4).map(Number);
const [backend, kind, ...workspace] = process.argv.slice(4);
const PATIENCE_MS = 10_000;
const HOST = fileURLToPath(new URL('busy-host.mjs', import.meta.url));
const mark = `KILLED_${process.pid}`;
const [env, argv] = [{ ...process.env, [mark]: '1' }, [backend, ...workspace]];

/** Each gives the host's stdout, and what ends it and says whether it was still running. */
const START = {
  process() {
    const host = spawn(process.execPath, [HOST, ...argv], { env, stdio: ['ignore', 'pipe', 'inherit'] });
    const exited = once(host, 'exit');
    return [host.stdout, async () => host.kill('SIGKILL') && (await exited)[1] === 'SIGKILL'];
  },
  thread() {
    const host = new Worker(HOST, { env, argv, execArgv: [], stdout: true });
    return [host.stdout, async () => (await host.terminate()) === 1];
  },
};

for (const delayMs of fc.sample(fc.noBias(fc.nat(200)), { seed, numRuns: rounds })) {
  const [stdout, end] = START[kind]();
  await once(stdout, 'data');
  await sleep(delayMs);
  if (!(await end())) throw new Error('the host ended by itself');
}
const left = () => ({
  processes: [...processesMarked(mark), ...workspace.flatMap(processesNaming)],
  files: readdirSync(tmpdir()),
});
for (const until = Date.now() + PATIENCE_MS; Date.now() < until && Object.values(left()).flat().length > 0; )
  await sleep(50);
console.log(JSON.stringify(left()));
