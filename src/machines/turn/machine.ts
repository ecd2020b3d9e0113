import { and, assertEvent, assign, not, setup } from 'xstate';
import { goesOn, type Output, type TurnKind, tell } from '../commands.ts';
import type { Hook, Seen } from '../events.ts';
import { heirOf, type Id, isKind, requeued } from '../ids.ts';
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

export interface TurnContext extends Owner {
  shell: Id;
  /** The turn whose callback submitted this one. */
  caller: Id | null;
  nested: Id[];
  kind: TurnKind;
  hooks: boolean;
  jobControl: boolean;
  /** The turn got as far as its `preExec` hook, so `postExec` must run too. */
  installed: boolean;
  /** The signal that made it a job. */
  stoppedBy: string | null;
  timeoutMs: number | null;
  yieldAfterMs: number | null;
  yieldOnInput: boolean;
  yieldDue: boolean;
  workerLifetimeMs: number | null;
}

type TurnEvent =
  | OwnerEvent
  | Seen<
      | 'turn.submitted'
      | 'start'
      | 'turnQueued'
      | 'turnEnded'
      | 'turn.hookReturned'
      | 'turn.collected'
      | 'timer.fired'
      | 'task.asked'
    >;

const FRESH: TurnContext = {
  ...newOwner(''),
  shell: '',
  caller: null,
  nested: [],
  kind: 'runtime',
  hooks: false,
  jobControl: false,
  installed: false,
  stoppedBy: null,
  timeoutMs: null,
  yieldAfterMs: null,
  yieldOnInput: false,
  yieldDue: false,
  workerLifetimeMs: null,
};

export const newTurn = (id: Id): TurnContext => ({ ...FRESH, id });

/** A nested turn answers to its caller, and so bypasses the shell's queue. */
function tellScheduler({ id, caller, shell }: TurnContext, type: 'turnQueued' | 'turnEnded'): Output[] {
  return [caller ? tell('turn', caller, { type, turn: id }) : tell('session', shell, { type, turn: id })];
}

function leavesWork(turn: TurnContext): boolean {
  return goesOn(turn.kind) || turn.outlived.length > 0;
}

function heirDeadline(turn: TurnContext, at: number): number | null {
  const endOfLifetime = turn.workerLifetimeMs === null ? Infinity : at + turn.workerLifetimeMs;
  const restOfTimeout = goesOn(turn.kind) ? (turn.deadlineAt ?? Infinity) : Infinity;
  const earliest = Math.min(endOfLifetime, restOfTimeout);
  return earliest === Infinity ? null : earliest;
}

const returned = <const Which extends Hook>(hook: Which) => ({ type: 'hookIs', params: hook }) as const;

