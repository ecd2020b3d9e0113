import type { Command } from '../machines/commands.ts';
import type { EngineEvent } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import { type EngineState, find, initialState } from '../machines/session/state.ts';
import { stepWith } from './faults.ts';
import type { Breach, Invariant } from './invariant.ts';
import { invariants } from './invariants/all.ts';
import { emptyLedger } from './ledger.ts';
import { type Monitor, monitor, type Watched } from './monitor.ts';
import { describeEvent, Narrator } from './narrator.ts';

export interface ReplayedStep {
  readonly event: EngineEvent;
  readonly commands: readonly Command[];
  readonly state: EngineState;
  readonly happened: string;
  /** Cancels, signals and endings, each with its reason. */
  readonly consequences: string[];
  /** The id that each consequence is about. */
  readonly subjects: Id[];
  readonly breach: Breach | undefined;
}

/** Folds recorded events through the production `step`, in memory that depends only on what is still running. */
export class Replayer {
  readonly #monitor: Monitor;
  readonly #narrator = new Narrator();
  #watched: Watched;

  constructor(
    settings: { graceMs: number; fault?: string | undefined },
    extra: readonly Invariant[] = [],
    step = stepWith(settings.fault),
  ) {
    this.#monitor = monitor(step, [...invariants, ...extra]);
    this.#watched = { engine: initialState(settings.graceMs), ledger: emptyLedger };
  }

  /** Throws for an event that no engine could have written. */
  apply(event: EngineEvent): ReplayedStep {
    const before = this.#watched.engine;
    if ('parent' in event && (find(before.scope, event.id) || event.parent === event.id)) {
      throw new Error(`${event.id} already exists`);
    }
    const { commands, breach, ...watched } = this.#monitor(this.#watched, event);
    this.#watched = watched;
    const told = this.#narrator.consequences(before, event, commands, watched.engine);
    return {
      event,
      commands,
      state: watched.engine,
      happened: describeEvent(event),
      consequences: told.map(({ text }) => text),
      subjects: told.map(({ id }) => id),
      breach,
    };
  }
}
