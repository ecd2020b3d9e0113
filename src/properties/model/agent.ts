import type { AgentEvent } from '../../machines/agent/context.ts';
import type { Command } from '../../machines/commands.ts';
import type { HostEvent, UntimedEvent } from '../../machines/events.ts';
import type { Id } from '../../machines/ids.ts';
import { type EngineState, find } from '../../machines/state.ts';
import type { Breach } from '../invariant.ts';
import type { Change } from './kernel.ts';

/** An agent that works under an exchange. Its model may answer, fail, or call the shell once for each turn here. */
export interface AgentPlan {
  readonly opening: Extract<AgentEvent, { type: 'agent.opened' }>;
  readonly exchange: Id;
  readonly after: number;
  readonly turns: readonly (HostEvent & { id: Id })[];
}

/** A model of an agent's host, its user and its provider. */
export interface Loop {
  readonly opened: boolean;
  readonly messages: number;
  /** What the host is bound to report, in order. */
  readonly owed: readonly UntimedEvent[];
  readonly waitingFor: 'request' | 'compact' | null;
  /** The provider makes its calls once, and fails once. */
  readonly hasCalled: boolean;
  readonly hasFailed: boolean;
}

const MOST_MESSAGES = 2;

export const newLoop = (): Loop => ({
  opened: false,
  messages: 0,
  owed: [],
  waitingFor: null,
  hasCalled: false,
  hasFailed: false,
});

export function hearCommand(loop: Loop, { opening: { id }, exchange, turns }: AgentPlan, command: Command): Loop {
  const owing = (event: UntimedEvent): Loop => ({ ...loop, owed: [...loop.owed, event] });
  const call = turns.findIndex((turn) => turn.id === command.id);
  if (command.type === 'settle' && call >= 0) return owing({ type: 'agent.callFinished', id, call, replied: false });
  if (command.id !== id) return loop;
  if (command.type === 'wake') return owing({ type: 'agent.prompted', id, exchange });
  if (command.type === 'startCall') return owing(turns[command.call] as HostEvent);
  if (command.type === 'request' || command.type === 'compact') return { ...loop, waitingFor: command.type };
  return command.type === 'finish' ? { ...loop, waitingFor: null } : loop;
}

export function loopChanges(loop: Loop, { opening, turns }: AgentPlan): Change<Loop>[] {
  const { id } = opening;
  const changes: Change<Loop>[] = [];
  // A user may say nothing and a provider may hang, so only what is owed is fair.
  const may = (event: UntimedEvent, rest: Partial<Loop>, fair = false): void =>
    void changes.push({ event, fair, next: { ...loop, ...rest } });
  if (!loop.opened) return [{ event: opening, fair: false, next: { ...loop, opened: true } }];
  if (loop.owed[0]) may(loop.owed[0], { owed: loop.owed.slice(1) }, true);
  const messages = loop.messages + 1;
  for (const typed of messages > MOST_MESSAGES ? [] : messages === 1 ? [true] : [true, false])
    may({ type: 'agent.received', id, message: `m${messages}`, typed }, { messages });

  if (loop.waitingFor === 'compact') may({ type: 'agent.compacted', id }, { waitingFor: null });
  if (loop.waitingFor !== 'request') return changes;
  may({ type: 'agent.responded', id, calls: [], ending: 'complete' }, { waitingFor: null });
  for (const kind of loop.hasFailed ? [] : (['passing', 'tooLong', 'final'] as const))
    may({ type: 'agent.requestFailed', id, kind, retryAfterMs: 0 }, { waitingFor: null, hasFailed: true });
  for (const ending of loop.hasCalled ? [] : (['complete', 'cutOff', 'refused'] as const))
    may({ type: 'agent.responded', id, calls: turns.map(() => false), ending }, { waitingFor: null, hasCalled: true });
  return changes;
}

/** For a state at rest. */
export function judgeAgents(state: EngineState): Breach | undefined {
  const stuck = state.agent.find(
    ({ value, context }) => value !== 'idle' && find(state.scope, context.exchange ?? '')?.context.cause !== null,
  );
  return (
    stuck && {
      invariant: 'a cancel reaches both the loop and the eval',
      message: `the exchange of ${stuck.context.id} is cancelled, but it stays in ${stuck.value}`,
    }
  );
}