/** @internal The spine of a turn. Cancel, drain and collect are states, so their order cannot be got wrong. */
export const turnMachine = setup({
  types: { context: {} as TurnContext, events: {} as TurnEvent },
  guards: {
    hasJobControl: ({ context }) => context.jobControl,
    hasHooks: ({ context }) => context.hooks,
    owesPostExec: ({ context }) => context.hooks && context.installed,
    hookIs: ({ event }, hook: Hook) => event.type === 'turn.hookReturned' && event.hook === hook,
    patienceRanOut: ({ event }) => event.type === 'timer.fired' && event.timer === 'patience',
    yieldTimerFired: ({ event }) => event.type === 'timer.fired' && event.timer === 'yield',
    yieldsOnInput: ({ context }) => context.yieldOnInput,
    yieldIsDue: ({ context }) => context.yieldDue,
    isCancelled: ({ context }) => context.cause !== null,
    hasNested: ({ context }) => context.nested.length > 0,
    // Uncancelled, a turn may leave processes to a worker. Cancelled, it may leave nothing.
    isDrained: ({ context: { running, outlived, nested, cause } }) =>
      running.length + nested.length === 0 && (cause === null || outlived.length === 0),
  },
  actions: {
    ...ownerActions,
    keepBooks: assign(keepBooks),
    takeFrame: assign(({ event }) => {
      assertEvent(event, 'turn.submitted');
      const {
        shell,
        parent,
        hooks,
        jobControl = false,
        terminal = false,
        yieldOnInput = false,
        timeoutMs,
        yieldAfterMs,
        workerLifetimeMs,
      } = event;
      const caller = parent !== null && isKind(parent, 'turn') ? parent : null;
      return { shell, caller, hooks, jobControl, terminal, yieldOnInput, timeoutMs, yieldAfterMs, workerLifetimeMs };
    }),
    startClock: assign(({ context: { timeoutMs }, event }) => ({
      deadlineAt: timeoutMs === null ? null : event.at + timeoutMs,
    })),
    trackNested: assign(({ context, event }) => {
      assertEvent(event, ['turnQueued', 'turnEnded']);
      return { nested: requeued(context.nested, event) };
    }),
    takeStop: assign(({ event }) => ({ stoppedBy: event.type === 'childStopped' ? event.signal : null })),
    takeShield: assign(takeShield),
    markInstalled: assign({ installed: true }),
    markYieldDue: assign({ yieldDue: true }),
    markKind: assign((_, kind: TurnKind) => ({ kind })),
    // What is still running now belongs to the worker that inherits it, so a later cancel of the turn must not reach
    // it.
    disclaimWork: assign({ running: [], exited: [], outlived: [], shield: 'none' }),

    openScope: ({ event }): Output[] => {
      assertEvent(event, 'turn.submitted');
      const { id, parent, cause } = event;
      return [tell('scope', id, { type: 'open', id, parent, cause, deadlineAt: null })];
    },
    takeSeat: ({ context }): Output[] => seat(context, true, 'foreground'),
    joinQueue: ({ context }): Output[] => tellScheduler(context, 'turnQueued'),
    leaveQueue: ({ context }): Output[] => tellScheduler(context, 'turnEnded'),
    startNested: ({ event }): Output[] => {
      assertEvent(event, 'turnQueued');
      return [tell('turn', event.turn, { type: 'start' })];
    },
    setDeadline: ({ context: { id, deadlineAt } }): Output[] =>
      deadlineAt === null ? [] : [tell('scope', id, { type: 'setDeadline', deadlineAt })],
    armYield: ({ context: { id, yieldAfterMs }, event }): Output[] =>
      yieldAfterMs === null ? [] : [{ type: 'arm', id, timer: 'yield', dueAt: event.at + yieldAfterMs }],
    disarmYield: ({ context: { id, yieldAfterMs } }): Output[] =>
      yieldAfterMs === null ? [] : [{ type: 'disarm', id, timer: 'yield' }],
    awaitAsking: ({ context: { id, yieldOnInput } }): Output[] => (yieldOnInput ? [{ type: 'awaitAsking', id }] : []),
    armPatience: ({ context: { id }, event }): Output[] => [
      { type: 'arm', id, timer: 'patience', dueAt: event.at + event.graceMs },
    ],
    disarmPatience: ({ context: { id } }): Output[] => [{ type: 'disarm', id, timer: 'patience' }],
    runPreExec: ({ context: { id, hooks } }): Output[] => (hooks ? [{ type: 'runHook', id, hook: 'preExec' }] : []),
    runPostExec: ({ context: { id } }): Output[] => [{ type: 'runHook', id, hook: 'postExec' }],
    handOver: ({ context, event }): Output[] => {
      if (!leavesWork(context)) return [];
      const { id, shell, terminal, running, exited, outlived } = context;
      const heir = heirOf(id);
      const evaluating = goesOn(context.kind);
      return [
        { type: 'handOver', id, heir, evaluating },
        ...childrenOf(context).map((child) => tell('child', child, { type: 'adopted', owner: heir })),
        tell('worker', heir, {
          type: 'inherit',
          id: heir,
          parent: shell,
          evaluating,
          stopped: context.kind === 'stopped',
          shields: evaluating && context.shield === 'up',
          terminal,
          running,
          exited,
          outlived,
          deadlineAt: heirDeadline(context, event.at),
        }),
      ];
    },
    collect: ({ context: { id, kind, stoppedBy, cause, unstoppable } }): Output[] => [
      { type: 'collect', id, kind, stoppedBy, cause, unstoppable },
    ],
    settle: ({ context: { id } }): Output[] => [{ type: 'settle', id }],
  },
}).createMachine({
  id: 'turn',
  context: newTurn(''),
  initial: 'new',
  on: {
    ...ownerTransitions,
    turnQueued: { actions: ['trackNested', 'startNested'] },
    turnEnded: { actions: 'trackNested' },
    'timer.fired': { guard: 'yieldTimerFired', actions: 'markYieldDue' },
  },
  states: {
    new: {
      on: { 'turn.submitted': { target: 'queued', actions: ['takeFrame', 'openScope', 'joinQueue'] } },
    },
    queued: {
      always: { guard: 'isCancelled', target: 'skipped' },
      on: { start: { target: 'compiling', actions: ['startClock', 'setDeadline', 'armYield'] } },
    },
    skipped: {
      entry: { type: 'markKind', params: 'skipped' },
      always: 'collecting',
    },
    compiling: {
      entry: ['takeSeat', 'compile'],
      always: { guard: 'isCancelled', target: 'cancelling.evaluation' },
      on: {
        'task.compiled': { target: 'installing', actions: ['takeShield', 'raiseShield'] },
        'task.rejected': 'static',
      },
    },
    static: {
      entry: { type: 'markKind', params: 'static' },
      always: { guard: 'isDrained', target: 'collecting' },
    },
    installing: {
      entry: ['markInstalled', 'runPreExec'],
      always: [
        { guard: not('hasHooks'), target: 'running' },
        { guard: 'isCancelled', target: 'cancelling.callback' },
      ],
      on: { 'turn.hookReturned': { guard: returned('preExec'), target: 'running' } },
    },
    running: {
      entry: ['evaluate', 'awaitAsking'],
      always: [
        { guard: 'isCancelled', target: 'cancelling.evaluation' },
        {
          guard: and(['yieldIsDue', not('hasNested')]),
          target: 'collecting',
          actions: { type: 'markKind', params: 'yielded' },
        },
      ],
      on: {
        'task.evaluated': 'draining',
        'task.asked': { guard: 'yieldsOnInput', actions: 'markYieldDue' },
        childStopped: {
          guard: and(['hasJobControl', not('hasNested')]),
          target: 'stopped',
          actions: ['takeStop', 'suspendChild'],
        },
      },
    },
    stopped: {
      entry: { type: 'markKind', params: 'stopped' },
      always: 'collecting',
    },
    cancelling: {
      initial: 'evaluation',
      entry: 'halt',
      states: {
        evaluation: {
          on: {
            'task.compiled': '#turn.draining',
            'task.rejected': '#turn.draining',
            'task.evaluated': '#turn.draining',
          },
        },
        // A callback cannot be killed, so it gets the grace and is then left behind.
        callback: {
          entry: 'armPatience',
          exit: 'disarmPatience',
          on: {
            'turn.hookReturned': { guard: returned('preExec'), target: '#turn.draining' },
            'timer.fired': { guard: 'patienceRanOut', target: '#turn.draining' },
          },
        },
      },
    },
    draining: {
      always: { guard: 'isDrained', target: 'collecting' },
    },
    collecting: {
      entry: ['disarmYield', 'handOver', 'disclaimWork', 'mindDeadline', 'collect'],
      on: { 'turn.collected': [{ guard: 'owesPostExec', target: 'finishing' }, { target: 'finishing.returned' }] },
    },
    finishing: {
      initial: 'callback',
      states: {
        callback: {
          entry: 'runPostExec',
          always: { guard: 'isCancelled', target: 'overdue' },
          on: { 'turn.hookReturned': { guard: returned('postExec'), target: 'returned' } },
        },
        overdue: {
          entry: 'armPatience',
          exit: 'disarmPatience',
          on: {
            'turn.hookReturned': { guard: returned('postExec'), target: 'returned' },
            'timer.fired': { guard: 'patienceRanOut', target: 'returned' },
          },
        },
        returned: { always: { guard: not('hasNested'), target: '#turn.settled' } },
      },
    },
    settled: { type: 'final', entry: ['settle', 'leaveQueue', 'releaseScope'] },
  },
});
