import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { parseReport } from '../../src/languages/bash/report.ts';
import { open, started } from '../support/shells.js';
import { bashVersion } from '../support/tools.js';

vi.mock('../../src/languages/bash/report.ts', { spy: true });

test("a source's last here-document is not saved with the state", async () => {
  await open().run(`cat >/dev/null <<'E'\n${'a line\n'.repeat(100_000)}E`);
  expect(parseReport.mock.lastCall[0].length).toBeLessThan(100_000);
});

// Reports from two processes interleave only now and then, so this counts the writers.
test.each([
  ['', 1],
  // Telling a fork from the shell before the script's own trap takes BASHPID.
  ...(bashVersion >= 4 ? [['trap : EXIT;', 2]] : []),
])('after %j, a cancel amid forks lets only the shell itself save its state', async (trap, most) => {
  const shell = open();
  await shell.run('kept=yes');
  for (let round = 0; round < 30; round++) {
    const stop = new AbortController();
    const { turn } = await started(shell, `${trap} echo ready; while :; do sleep 1 | sleep 1 | sleep 1 & done`, {
      signal: stop.signal,
    });
    await sleep(round % 5);
    stop.abort();
    await turn;
    expect(parseReport.mock.lastCall[0].toString().split('\0start\0').length - 1).toBeLessThanOrEqual(most);
  }
  expect((await shell.run('echo $kept')).stdout).toBe('yes\n');
});
