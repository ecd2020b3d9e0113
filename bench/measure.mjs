import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

export const quantile = (samples, q) => samples.toSorted((a, b) => a - b)[Math.round(q * (samples.length - 1))];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * Samples each contender in turn, in blocks, so that drift in the machine hits all alike. A contender
 * is a function that gives one sample in milliseconds. The first block of each is a warm-up.
 */
export async function race(contenders, { blocks, blockSize = 1, pauseMs = 0 }) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let block = 0; block <= blocks; block++) {
    for (const [name, sample] of Object.entries(contenders)) {
      for (let count = 0; count < blockSize; count++) {
        if (pauseMs) await sleep(pauseMs);
        const ms = await sample();
        if (block > 0) samples[name].push(ms);
      }
    }
  }
  return samples;
}

/** The first contender is ours. Each ratio is a peer's median over our median. */
export function report(title, goal, samples, note = '') {
  const ours = quantile(Object.values(samples)[0], 0.5);
  console.log(`\n${title} (goal: ${goal})`);
  for (const [name, times] of Object.entries(samples)) {
    const [median, p99] = [0.5, 0.99].map((q) => quantile(times, q));
    const mean = times.reduce((sum, ms) => sum + ms) / times.length;
    const figures = [median, mean, p99].map((ms) => ms.toFixed(2).padStart(9));
    console.log(
      `  ${name.padEnd(28)} median ${figures[0]} ms   mean ${figures[1]} ms   p99 ${figures[2]} ms   ${(median / ours).toFixed(2)}x`,
    );
  }
  if (note) console.log(`  ${note}`);
}

export function check(holds, what) {
  if (!holds) throw new Error(`the benchmark got a wrong result: ${what}`);
}

/** A small source that changes the shell's state, and prints its number. */
export const CHANGE = [(n) => `x=$RANDOM; printf '%s\\n' ${n}`];

/** Contenders that run each template in turn and check the number printed. No two sources are the same, so nothing can be cached. */
export function samplers(runners, templates = CHANGE) {
  const sampler = (run) => {
    let serial = 0;
    return () =>
      timed(async () => {
        const n = ++serial;
        check(Number((await run(templates[n % templates.length](n))).stdout) === n, 'a turn');
      });
  };
  return Object.fromEntries(Object.entries(runners).map(([name, run]) => [name, sampler(run)]));
}

export async function inFolder(work) {
  const folder = mkdtempSync(`${tmpdir()}/turn-bench-`);
  await work(folder).finally(() => rmSync(folder, { recursive: true }));
}
