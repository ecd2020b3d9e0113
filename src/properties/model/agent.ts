import type { AgentEvent } from '../../machines/agent/machine.ts';
import { type AgentState, type AgentStep, idleAgent } from '../../machines/agent/step.ts';
import type { Command } from '../../machines/commands.ts';
import type { HostEvent } from '../../machines/events.ts';
import type { Id } from '../../machines/ids.ts';
import type { Breach } from '../invariant.ts';
import type { Change } from './kernel.ts';

const ONE_RESULT = 'every tool call gets exactly one result';
const BOTH_LAYERS = 'a cancel reaches both the loop and the eval';

/** An agent that is prompted under an exchange. Its model may answer, fail, or call the shell once for each turn here. */
export interface AgentPlan {
  readonly exchange: Id;
  readonly after: number;
  readonly turns: readonly (HostEvent & { id: Id })[];
}

/** The production agent machine, with a model of its host and provider. */
export interface Loop {
  readonly state: AgentState;
  readonly prompted: boolean;
  /** Events that have happened, and that the machine has yet to hear. */
  readonly inbox: readonly AgentEvent[];
  readonly waitingFor: 'response' | 'retry' | null;
  readonly toSubmit: readonly Id[];
  /** How many results each call has had. Empty until the model has made them. */
  readonly results: readonly number[];
  readonly tokenSet: boolean;
  readonly heardCancel: boolean;
}

export const newLoop = (): Loop => ({
  state: idleAgent('a0'),
  prompted: false,
  inbox: [],
  waitingFor: null,
  toSubmit: [],
  results: [],
  tokenSet: false,
  heardCancel: false,
});

const counted = (loop: Loop, { turns }: AgentPlan, call: Id): number[] =>
  loop.results.map((count, index) => count + Number(turns[index]?.id === call));

export function hearCommand(loop: Loop, plan: AgentPlan, { type, id }: Command): Loop {
  if (type === 'announce' && id === plan.exchange && !loop.tokenSet) {
    return { ...loop, tokenSet: true, inbox: loop.prompted ? [...loop.inbox, { type: 'cancelled' }] : loop.inbox };
  }
  if (type !== 'settle' || !plan.turns.some((turn) => turn.id === id)) return loop;
  return {
    ...loop,
    results: counted(loop, plan, id),
    inbox: [...loop.inbox, { type: 'callFinished', call: id, replied: false }],
  };
}

function deliver(loop: Loop, plan: AgentPlan, step: AgentStep, event: AgentEvent, fair: boolean): Change<Loop> {
  const [state, commands] = step(loop.state, event);
  let next: Loop = { ...loop, state, heardCancel: loop.heardCancel || event.type === 'cancelled' };
  let breach: Breach | undefined;
  for (const command of commands) {
    if (next.heardCancel && (command.type === 'request' || command.type === 'startCall')) {
      breach = {
        invariant: BOTH_LAYERS,
        message: `the loop went on to a ${command.type === 'request' ? 'request' : 'call'} after its token was set`,
      };
    }
    const wrong =
      command.type === 'request' || command.type === 'finish' ? next.results.findIndex((count) => count !== 1) : -1;
    if (wrong >= 0)
      breach = {
        invariant: ONE_RESULT,
        message: `the call ${plan.turns[wrong]?.id} has had ${next.results[wrong]} results`,
      };

    if (command.type === 'skipCall') next = { ...next, results: counted(next, plan, command.call) };
    else if (command.type === 'startCall') next = { ...next, toSubmit: [...next.toSubmit, command.call] };
    else
      next = {
        ...next,
        waitingFor: command.type === 'request' ? 'response' : command.type === 'armRetry' ? 'retry' : null,
      };
  }
  const said = commands.map((command) => `${command.type}${'call' in command ? ` ${command.call}` : ''}`).join(', ');
  return { next, fair, breach, unseen: `the agent hears ${event.type}${said && `, and commands ${said}`}` };
}

export function loopChanges(loop: Loop, plan: AgentPlan, step: AgentStep): Change<Loop>[] {
  const hear = (from: Loop, event: AgentEvent, fair = true): Change<Loop> => deliver(from, plan, step, event, fair);
  if (!loop.prompted)
    return loop.tokenSet ? [] : [hear({ ...loop, prompted: true }, { type: 'prompted', maxSteps: 2 }, false)];
  const changes: Change<Loop>[] = [];
  const [first, ...inbox] = loop.inbox;
  if (first) changes.push(hear({ ...loop, inbox }, first));
  for (const event of plan.turns.filter(({ id }) => id === loop.toSubmit[0]))
    changes.push({ next: { ...loop, toSubmit: loop.toSubmit.slice(1) }, fair: true, event });

  const answered: Loop = { ...loop, waitingFor: null };
  if (loop.waitingFor === 'retry') changes.push(hear(answered, { type: 'retryDue' }));
  if (loop.waitingFor !== 'response') return changes;
  // A provider may hang, so none of its answers is fair.
  changes.push(hear(answered, { type: 'responded', calls: [] }, false));
  changes.push(
    hear(answered, { type: 'requestFailed', retryable: loop.state.context.failures === 0, retryAfterMs: 0 }, false),
  );
  if (loop.results.length > 0) return changes;
  const calls = plan.turns.map(({ id }) => ({ id, concurrent: false }));
  return [...changes, hear({ ...answered, results: calls.map(() => 0) }, { type: 'responded', calls }, false)];
}

/** For a state at rest. */
export function judgeLoop(loop: Loop | undefined): Breach | undefined {
  const stuck = loop?.tokenSet && loop.state.value !== 'idle';
  return stuck
    ? { invariant: BOTH_LAYERS, message: `the agent's token is set, but it stays in ${loop.state.value}` }
    : undefined;
}
