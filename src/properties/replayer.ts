import type { Command } from '../machines/commands.ts';
import type { EngineEvent } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import { type EngineState, find, initialState } from '../machines/state.ts';
import type { StoryStep } from './checker.ts';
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
  /** In a counterexample, this event and the unseen steps beside it, numbered as `check` did. Otherwise empty. */
  readonly story: (StoryStep & { readonly number: number })[];
}

interface Settings {
  readonly graceMs: number;
  readonly fault?: string | undefined;
  readonly counterexample?: (Breach & { readonly steps: readonly (string | null)[] }) | undefined;
}

/** Folds recorded events through the production `step`, in memory that depends only on what is still running. */
export class Replayer {
  readonly #monitor: Monitor;
  readonly #narrator = new Narrator();
  readonly #counterexample: Settings['counterexample'];
  #stepsTold = 0;
  #watched: Watched;

  constructor(settings: Settings, extra: readonly Invariant[] = [], step = stepWith(settings.fault)) {
    this.#monitor = monitor(step, [...invariants, ...extra]);
    this.#counterexample = settings.counterexample;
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
    const [happened, consequences] = [describeEvent(event), told.map(({ text }) => text)];
    const story = this.#tell({ happened, seen: true, consequences });
    const { invariant = '', message = '', steps } = this.#counterexample ?? {};
    return {
      event,
      commands,
      state: watched.engine,
      happened,
      consequences,
      subjects: told.map(({ id }) => id),
      breach: steps && story.at(-1)?.number === steps.length ? { invariant, message } : breach,
      story,
    };
  }

  /** An unseen step goes with the event after it, or with the last event if there is none. */
  #tell(event: StoryStep): ReplayedStep['story'] {
    const steps = this.#counterexample?.steps ?? [];
    const from = this.#stepsTold;
    const next = steps.indexOf(null, from) + 1;
    this.#stepsTold = steps.includes(null, next) && next > 0 ? next : steps.length;
    return steps.slice(from, this.#stepsTold).map((unseen, index) => ({
      number: from + index + 1,
      ...(unseen === null ? event : { happened: unseen, seen: false, consequences: [] }),
    }));
  }
}
