import { and, assertEvent, assign, not, setup } from 'xstate';
import { type Output, tell } from '../commands.ts';
import type { Seen } from '../events.ts';
import { without } from '../ids.ts';
import { update } from '../update.ts';
import {
  type AgentContext,
  type AgentEvent,
  MOST_DEPTH,
  MOST_SUB_AGENTS,
  newAgent,
  type Refusal,
  type SkipReason,
  type StopReason,
} from './context.ts';

/** The route adds what the rest of the state says. */
export interface Surroundings {
  readonly depth?: number;
  readonly subAgentCount?: number;
  readonly isCancelled?: boolean;
  readonly hasWorkers?: boolean;
}

type Event = Seen<AgentEvent['type'] | 'cancel' | 'retired' | 'timer.fired' | 'subAgentOpened' | 'subAgentClosed'> &
  Surroundings;

const MOST_RETRIES = 5;
const FIRST_RETRY_MS = 500;
const MOST_COMPACTIONS = 4;

function refusalOf({ isCancelled, depth = 0, subAgentCount = 0 }: Surroundings): Refusal | undefined {
  if (isCancelled) return 'closed';
  return depth > MOST_DEPTH ? 'depth' : depth > 0 && subAgentCount >= MOST_SUB_AGENTS ? 'count' : undefined;
}

/** A sub-agent that was stopped on purpose has nothing to say. */
const listenerOf = ({ background, owner, reason, expired }: AgentContext): string | null =>
  background && (expired || (reason !== null && reason !== 'cancelled')) ? owner : null;

const end = <const Why extends StopReason>(reason: Why) =>
  ({ target: '#agent.stopping', actions: { type: 'markReason', params: reason } }) as const;

const ending = <const How extends 'cutOff' | 'refused'>(how: How) => ({ type: 'endsAs', params: how }) as const;

