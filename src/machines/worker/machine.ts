import { assertEvent, assign, setup } from 'xstate';
import { type Output, tell } from '../commands.ts';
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
  takeShield,
} from '../ownership.ts';

export interface WorkerContext extends Owner {
  disowning: boolean;
}

type WorkerEvent = OwnerEvent | Seen<'worker.spawned' | 'inherit' | 'worker.disowned' | 'worker.resumed'>;

export const newWorker = (id: Id): WorkerContext => ({ ...newOwner(id), disowning: false });

/** Work under a shell's durable root: spawned there, or inherited from a turn. */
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
    takeChildren: assign(({ event }) => {
      assertEvent(event, 'inherit');
      return { running: event.running, outlived: event.outlived };
    }),
    takeBirthCause: assign(({ event }) => ({ cause: event.type === 'worker.spawned' ? event.cause : null })),
    takeShield: assign(takeShield),
    markDisowning: assign({ disowning: true }),

    openScope: ({ event }): Output[] => {
      assertEvent(event, ['worker.spawned', 'inherit']);
      const { id, parent } = event;
      const deadlineAt =
        event.type === 'inherit' ? event.deadlineAt : event.lifetimeMs === null ? null : event.at + event.lifetimeMs;
      return [tell('scope', id, { type: 'open', id, parent, cause: null, deadlineAt })];
    },
    markRunning: ({ context: { id } }): Output[] => [{ type: 'markStopped', id, signal: null }],
    resumeChildren: ({ context, event }): Output[] =>
      context.running.map((child) =>
        tell('child', child, { type: 'resume', foreground: event.type === 'worker.resumed' && event.foreground }),
      ),
    disownChildren: ({ context }): Output[] =>
      childrenOf(context).map((child) => tell('child', child, { type: 'disown' })),
    finish: ({ context: { id, cause, unstoppable } }, disowned: boolean): Output[] => [
      { type: 'finishWorker', id, disowned, cause, unstoppable },
    ],
  },
}).createMachine({
  id: 'worker',
  context: newWorker(''),
  initial: 'new',
  on: {
    ...ownerTransitions,
    'worker.disowned': { guard: 'isNotCancelled', actions: 'markDisowning' },
  },
  states: {
    new: {
      on: {
        'worker.spawned': [
          { guard: 'bornCancelled', target: 'finished', actions: 'takeBirthCause' },
          { target: 'compiling', actions: ['openScope', 'compile'] },
        ],
        inherit: [
          {
            guard: 'inheritsJob',
            target: 'running.stopped',
            actions: ['takeChildren', 'takeShield', 'openScope', 'raiseShield'],
          },
          {
            guard: 'stillEvaluating',
            target: 'running',
            actions: ['takeChildren', 'takeShield', 'openScope', 'raiseShield'],
          },
          { target: 'draining', actions: ['takeChildren', 'openScope'] },
        ],
      },
    },
    compiling: {
      always: { guard: 'isCancelled', target: 'cancelling' },
      on: {
        // It was disowned before it could start, so no cancel of ours applies to it any more.
        cancel: { guard: 'isDisowning' },
        'task.compiled': { target: 'running', actions: ['takeShield', 'raiseShield', 'evaluate'] },
        'task.rejected': 'draining',
      },
    },
    // A job is a worker that was stopped at the terminal. `bg` and `fg` both resume it.
    running: {
      initial: 'active',
      always: { guard: 'isCancelled', target: 'cancelling' },
      on: {
        'task.evaluated': 'draining',
        childStopped: { target: '.stopped', actions: 'suspendChild' },
        'worker.resumed': { target: '.active', actions: 'resumeChildren' },
      },
      states: {
        active: { always: { guard: 'isDisowning', target: '#worker.disowned' } },
        stopped: {
          exit: 'markRunning',
          always: { guard: 'isDisowning', target: 'active', actions: 'resumeChildren' },
          on: { childDrained: { target: 'active', actions: 'keepBooks' } },
        },
      },
    },
    cancelling: {
      on: { 'task.compiled': 'draining', 'task.rejected': 'draining', 'task.evaluated': 'draining' },
    },
    draining: {
      always: [
        { guard: 'isEmpty', target: 'finished' },
        { guard: 'isDisowning', target: 'disowned' },
      ],
    },
    finished: { type: 'final', entry: [{ type: 'finish', params: false }, 'releaseScope'] },
    disowned: { type: 'final', entry: ['disownChildren', { type: 'finish', params: true }, 'releaseScope'] },
  },
});
