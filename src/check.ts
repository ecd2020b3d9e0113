import type { JournalEntry } from './effects/journal/format.ts';
import { JournalError } from './effects/journal/parser.ts';
import { readJournal } from './effects/journal/reader.ts';
import { Journal } from './effects/journal/writer.ts';
import type { Violation } from './properties/checker.ts';
import type { Invariant } from './properties/invariant.ts';
import { MODEL_GRACE_MS } from './properties/model/world.ts';
import { type ReplayedStep, Replayer } from './properties/replayer.ts';

export type Replayed = { readonly line: number } & (
  | ({ readonly kind: 'step' } & ReplayedStep)
  | { readonly kind: 'torn' }
);

/**
 * Streams a journal file through `step` and the invariants. It throws, naming the line, for a gap,
 * a corrupt line or a newer format.
 *
 * @example
 * for await (const item of replay('run.jsonl')) if (item.kind === 'step') console.log(item.happened);
 */
export async function* replay(
  path: string,
  options: { invariants?: readonly Invariant[] } = {},
): AsyncGenerator<Replayed> {
  let replayer: Replayer | undefined;
  for await (const batch of readJournal(path)) {
    for (const item of batch) {
      let replayed: Replayed | undefined;
      try {
        if (item.kind === 'header') replayer = new Replayer(item.header, options.invariants);
        else if (item.kind === 'torn') replayed = item;
        else replayed = { kind: 'step', line: item.line, ...(replayer as Replayer).apply(item.entry) };
      } catch (error) {
        throw new JournalError(item.line, (error as Error).message);
      }
      if (replayed) yield replayed;
    }
  }
}

/**
 * Writes a counterexample as a journal, for `turnscope replay`.
 *
 * @example
 * saveCounterexample('bug.jsonl', check({ fault: 'collateral-kill' }).violations[0]);
 */
export function saveCounterexample(path: string, { events, fault, invariant, message, story }: Violation): void {
  const counterexample = { invariant, message, steps: story.map(({ seen, happened }) => (seen ? null : happened)) };
  const journal = new Journal(path, { graceMs: MODEL_GRACE_MS, fault, counterexample }, (error) => {
    throw error;
  });
  for (const [index, event] of events.entries()) journal.append({ seq: index + 1, ...event } as JournalEntry);
  journal.close();
}

export type { ProgramOptions } from './explore/enclosure.ts';
export { type ExploreOptions, type ExploreResult, explore, type HarnessViolation } from './explore/explore.ts';
export type { World } from './explore/world.ts';
export type { Command } from './machines/commands.ts';
export type { EngineEvent } from './machines/events.ts';
export type { EngineState } from './machines/state.ts';
export { exploreWithXStateGraph } from './properties/baseline.ts';
export {
  type CheckOptions,
  type CheckResult,
  check,
  type ScenarioResult,
  type StoryStep,
  type Violation,
} from './properties/checker.ts';
export { faultDescriptions as faults } from './properties/faults.ts';
export type { Invariant, Observation } from './properties/invariant.ts';
export type { Behaviour, ModelHost, ModelProgram, ModelTurn, Scenario } from './properties/model/scenario.ts';
export { scenarios } from './properties/scenarios.ts';
