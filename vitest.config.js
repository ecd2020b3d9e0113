import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { programsForVite } from './scripts/programs.mjs';

export default defineConfig({
  plugins: [programsForVite],
  test: {
    include: ['test/**/*.test.js'],
    // Each file is a process of its own, since tests send signals to their host.
    pool: 'forks',
    globalSetup: 'test/support/announce-skips.js',
    // The workspace profile keeps a cache for each folder that a test makes.
    env: { XDG_CACHE_HOME: fileURLToPath(new URL('node_modules/.cache', import.meta.url)) },
    testTimeout: 30_000,
    expect: { requireAssertions: true, poll: { timeout: 10_000, interval: 10 } },
  },
});
