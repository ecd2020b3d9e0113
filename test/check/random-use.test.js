import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { causes } from '../../src/properties/arbitraries.ts';
import { expectCleanJournal } from '../support/journals.js';
import { isLinux, onEachBackend, tempDir } from '../support/shells.js';

const TAG = `30.${process.pid}${Date.now() % 1e6}`;
const NAP = `sleep ${TAG}`;

const sources = fc.constantFrom(
  'true',
  'x=1; seq 20000',
  'if',
  NAP,
  `${NAP} | cat`,
  `${NAP} &`,
  `trap '' INT TERM; ${NAP} & wait`,
  `set -m; ${NAP} & ${NAP}`,
  `(setsid ${NAP} >/dev/null 2>&1 &); sleep 0.01`,
  `${NAP} & kill -STOP $! $$`,
  `while :; do ${NAP} & sleep 0.002; done`,
);
const soon = fc.option(fc.nat(30), { nil: undefined, freq: 2 });

const actions = fc.record({
  verb: fc.constantFrom(
    'run',
    'run',
    'run',
    'spawn',
    'scope',
    'fork',
    'interrupt',
    'cancel',
    'cancelWorker',
    'close',
    'abort',
  ),
  place: fc.nat(),
  source: sources,
  timeoutMs: soon,
  yieldAfterMs: soon,
  cause: causes,
  pauseMs: fc.constantFrom(0, 0, 1, 3, 10),
});

/** Asks the kernel for every process that any source has started. */
function tagged() {
  return readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, 'latin1').includes(TAG);
    } catch {
      return false;
    }
  });
}

onEachBackend((open) => {
  test.runIf(isLinux)(
    'random use of the API keeps every invariant, and leaves nothing',
    async () => {
      const journal = `${tempDir()}/journal`;
      const use = async (script) => {
        const trunk = open({ journal, graceMs: 30 });
        const places = [{ shell: trunk }];
        const turns = [];
        for (const { verb, place, source, timeoutMs, yieldAfterMs, cause, pauseMs } of script) {
          const { shell, scope } = places[place % places.length];
          if (verb === 'run') turns.push(shell.run(source, { scope, timeoutMs, yieldAfterMs }));
          else if (verb === 'spawn') shell.spawn(source, { lifetimeMs: timeoutMs });
          else if (verb === 'scope') places.push({ shell, scope: shell.scope() });
          else if (verb === 'fork') places.push({ shell: shell.fork({ scope }) });
          else if (verb === 'cancel') scope?.cancel(cause);
          else if (verb === 'cancelWorker') shell.workers()[0]?.cancel();
          else if (verb === 'interrupt' || shell !== trunk) shell[verb]();
          if (pauseMs > 0) await sleep(pauseMs);
        }
        await trunk.close();
        expect(tagged()).toEqual([]);
        for (const { cause, status, unstoppable, diagnostics, kind } of await Promise.all(turns)) {
          expect(unstoppable).toEqual([]);
          if (cause) expect(status).toBe(130);
          if (kind !== 'static') expect(diagnostics).toEqual([]);
        }
        await expectCleanJournal(journal);
      };
      await fc.assert(fc.asyncProperty(fc.array(actions, { minLength: 5, maxLength: 25, size: 'max' }), use), {
        seed: Number(process.env.SEED ?? 1),
        numRuns: Number(process.env.RUNS ?? 25),
        endOnFailure: true,
      });
    },
    600_000,
  );
});
