import fc from 'fast-check';
import { CAUSES, type Cause } from '../machines/scope/cause.ts';
import type { Behaviour, ModelScope, ModelShell, ModelTurn, Scenario } from './model/scenario.ts';

export const causes: fc.Arbitrary<Cause> = fc.constantFrom(...CAUSES);

const flag = fc.boolean();
const rarely = fc.nat(5).map((roll) => roll === 5);

const behaviours: fc.Arbitrary<Behaviour> = fc.record({
  ignores: fc.subarray(['SIGINT', 'SIGTERM'] as const),
  unkillable: rarely,
  runsForever: rarely,
  stops: flag,
  writes: flag,
  leavesGroup: flag,
});

const programs = {
  leader: behaviours,
  descendant: fc.option(behaviours, { nil: undefined }),
  cleanup: fc.option(behaviours, { nil: undefined, freq: 2 }),
  mayBeStatic: rarely,
  mayFailToStart: rarely,
  terminal: rarely,
  jobControl: flag,
  timeout: flag,
  yields: rarely,
  asks: rarely,
  workerLifetime: rarely,
};

const turns: fc.Arbitrary<ModelTurn> = fc.record({
  ...programs,
  hooks: fc.constantFrom(undefined, 'return', 'hang'),
  nested: fc.option(fc.record(programs), { nil: undefined, freq: 2 }),
});

const lines = fc.record({
  verb: fc.constantFrom('run', 'run', 'spawn', 'scope', 'fork'),
  place: fc.nat(),
  turn: turns,
});

/** Scripts far too large to search: up to 8 turns, workers, exchanges and forks, in any arrangement. */
export const randomScenarios: fc.Arbitrary<Scenario> = fc
  .array(lines, { minLength: 1, maxLength: 8 })
  .map((script) => ({
    name: 'random',
    bounds: JSON.stringify(script),
    actions: 4,
    setup(host) {
      const places: { shell: ModelShell; scope?: ModelScope }[] = [];
      const add = (shell: ModelShell): void => {
        places.push({ shell });
        host.anytime(shell.interrupt(), shell.close(), shell.abort(), shell.attachSignals());
      };
      add(host.createShell());
      host.anytime(host.signal('SIGINT'));
      for (const { verb, place, turn } of script) {
        const { shell, scope } = places[place % places.length] as (typeof places)[number];
        if (verb === 'fork') add(shell.fork({ scope }));
        else if (verb === 'scope') places.push({ shell, scope: shell.scope() });
        else {
          const run = verb === 'run' ? shell.run({ ...turn, scope }) : undefined;
          const { leader, descendant, cleanup, mayBeStatic, mayFailToStart, timeout: lifetime } = turn;
          const worker =
            run?.heir ?? shell.spawn({ leader, descendant, cleanup, mayBeStatic, mayFailToStart, lifetime });
          host.anytime(
            worker.cancel(),
            worker.disown(),
            worker.resume(true),
            ...[run, scope].flatMap((each) => each?.cancel() ?? []),
          );
        }
      }
    },
  }));

/** Each number picks one of the moves that are possible at that point. */
export const schedules: fc.Arbitrary<number[]> = fc.array(fc.noBias(fc.nat(9999)), { minLength: 150, maxLength: 150 });

/** Node n + 1 hangs under the node whose index is at position n. Node 0 is the trunk. */
export const trees: fc.Arbitrary<number[]> = fc
  .array(fc.nat(), { maxLength: 12 })
  .map((picks) => picks.map((pick, index) => pick % (index + 1)));
