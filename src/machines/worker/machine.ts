import { assertEvent, assign, setup } from 'xstate';
import { type Output, tell, type WorkerKind } from '../commands.ts';
import type { Seen } from '../events.ts';
import type { Id } from '../ids.ts';
import {
  childrenOf,
  keepBooks,
  newOwner,
  type Owner,
  type OwnerEvent,
  ownerActions,
  ownerTransitions,
  seat,
  takeShield,
} from '../ownership.ts';

export interface WorkerContext extends Owner {
  kind: WorkerKind;
  disowning: boolean;
}

type WorkerEvent =
  | OwnerEvent
  | Seen<'worker.spawned' | 'inherit' | 'worker.disowned' | 'worker.resumed' | 'worker.signalled' | 'task.asked'>;

export const newWorker = (id: Id): WorkerContext => ({ ...newOwner(id), kind: 'runtime', disowning: false });

const inherit = ['takeWork', 'takeShield', 'takeSeat', 'openScope', 'raiseShield', 'mindDeadline'] as const;

/** @internal Work under a shell's durable root: spawned there, or inherited from a turn. */
export const workerMachine = setup({
  types: { context: {} as WorkerContext, events: {} as WorkerEvent },
  guards: {
    bornCancelled: ({ event }) => event.type === 'worker.spawned' && event.cause !== null,
    inheritsJob: ({ event }) => event.type === 'inherit' && event.stopped,
    stillEvaluating: ({ event }) => event.type === 'inherit' && event.evaluating,
    isCancelled: ({ context }) => context.cause !== null,
    isNotCancelled: ({ context }) => context.cause === null,
    isDisowning: ({ context }) => context.disowning,
    isEmpty: ({ context }) => context.running.length + context.outlived.length === 0,
  },
  actions: {
    ...ownerActions,
    keepBooks: assign(keepBooks),
    takeWork: assign(({ event }) => {
      assertEvent(event, 'inherit');
      const { running, exited, outlived, terminal, deadlineAt, evaluating } = event;
      return { running, exited, outlived, terminal, deadlineAt, kind: evaluating ? 'runtime' : 'leftovers' };
    }),
    takeBirth: assign(({ event }) => {
      assertEvent(event, 'worker.spawned');
      return { cause: event.cause, deadlineAt: event.lifetimeMs === null ? null : event.at + event.lifetimeMs };
    }),
    markStatic: assign({ kind: 'static' }),
    takeShield: assign(takeShield),
    markDisowning: assign({ disowning: true }),

    openScope: ({ context: { id, deadlineAt }, event }): Output[] => {
      assertEvent(event, ['worker.spawned', 'inherit']);
      return [tell('scope', id, { type: 'open', id, parent: event.parent, cause: null, deadlineAt })];
    },
    takeSeat: ({ context, event }): Output[] =>
      seat(context, false, event.type === 'worker.resumed' && event.foreground ? 'foreground' : 'background'),
    reportStop: ({ context: { id } }): Output[] => [{ type: 'reportStop', id }],
    reportAsking: ({ context: { id }, event }): Output[] => {
      assertEvent(event, 'task.asked');
      return [{ type: 'reportAsking', id, guess: event.guess }];
    },
    passOn: ({ context: { id }, event }): Output[] => {
      assertEvent(event, 'worker.signalled');
      return [{ type: 'passOn', id, signal: event.signal }];
    },
    // Only programs can outlive the host. A language that runs in it, and so has cleanups, stops without them.
    dropEvaluation: ({ context: { id, shield } }): Output[] =>
      shield === 'up'
        ? [
            { type: 'pierce', id },
            { type: 'halt', id },
          ]
        : [],
    resumeChildren: ({ context, event }): Output[] =>
      context.running.map((child) =>
        tell('child', child, { type: 'resume', foreground: event.type === 'worker.resumed' && event.foreground }),
      ),
    disownChildren: ({ context }): Output[] =>
      childrenOf(context).map((child) => tell('child', child, { type: 'disown' })),
    finish: ({ context: { id, kind, cause, unstoppable } }, disowned: boolean): Output[] => [
      { type: 'finishWorker', id, kind, disowned, cause, unstoppable },
    ],
  },
}).createMachine({
  id: 'worker',
  context: newWorker(''),
  initial: 'new',
  on: {
    ...ownerTransitions,
    'worker.disowned': { guard: 'isNotCancelled', actions: 'markDisowning' },
    // Once it is being stopped, the signals are the cancel's to choose, and nobody should be told to answer it.
    'worker.signalled': { guard: 'isNotCancelled', actions: 'passOn' },
    'task.asked': { guard: 'isNotCancelled', actions: 'reportAsking' },
  },
  states: {
    new: {
      on: {
        'worker.spawned': [
          { guard: 'bornCancelled', target: 'finished', actions: 'takeBirth' },
          { target: 'compiling', actions: ['takeBirth', 'takeSeat', 'openScope', 'compile'] },
        ],
        inherit: [
          { guard: 'inheritsJob', target: 'running.stopped', actions: inherit },
          { guard: 'stillEvaluating', target: 'running', actions: inherit },
          { target: 'draining', actions: inherit },
        ],
      },
    },
    compiling: {
      always: { guard: 'isCancelled', target: 'cancelling' },
      on: {
        // It was disowned before it could start, so no cancel of ours applies to it any more.
        cancel: { guard: 'isDisowning' },
        'task.compiled': { target: 'running', actions: ['takeShield', 'raiseShield', 'evaluate'] },
        'task.rejected': { target: 'draining', actions: 'markStatic' },
      },
    },
    // A job is a worker that was stopped at the terminal. `bg` and `fg` both resume it.
    running: {
      initial: 'active',
      always: { guard: 'isCancelled', target: 'cancelling' },
      on: {
        'task.evaluated': 'draining',
        childStopped: { target: '.stopped', actions: ['suspendChild', 'takeSeat', 'reportStop'] },
        'worker.resumed': { target: '.active', actions: ['takeSeat', 'resumeChildren'] },
      },
      states: {
        active: { always: { guard: 'isDisowning', target: '#worker.disowned' } },
        stopped: {
          always: { guard: 'isDisowning', target: 'active', actions: 'resumeChildren' },
          on: { childDrained: { target: 'active', actions: ['keepBooks', 'mindDeadline'] } },
        },
      },
    },
    cancelling: {
      entry: 'halt',
      on: { 'task.compiled': 'draining', 'task.rejected': 'draining', 'task.evaluated': 'draining' },
    },
    draining: {
      always: [
        { guard: 'isEmpty', target: 'finished' },
        { guard: 'isDisowning', target: 'disowned' },
      ],
    },
    finished: { type: 'final', entry: [{ type: 'finish', params: false }, 'releaseScope'] },
    disowned: {
      type: 'final',
      entry: ['disownChildren', 'dropEvaluation', { type: 'finish', params: true }, 'releaseScope'],
    },
  },
});
