import type { Command } from '../machines/commands.ts';
import type { EngineEvent } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import type { EngineState } from '../machines/state.ts';
import type { Ledger } from './ledger.ts';

/** What is really so. The model knows it; a journal knows only what the engine was told. */
export interface Facts {
  /** The live processes that a turn or a worker answers for. */
  livePids(owner: Id): number[];
  /** A leader of this owner has exited, and some of what was written before that is still in its pipe. */
  hasUnreadOutput(owner: Id): boolean;
}

/** One call of `step`. */
export interface Observation {
  readonly before: EngineState;
  readonly event: EngineEvent;
  readonly commands: readonly Command[];
  readonly after: EngineState;
  /** It includes the event. In `onCommand`, it also includes the commands before that one, and in `afterStep` all of them. */
  readonly ledger: Ledger;
  readonly facts: Facts;
}

/** What is wrong, in a sentence, or something falsy. */
export type Complaint = string | false | null | undefined;

/** A safety property. The same object serves the model checker, fast-check and replay. */
export interface Invariant {
  readonly name: string;
  onStep?(observation: Observation): Complaint;
  onCommand?(command: Command, observation: Observation): Complaint;
  afterStep?(observation: Observation): Complaint;
}

export interface Breach {
  readonly invariant: string;
  readonly message: string;
}

/** The first complaint about any of the items. */
export function some<Item>(items: Iterable<Item>, check: (item: Item) => Complaint): Complaint {
  for (const item of items) {
    const complaint = check(item);
    if (complaint) return complaint;
  }
  return undefined;
}
