import type { Timer } from '../../machines/events.ts';
import type { Id } from '../../machines/ids.ts';
import { find } from '../../machines/state.ts';
import { type Invariant, some } from '../invariant.ts';
import { childrenOwnedBy, type Ledger, seenAlive } from '../ledger.ts';
import { OWNER_TIMERS } from '../owner-ledger.ts';
import { fittingSignal } from './processes.ts';

export const politeSignalIsSent: Invariant = {
  name: "a cancel's polite signal goes out as soon as its targets are known",
  afterStep({ after, event, ledger }) {
    const child = event.type === 'child.surveyed' ? ledger.children.get(event.id) : undefined;
    const cause = child && find(after.scope, child.owner)?.context.cause;
    if (child?.grace !== 'armed' || !cause || seenAlive(child).length === 0) return undefined;
    // One that the machine has just finished with is for the rule on survivors.
    if (child.stage === 'draining') return undefined;
    const owed = fittingSignal(cause, child);
    return !child.sent.includes(owed) && `${child.id} has the cause ${cause}, but was not sent ${owed}`;
  },
};

/** The times that the documentation states. They are given again here, so that a change to a machine's is noticed. */
const statedDelayMs = (graceMs: number): Partial<Record<Timer, number>> => ({
  kill: graceMs,
  patience: graceMs,
  shield: 2 * graceMs,
  abandon: 2000,
  linger: 50,
});

/** Its leaders have all ended, and it has only to read what they wrote. */
function isWindingUp(ledger: Ledger, owner: Id): boolean {
  const undrained = childrenOwnedBy(ledger, owner).filter(({ stage }) => stage !== 'drained');
  return undrained.length > 0 && undrained.every(({ leaderDead }) => leaderDead);
}

export const timersKeepTheirTimes: Invariant = {
  name: 'each timer is armed, for its stated time',
  onCommand(command, { before, event }) {
    const delayMs = command.type === 'arm' ? statedDelayMs(before.graceMs)[command.timer] : undefined;
    if (command.type !== 'arm' || delayMs === undefined || command.dueAt === event.at + delayMs) return undefined;
    return `the ${command.timer} timer of ${command.id} was set for ${command.dueAt - event.at} ms, not ${delayMs}`;
  },
  afterStep: ({ before, event, commands, ledger }) =>
    some([...commands, event], (subject) => {
      const id = 'id' in subject ? (find(before.child, subject.id)?.context.owner ?? subject.id) : '';
      const owner = ledger.owners.get(id);
      return (
        owner &&
        some(OWNER_TIMERS, (timer) => {
          const [owed, armed] = [owner.owed[timer], owner.armed[timer]];
          if (owed === null || owed === armed) return undefined;
          if (armed !== null) return `the ${timer} timer of ${id} was set for ${armed} ms, not ${owed}`;
          return !(timer === 'deadline' && isWindingUp(ledger, id)) && `the ${timer} timer of ${id} is not armed`;
        })
      );
    }),
};

export const finishedWorkDoesNotTimeOut: Invariant = {
  name: 'a deadline does not cancel work that had ended before it',
  afterStep({ after, event, ledger }) {
    const id = event.type === 'child.exited' ? ledger.children.get(event.id)?.owner : undefined;
    const dueAt = ledger.owners.get(id ?? '')?.armed.deadline ?? null;
    if (id === undefined || dueAt === null || event.at >= dueAt || find(after.scope, id)?.context.cause)
      return undefined;
    return isWindingUp(ledger, id) && `every leader of ${id} has ended, but its deadline may still fire`;
  },
};

export const cancelHaltsTheEvaluation: Invariant = {
  name: 'an evaluation is halted exactly when its owner is cancelled',
  onCommand(command, { before, after, commands }) {
    if (command.type !== 'halt' && command.type !== 'pierce') return undefined;
    const { id } = command;
    const disowned = commands.some((other) => other.type === 'finishWorker' && other.id === id && other.disowned);
    const handedOver = /^(?:collecting|finishing)/.test(find(before.turn, id)?.value ?? '');
    if (handedOver) return `${id} stopped an evaluation that is no longer its own`;
    const cause =
      find(after.scope, id)?.context.cause ?? commands.some((other) => other.type === 'announce' && other.id === id);
    return !disowned && !cause && `the evaluation of ${id} was stopped, though nothing cancelled it`;
  },
  afterStep: ({ after, commands, ledger }) =>
    some(
      commands,
      ({ type, id }) =>
        type === 'announce' &&
        ledger.owners.get(id)?.evaluating &&
        !find(after.worker, id)?.context.disowning &&
        `${id} was cancelled, but its evaluation was not halted`,
    ),
};
