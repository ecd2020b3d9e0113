import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    // Each file is a process of its own, since tests send signals to their host.
    pool: 'forks',
    globalSetup: 'test/support/announce-skips.js',
    env: { XDG_CACHE_HOME: `${import.meta.dirname}/node_modules/.cache` },
    testTimeout: 30_000,
    expect: { requireAssertions: true, poll: { timeout: 10_000, interval: 10 } },
  },
});
