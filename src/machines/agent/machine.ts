import { and, assertEvent, assign, not, setup } from 'xstate';
import { type Id, without } from '../ids.ts';
import { update } from '../update.ts';

export interface ToolCall {
  readonly id: string;
  /** It may run beside other such calls, as sub-agents do. */
  readonly concurrent: boolean;
}

export type StopReason = 'answered' | 'cancelled' | 'failed' | 'stepCap';

export type AgentEvent =
  | { type: 'prompted'; maxSteps: number }
  | { type: 'responded'; calls: ToolCall[] }
  /** `retryAfterMs` is what the provider asked for, if it did. */
  | { type: 'requestFailed'; retryable: boolean; retryAfterMs: number | null }
  | { type: 'retryDue' }
  /** `replied` says that the call was a sub-agent's `reply`. */
  | { type: 'callFinished'; call: string; replied: boolean }
  /** Its exchange's token was set. */
  | { type: 'cancelled' };

export type AgentCommand =
  | { type: 'request' }
  | { type: 'armRetry'; delayMs: number }
  | { type: 'disarmRetry' }
  | { type: 'startCall'; call: string }
  /** The call's result is that it was not started. */
  | { type: 'skipCall'; call: string }
  | { type: 'finish'; reason: StopReason };

export interface AgentContext {
  id: Id;
  stepsLeft: number;
  failures: number;
  retryDelayMs: number;
  staged: ToolCall[];
  running: string[];
  /** What the running calls were started as. */
  concurrent: boolean;
  reason: StopReason | null;
}

const MOST_RETRIES = 5;
const FIRST_RETRY_MS = 500;

export const newAgent = (id: Id): AgentContext => ({
  id,
  stepsLeft: 0,
  failures: 0,
  retryDelayMs: 0,
  staged: [],
  running: [],
  concurrent: false,
  reason: null,
});

const end = <const Why extends StopReason>(reason: Why) =>
  ({ target: '#agent.stopping', actions: { type: 'markReason', params: reason } }) as const;

/** One agent's loop. However it ends, it passes through `stopping`, where every call gets its result. */
export const agentMachine = setup({
  types: { context: {} as AgentContext, events: {} as AgentEvent },
  guards: {
    hasSteps: ({ context }) => context.stepsLeft > 0,
    callsTools: ({ event }) => event.type === 'responded' && event.calls.length > 0,
    mayRetry: ({ context, event }) =>
      event.type === 'requestFailed' && event.retryable && context.failures < MOST_RETRIES,
    replied: ({ event }) => event.type === 'callFinished' && event.replied,
    hasRunning: ({ context }) => context.running.length > 0,
    mayStartNext: ({ context: { staged, running, concurrent } }) =>
      staged[0] !== undefined && (running.length === 0 || (concurrent && staged[0].concurrent)),
  },
  actions: {
    begin: assign(({ context, event }) => ({
      ...newAgent(context.id),
      stepsLeft: event.type === 'prompted' ? event.maxSteps : 0,
    })),
    markReason: assign((_, reason: StopReason) => ({ reason })),
    stageCalls: assign(
      update((context, event) => {
        assertEvent(event, 'responded');
        context.stepsLeft--;
        context.failures = 0;
        context.staged = event.calls;
      }),
    ),
    countFailure: assign(
      update((context, event) => {
        assertEvent(event, 'requestFailed');
        context.retryDelayMs = event.retryAfterMs ?? FIRST_RETRY_MS * 2 ** context.failures;
        context.failures++;
      }),
    ),
    takeNext: assign(
      update((context) => {
        const { id, concurrent } = context.staged.shift() as ToolCall;
        context.running.push(id);
        context.concurrent = concurrent;
      }),
    ),
    dropFinished: assign(({ context, event }) => ({
      running: without(context.running, event.type === 'callFinished' ? event.call : ''),
    })),
    dropStaged: assign({ staged: [] }),

    request: (): AgentCommand[] => [{ type: 'request' }],
    armRetry: ({ context }): AgentCommand[] => [{ type: 'armRetry', delayMs: context.retryDelayMs }],
    disarmRetry: (): AgentCommand[] => [{ type: 'disarmRetry' }],
    startCall: ({ context }): AgentCommand[] => [{ type: 'startCall', call: context.running.at(-1) as string }],
    skipStaged: ({ context }): AgentCommand[] => context.staged.map(({ id }) => ({ type: 'skipCall', call: id })),
    finish: ({ context }): AgentCommand[] => [{ type: 'finish', reason: context.reason as StopReason }],
  },
}).createMachine({
  id: 'agent',
  context: newAgent(''),
  initial: 'idle',
  states: {
    idle: { on: { prompted: { target: 'working', actions: 'begin' } } },
    working: {
      initial: 'requesting',
      on: { cancelled: end('cancelled') },
      states: {
        requesting: {
          entry: 'request',
          on: {
            responded: [{ guard: 'callsTools', target: 'calling', actions: 'stageCalls' }, end('answered')],
            requestFailed: [{ guard: 'mayRetry', target: 'backingOff', actions: 'countFailure' }, end('failed')],
          },
        },
        backingOff: { entry: 'armRetry', exit: 'disarmRetry', on: { retryDue: 'requesting' } },
        calling: {
          always: [
            { guard: 'mayStartNext', actions: ['takeNext', 'startCall'] },
            { guard: and([not('hasRunning'), 'hasSteps']), target: 'requesting' },
            { guard: not('hasRunning'), ...end('stepCap') },
          ],
          on: {
            callFinished: [
              {
                guard: 'replied',
                target: '#agent.stopping',
                actions: ['dropFinished', { type: 'markReason', params: 'answered' }],
              },
              { actions: 'dropFinished' },
            ],
          },
        },
      },
    },
    // Running calls hang under the same exchange, so the cancel is already ending them.
    stopping: {
      entry: ['skipStaged', 'dropStaged'],
      always: { guard: not('hasRunning'), target: 'idle', actions: 'finish' },
      on: { callFinished: { actions: 'dropFinished' } },
    },
  },
});
