import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { launch } from '../support/hosts.js';
import { isLinux, tempDir } from '../support/shells.js';
import { hasSandbox } from '../support/tools.js';

/** `npm run soak` sets this. */
const SIZES =
  process.env.SOAK === 'full'
    ? { native: [50_000, 200], portable: [5000, 200] }
    : { native: [600, 6], portable: [200, 6] };
const SEED = 8;

const workspace = () => (hasSandbox ? [tempDir()] : []);

async function run(script, ...args) {
  const path = fileURLToPath(new URL(script, import.meta.url));
  const { stdout, stderr } = await launch([process.execPath, '--expose-gc', path, ...args], {
    env: { TMPDIR: tempDir(), HOME: tempDir(), XDG_CACHE_HOME: '' },
  }).ended;
  expect(stderr).toBe('');
  if (process.env.SOAK) console.log(script, ...args.slice(0, 4), stdout);
  return JSON.parse(stdout);
}

describe.runIf(isLinux).each(Object.entries(SIZES))('%s', (backend, [turns, kills]) => {
  test(`${turns} mixed turns under load lose nothing and leave nothing`, {
    timeout: 120_000 + turns * 50,
  }, async () => {
    const { problems, left, heapGrowthKiB } = await run('mixed.mjs', turns, SEED, backend, ...workspace());
    expect({ problems, left }).toEqual({
      problems: [],
      left: { processes: [], children: [], files: [], descriptors: 0, timers: 0 },
    });
    expect(Math.max(...Object.values(heapGrowthKiB))).toBeLessThan(1500);
  });

  test.for(['process', 'thread'])(
    `nothing outlives ${kills} hosts, each a %s that is killed at a random moment`,
    { timeout: 60_000 + kills * 2000 },
    async (kind) => {
      // A sandbox cannot end while it has zombies, and Node reaps none for a thread that has gone.
      const where = kind === 'process' ? workspace() : [];
      expect(await run('kills.mjs', kills, SEED, backend, kind, ...where)).toEqual({ processes: [], files: [] });
    },
  );
});
