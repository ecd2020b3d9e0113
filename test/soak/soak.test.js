import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { launch } from '../support/hosts.js';
import { isLinux, tempDir } from '../support/shells.js';

/** `npm run soak` sets this. */
const SIZES =
  process.env.SOAK === 'full'
    ? { native: [50_000, 200], portable: [5000, 200] }
    : { native: [600, 10], portable: [200, 10] };
const SEED = 8;

async function run(script, ...args) {
  const path = fileURLToPath(new URL(script, import.meta.url));
  const { stdout, stderr } = await launch([process.execPath, '--expose-gc', path, ...args], {
    env: { TMPDIR: tempDir() },
  }).ended;
  expect(stderr).toBe('');
  if (process.env.SOAK) console.log(script, ...args, stdout);
  return JSON.parse(stdout);
}

describe.runIf(isLinux).each(Object.entries(SIZES))('%s', (backend, [turns, kills]) => {
  test(`${turns} mixed turns under load lose nothing and leave nothing`, {
    timeout: 120_000 + turns * 50,
  }, async () => {
    const { problems, left, heapGrowthKiB } = await run('mixed.mjs', turns, SEED, backend);
    expect({ problems, left }).toEqual({
      problems: [],
      left: { processes: [], children: [], files: [], descriptors: 0, timers: 0 },
    });
    expect(Math.max(...Object.values(heapGrowthKiB))).toBeLessThan(1500);
  });

  test(`nothing outlives ${kills} hosts killed at random moments`, { timeout: 60_000 + kills * 2000 }, async () => {
    expect(await run('kills.mjs', kills, SEED, backend)).toEqual({ processes: [], files: [] });
  });
});
