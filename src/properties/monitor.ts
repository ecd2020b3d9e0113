import type { Command } from '../machines/commands.ts';
import type { EngineEvent } from '../machines/events.ts';
import { heirOf } from '../machines/ids.ts';
import { type EngineState, find } from '../machines/state.ts';
import type { Step } from '../machines/step.ts';
import type { Breach, Complaint, Facts, Invariant, Observation } from './invariant.ts';
import { childrenOwnedBy, type Ledger, noteCommand, noteEvent, seenAlive } from './ledger.ts';

export interface Watched {
  readonly engine: EngineState;
  readonly ledger: Ledger;
}

export interface Judged extends Watched {
  readonly commands: Command[];
  readonly breach: Breach | undefined;
}

/** Without a model to ask, a pipe that was not drained after its leader's exit may hold anything. */
function factsFrom(ledger: () => Ledger): Facts {
  return {
    livePids: (owner) => childrenOwnedBy(ledger(), owner).flatMap(seenAlive),
    hasUnreadOutput: (owner) =>
      childrenOwnedBy(ledger(), owner).some(({ leaderDead, stage }) => leaderDead && stage !== 'drained'),
  };
}

export type Monitor = (state: Watched, event: EngineEvent, facts?: Facts) => Judged;

/** A `step` that also holds each call against the invariants. */
export function monitor(step: Step, invariants: readonly Invariant[]): Monitor {
  return ({ engine: before, ledger }, event, facts) => {
    const [after, commands] = step(before, event);
    const observation: { -readonly [Key in keyof Observation]: Observation[Key] } = {
      before,
      event,
      commands,
      after,
      ledger: noteEvent(ledger, event, (task) => (find(before.worker, heirOf(task)) ? heirOf(task) : task)),
      facts: facts ?? factsFrom(() => observation.ledger),
    };
    let breach: Breach | undefined;
    let rank = invariants.length;
    const judge = (ask: (invariant: Invariant) => Complaint): void => {
      for (let index = 0; index < rank; index++) {
        const invariant = invariants[index] as Invariant;
        const message = ask(invariant);
        if (message) [breach, rank] = [{ invariant: invariant.name, message }, index];
      }
    };
    judge((invariant) => invariant.onStep?.(observation));
    for (const command of commands) {
      judge((invariant) => invariant.onCommand?.(command, observation));
      observation.ledger = noteCommand(observation.ledger, command, event.at);
    }
    judge((invariant) => invariant.afterStep?.(observation));
    return { engine: after, ledger: observation.ledger, commands, breach };
  };
}
