import type { AgentContext } from './agent/context.ts';
import type { ChildContext } from './child/context.ts';
import type { Id } from './ids.ts';
import type { ScopeContext } from './scope/machine.ts';
import type { SessionContext } from './session/machine.ts';
import type { TurnContext } from './turn/machine.ts';
import type { WorkerContext } from './worker/machine.ts';

/** One instance of a machine. `value` is the dotted path of its active state. */
export interface Actor<Context extends { id: Id } = { id: Id }> {
  readonly value: string;
  readonly context: Context;
}

/** Each list is sorted by id, and holds only what is unfinished. It is plain JSON throughout. */
export interface EngineState {
  readonly graceMs: number;
  readonly session: readonly Actor<SessionContext>[];
  readonly scope: readonly Actor<ScopeContext>[];
  readonly turn: readonly Actor<TurnContext>[];
  readonly worker: readonly Actor<WorkerContext>[];
  readonly child: readonly Actor<ChildContext>[];
  readonly agent: readonly Actor<AgentContext>[];
}

export function initialState(graceMs: number): EngineState {
  return { graceMs, session: [], scope: [], turn: [], worker: [], child: [], agent: [] };
}

/** Where the actor with this id is, or would go. */
export function positionOf(actors: readonly Actor[], id: Id): number {
  let low = 0;
  let high = actors.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((actors[middle] as Actor).context.id < id) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function find<Found extends Actor>(actors: readonly Found[], id: Id): Found | undefined {
  const actor = actors[positionOf(actors, id)];
  return actor?.context.id === id ? actor : undefined;
}