/** @internal One agent, for as long as its shell. However a prompt ends, it passes through `stopping`, where every call gets its result. */
export const agentMachine = setup({
  types: { context: {} as AgentContext, events: {} as Event },
  guards: {
    isRefused: ({ event }) => refusalOf(event) !== undefined,
    bornCancelled: ({ event }) => event.isCancelled === true,
    // After Esc, or a failure, only the user starts it again.
    shouldWake: ({ context: { summoned, inbox, reason, owner } }) =>
      owner !== null
        ? summoned && reason === null
        : summoned || (inbox.length > 0 && (reason === 'answered' || reason === 'compacted')),
    isOwnExchange: ({ context, event }) => event.type === 'cancel' && event.exchange === context.exchange,
    shellClosed: ({ context }) => context.shellClosed,
    isFull: ({ context }) => context.full && context.compactions === 0,
    hasWork: ({ context }) => context.unanswered || context.inbox.length > 0,
    hasSteps: ({ context }) => context.stepsLeft > 0,
    hasSaidAnything: ({ context }) => context.stepsLeft < context.maxSteps,
    endsAs: ({ event }, how: string) => event.type === 'agent.responded' && event.ending === how,
    callsTools: ({ event }) => event.type === 'agent.responded' && event.calls.length > 0,
    owesWarning: ({ context: { warns, subAgents, inbox, stepsLeft }, event }) =>
      warns && event.hasWorkers === true && subAgents.length + inbox.length === 0 && stepsLeft > 1,
    mayRetry: ({ context, event }) =>
      event.type === 'agent.requestFailed' && event.kind === 'passing' && context.failures < MOST_RETRIES,
    mayCompact: ({ context, event }) =>
      event.type === 'agent.requestFailed' && event.kind === 'tooLong' && context.compactions < MOST_COMPACTIONS,
    retryIsDue: ({ event }) => event.type === 'timer.fired' && event.timer === 'retry',
    hasExpired: ({ event }) => event.type === 'timer.fired' && event.timer === 'lifetime',
    replied: ({ event }) => event.type === 'agent.callFinished' && event.replied,
    hasRunning: ({ context }) => context.running.length > 0,
    mayStartNext: ({ context: { calls, started, running } }) =>
      started < calls.length && running.every((call) => calls[call] && calls[started]),
  },
  actions: {
    takeBirth: assign(({ event }) => {
      assertEvent(event, 'agent.opened');
      const { shell, owner, depth = 0, background, maxSteps, lifetimeMs, warns } = event;
      return { shell, owner, depth, background, maxSteps, lifetimeMs, warns };
    }),
    keepBooks: assign(
      update((agent, event) => {
        if (event.type === 'agent.received') agent.inbox.push(event.message);
        if (event.type === 'subAgentOpened') agent.subAgents.push(event.agent);
        if (event.type === 'subAgentClosed') agent.subAgents = without(agent.subAgents, event.agent);
        if (event.type === 'subAgentClosed' && event.answers) agent.inbox.push(event.agent);
        agent.full ||= event.type === 'agent.filled';
        agent.summoned ||=
          (event.type === 'agent.received' && event.typed) || (event.type === 'agent.filled' && event.asked);
        agent.shellClosed ||= event.type === 'retired';
      }),
    ),
    begin: assign(({ context, event }) => ({
      exchange: event.type === 'agent.prompted' ? event.exchange : null,
      stepsLeft: context.maxSteps,
      failures: 0,
      compactions: 0,
      unanswered: false,
      reason: null,
    })),
    markReason: assign((_, reason: StopReason) => ({ reason })),
    markExpired: assign({ expired: true }),
    markWarned: assign({ warns: false, unanswered: true }),
    markHeard: assign(({ context }) => ({ summoned: false, full: context.full && context.reason !== 'cancelled' })),
    markDelivered: assign({ inbox: [], unanswered: true }),
    markCompacted: assign(({ context }) => ({ full: false, compactions: context.compactions + 1 })),
    takeResponse: assign(({ context, event }) => {
      assertEvent(event, 'agent.responded');
      const { calls } = event;
      return {
        calls,
        started: 0,
        unanswered: calls.length > 0,
        stepsLeft: context.stepsLeft - 1,
        failures: 0,
        compactions: 0,
      };
    }),
    countFailure: assign(({ context: { failures }, event }) => {
      assertEvent(event, 'agent.requestFailed');
      return { retryDelayMs: event.retryAfterMs ?? FIRST_RETRY_MS * 2 ** failures, failures: failures + 1 };
    }),
    takeNext: assign(({ context: { running, started } }) => ({ running: [...running, started], started: started + 1 })),
    dropFinished: assign(({ context, event }) => {
      assertEvent(event, 'agent.callFinished');
      return { running: context.running.filter((call) => call !== event.call) };
    }),
    dropStaged: assign({ calls: [], started: 0 }),

    refuse: ({ event, context: { id } }): Output[] => [
      { type: 'refuseAgent', id, refusal: refusalOf(event) as Refusal },
    ],
    settleIn: ({ context: { id, shell, owner, lifetimeMs }, event }): Output[] => [
      tell('scope', shell, { type: 'bind', agent: id }),
      ...(owner ? [tell('agent', owner, { type: 'subAgentOpened', agent: id })] : []),
      ...(lifetimeMs === null ? [] : [{ type: 'arm', id, timer: 'lifetime', dueAt: event.at + lifetimeMs } as const]),
    ],
    bindExchange: ({ context: { id }, event }): Output[] => {
      assertEvent(event, 'agent.prompted');
      return [tell('scope', event.exchange, { type: 'bind', agent: id })];
    },
    wake: ({ context: { id } }): Output[] => [{ type: 'wake', id }],
    deliver: ({ context: { id, inbox } }): Output[] =>
      inbox.length > 0 ? [{ type: 'deliver', id, messages: inbox }] : [],
    warnOfWorkers: ({ context: { id } }): Output[] => [{ type: 'warnOfWorkers', id }],
    request: ({ context: { id } }): Output[] => [{ type: 'request', id }],
    compact: ({ context: { id } }): Output[] => [{ type: 'compact', id }],
    armRetry: ({ context: { id, retryDelayMs: delayMs }, event }): Output[] => [
      { type: 'backOff', id, delayMs },
      { type: 'arm', id, timer: 'retry', dueAt: event.at + delayMs },
    ],
    disarmRetry: ({ context: { id } }): Output[] => [{ type: 'disarm', id, timer: 'retry' }],
    startCall: ({ context: { id, started } }): Output[] => [{ type: 'startCall', id, call: started - 1 }],
    skipStaged: ({ context: { id, calls, started, reason } }): Output[] => {
      const why: SkipReason = reason === 'refused' ? reason : reason === null ? 'cutOff' : 'cancelled';
      return calls.slice(started).map((_, index) => ({ type: 'skipCall', id, call: started + index, why }));
    },
    finish: ({ context: { id, reason, inbox, subAgents, owner } }): Output[] => [
      { type: 'finish', id, reason: reason as StopReason, more: inbox.length + subAgents.length > 0 },
      ...(owner ? [{ type: 'dismiss', id } as const] : []),
    ],
    dismiss: ({ context: { id } }): Output[] => [{ type: 'dismiss', id }],
    close: ({ context }): Output[] => {
      const { id, owner, expired, lifetimeMs } = context;
      const listener = listenerOf(context);
      return [
        ...(lifetimeMs === null ? [] : [{ type: 'disarm', id, timer: 'lifetime' } as const]),
        { type: 'closeAgent', id, listener, expired },
        ...(owner ? [tell('agent', owner, { type: 'subAgentClosed', agent: id, answers: listener !== null })] : []),
      ];
    },
  },
}).createMachine({
  id: 'agent',
  context: newAgent(''),
  initial: 'new',
  on: {
    'agent.received': { actions: 'keepBooks' },
    'agent.filled': { actions: 'keepBooks' },
    subAgentOpened: { actions: 'keepBooks' },
    subAgentClosed: { actions: 'keepBooks' },
    retired: { actions: 'keepBooks' },
    'timer.fired': { guard: 'hasExpired', actions: ['markExpired', 'dismiss'] },
  },
  states: {
    new: {
      on: {
        'agent.opened': [
          { guard: 'isRefused', target: 'refused', actions: 'refuse' },
          { target: 'idle', actions: ['takeBirth', 'settleIn'] },
        ],
      },
    },
    idle: {
      always: [
        { guard: 'shellClosed', target: 'closed' },
        { guard: 'shouldWake', target: 'waking' },
      ],
    },
    waking: {
      entry: 'wake',
      on: {
        'agent.prompted': [
          { guard: 'bornCancelled', ...end('cancelled') },
          { target: 'working', actions: ['begin', 'bindExchange'] },
        ],
      },
    },
    working: {
      initial: 'deciding',
      on: { cancel: { guard: 'isOwnExchange', ...end('cancelled') } },
      states: {
        deciding: {
          always: [
            { guard: and([not('hasWork'), 'hasSaidAnything']), ...end('answered') },
            { guard: 'isFull', target: 'compacting' },
            { guard: not('hasWork'), ...end('compacted') },
            { guard: 'hasSteps', target: 'requesting' },
            end('stepCap'),
          ],
        },
        compacting: { entry: 'compact', on: { 'agent.compacted': { target: 'deciding', actions: 'markCompacted' } } },
        requesting: {
          entry: ['deliver', 'markDelivered', 'request'],
          on: {
            'agent.responded': [
              {
                guard: ending('refused'),
                target: '#agent.stopping',
                actions: ['takeResponse', { type: 'markReason', params: 'refused' }],
              },
              // The model is told, and may try again with less.
              {
                guard: and([ending('cutOff'), 'callsTools']),
                target: 'deciding',
                actions: ['takeResponse', 'skipStaged', 'dropStaged'],
              },
              { guard: ending('cutOff'), ...end('cutOff') },
              { guard: 'callsTools', target: 'calling', actions: 'takeResponse' },
              { guard: 'owesWarning', target: 'deciding', actions: ['takeResponse', 'warnOfWorkers', 'markWarned'] },
              { target: 'deciding', actions: 'takeResponse' },
            ],
            'agent.requestFailed': [
              { guard: 'mayRetry', target: 'backingOff', actions: 'countFailure' },
              { guard: 'mayCompact', target: 'compacting' },
              end('failed'),
            ],
          },
        },
        backingOff: {
          entry: 'armRetry',
          exit: 'disarmRetry',
          on: { 'timer.fired': { guard: 'retryIsDue', target: 'requesting' } },
        },
        calling: {
          always: [
            { guard: 'mayStartNext', actions: ['takeNext', 'startCall'] },
            { guard: not('hasRunning'), target: 'deciding' },
          ],
          on: {
            'agent.callFinished': [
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
    // Running calls hang under the same exchange, so a cancel is already ending them. What was typed before it waits.
    stopping: {
      entry: ['skipStaged', 'dropStaged', 'markHeard'],
      always: { guard: not('hasRunning'), target: 'idle', actions: 'finish' },
      on: { 'agent.callFinished': { actions: 'dropFinished' } },
    },
    refused: { type: 'final' },
    closed: { type: 'final', entry: 'close' },
  },
});
