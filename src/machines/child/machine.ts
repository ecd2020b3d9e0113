import { assign, not, setup } from 'xstate';
import { type Output, type SurveyTime, tell } from '../commands.ts';
import type { InternalEvent, Seen } from '../events.ts';
import { isKind } from '../ids.ts';
import {
  type ChildContext,
  type ChildTimer,
  delayOf,
  hasNoGrace,
  newChild,
  politeSignal,
  signalTree,
  survivors,
} from './context.ts';

type ChildEvent = Seen<
  | 'create'
  | 'cancel'
  | 'pierce'
  | 'suspend'
  | 'resume'
  | 'adopted'
  | 'disown'
  | 'timer.fired'
  | `child.${'spawned' | 'failed' | 'stopped' | 'continued' | 'exited' | 'surveyed' | 'drained'}`
>;

const survey = <const When extends SurveyTime>(when: When) => ({ type: 'survey', params: when }) as const;
const arm = <const Which extends ChildTimer>(timer: Which) => ({ type: 'arm', params: timer }) as const;
const disarm = <const Which extends ChildTimer>(timer: Which) => ({ type: 'disarm', params: timer }) as const;

const allGone = { guard: 'nothingLeft', target: '#child.waited.empty', actions: 'record' } as const;

/** What an event says about the child. */
function factsIn(event: ChildEvent): Partial<ChildContext> {
  switch (event.type) {
    case 'create':
      return { owner: event.owner, name: event.name, cause: event.cause, shield: event.shielded ? 'up' : 'none' };
    case 'pierce':
      return { shield: 'pierced' };
    case 'child.spawned':
      return { pid: event.pid, terminal: event.terminal };
    case 'adopted':
      return { owner: event.owner };
    case 'cancel':
      return { cause: event.cause };
    case 'child.exited':
      return { exit: event.exit };
    case 'child.surveyed':
      return { members: event.members };
    default:
      return {};
  }
}

const tellOwner = ({ owner }: ChildContext, event: InternalEvent): Output[] => [
  tell(isKind(owner, 'turn') ? 'turn' : 'worker', owner, event),
];

function reportDrained(child: ChildContext, outlived: boolean): Output[] {
  const unstoppable = child.abandoned ? survivors(child) : [];
  return tellOwner(child, { type: 'childDrained', child: child.id, outlived, unstoppable });
}

/** @internal A leader and everything that it starts: wait, then classify, then drain, however it ends. */
export const childMachine = setup({
  types: { context: {} as ChildContext, events: {} as ChildEvent },
  guards: {
    bornCancelled: ({ event }) => event.type === 'create' && event.cause !== null && !event.shielded,
    isCancelled: ({ context }) => context.cause !== null,
    hearsCancel: ({ context }) => context.cause !== null && context.shield !== 'up',
    hasNoGrace: ({ context }) => hasNoGrace(context),
    raisesToAbort: ({ event }) => event.type === 'cancel' && event.cause === 'rootAbort',
    diedOfCtrlC: ({ context, event }) =>
      context.terminal && event.type === 'child.exited' && event.exit.signal === 'SIGINT',
    nothingLeft: ({ context, event }) =>
      context.exit !== null && event.type === 'child.surveyed' && event.members.length === 0,
    owesSignal: ({ context }) => !context.sent.includes(politeSignal(context)),
    wasNeverAsked: ({ context }) => context.sent.length === 0 && !hasNoGrace(context),
    leavesProcesses: ({ context }) => context.members.length > 0 && !context.abandoned,
  },
  actions: {
    record: assign(({ event }) => factsIn(event)),
    markSent: assign(({ context }) => ({ sent: [...context.sent, politeSignal(context)] })),
    markAbandoned: assign({ abandoned: true }),

    spawn: ({ context: { id } }): Output[] => [{ type: 'spawn', id }],
    survey: ({ context: { id } }, when: SurveyTime): Output[] => [{ type: 'survey', id, when }],
    // While the leader lives, its exit is the next thing to wait for.
    watchMembers: ({ context: { id, exit } }): Output[] => (exit ? [{ type: 'survey', id, when: 'shrunk' }] : []),
    arm: ({ context: { id }, event }, timer: ChildTimer): Output[] => [
      { type: 'arm', id, timer, dueAt: event.at + delayOf(timer, event.graceMs) },
    ],
    disarm: ({ context: { id } }, timer: ChildTimer): Output[] => [{ type: 'disarm', id, timer }],
    // A stopped process acts on a signal only once it is continued.
    askToStop: ({ context }): Output[] => [signalTree(context, [politeSignal(context), 'SIGCONT'])],
    kill: ({ context }): Output[] => [signalTree(context, ['SIGKILL'])],
    resume: ({ context }): Output[] => [signalTree(context, ['SIGCONT'])],
    reportStopped: ({ context, event }): Output[] =>
      tellOwner(context, {
        type: 'childStopped',
        child: context.id,
        signal: (event.type === 'child.stopped' && event.signal) || 'SIGTSTP',
      }),
    reportExited: ({ context }): Output[] => tellOwner(context, { type: 'childExited', child: context.id }),
    takeTerminal: ({ context: { id } }): Output[] => [{ type: 'takeTerminal', id }],
    lendTerminal: ({ context: { id, terminal }, event }): Output[] =>
      terminal && event.type === 'resume' && event.foreground ? [{ type: 'lendTerminal', id }] : [],
    interruptOwner: ({ context }): Output[] => [tell('scope', context.owner, { type: 'cancel', cause: 'interrupt' })],
    classify: ({ context: { id, exit } }): Output[] => [{ type: 'classify', id, exit }],
    drain: ({ context: { id } }): Output[] => [{ type: 'drain', id }],
    reportOutlived: ({ context }): Output[] => reportDrained(context, true),
    reportGone: ({ context }): Output[] => reportDrained(context, false),
    dispose: ({ context: { id } }): Output[] => [{ type: 'dispose', id }],
    letGo: ({ context: { id } }): Output[] => [{ type: 'letGo', id }],
  },
}).createMachine({
  id: 'child',
  context: newChild(''),
  initial: 'new',
  on: {
    cancel: { actions: 'record' },
    pierce: { actions: 'record' },
    adopted: { actions: 'record' },
    disown: '.disowned',
  },
  states: {
    new: {
      on: {
        create: [
          { guard: 'bornCancelled', target: 'unstarted', actions: 'record' },
          { target: 'starting', actions: 'record' },
        ],
      },
    },
    starting: {
      entry: 'spawn',
      on: { 'child.spawned': { target: 'alive', actions: 'record' }, 'child.failed': 'unstarted' },
    },
    unstarted: { always: 'classified' },
    alive: {
      initial: 'running',
      always: { guard: 'hearsCancel', target: 'terminating' },
      on: {
        'child.exited': [
          { guard: 'diedOfCtrlC', target: 'waited', actions: ['record', 'interruptOwner'] },
          { target: 'waited', actions: ['record', 'reportExited'] },
        ],
        // Only a child at the terminal is watched for stops. Its owner answers with `suspend` or `resume`.
        'child.stopped': { target: '.stopped', actions: 'reportStopped' },
        resume: { actions: ['lendTerminal', 'resume'] },
      },
      states: {
        running: {},
        stopped: { on: { 'child.continued': 'running', suspend: { actions: 'takeTerminal' } } },
      },
    },
    terminating: {
      initial: 'deciding',
      on: { 'child.exited': { actions: ['record', survey('now')] } },
      states: {
        deciding: { always: [{ guard: 'hasNoGrace', target: 'killing' }, { target: 'grace' }] },
        // One timer spans the whole grace, so a stronger cause cannot postpone SIGKILL.
        grace: {
          entry: [arm('kill'), survey('now')],
          exit: disarm('kill'),
          on: {
            cancel: [
              { guard: 'raisesToAbort', target: 'killing', actions: 'record' },
              { actions: ['record', survey('now')] },
            ],
            'child.surveyed': [
              allGone,
              { guard: 'owesSignal', actions: ['record', 'askToStop', 'markSent', 'watchMembers'] },
              { actions: ['record', 'watchMembers'] },
            ],
            'timer.fired': 'killing',
            pierce: { target: 'killing', actions: 'record' },
          },
        },
        killing: {
          initial: 'listing',
          states: {
            listing: {
              entry: survey('now'),
              on: {
                'child.surveyed': [
                  allGone,
                  // The grace ran out before the first survey was answered. SIGINT or SIGTERM must still go out before
                  // SIGKILL.
                  {
                    guard: 'wasNeverAsked',
                    target: 'killed',
                    actions: ['record', 'askToStop', 'markSent', 'kill', 'watchMembers'],
                  },
                  { target: 'killed', actions: ['record', 'kill', 'watchMembers'] },
                ],
              },
            },
            // The wait is bounded from the first SIGKILL, however long the list took to come.
            killed: {
              entry: arm('abandon'),
              exit: disarm('abandon'),
              on: {
                'child.surveyed': [allGone, { actions: ['record', 'kill', 'watchMembers'] }],
                'timer.fired': '#child.abandoned',
              },
            },
          },
        },
      },
    },
    abandoned: {
      entry: ['markAbandoned', survey('now')],
      on: {
        'child.exited': { actions: ['record', survey('now')] },
        'child.surveyed': [allGone, { target: 'classified', actions: ['record', 'kill'] }],
      },
    },
    waited: {
      initial: 'looking',
      states: {
        looking: {
          entry: survey('now'),
          always: { guard: 'isCancelled', target: '#child.terminating' },
          on: {
            'child.surveyed': [
              { guard: 'nothingLeft', target: 'empty', actions: 'record' },
              { target: 'lingering', actions: 'record' },
            ],
          },
        },
        // A process substitution, say, may still be writing what the leader gave it.
        lingering: {
          entry: [arm('linger'), survey('quiet')],
          exit: disarm('linger'),
          always: { guard: 'isCancelled', target: '#child.terminating' },
          on: {
            'timer.fired': { actions: survey('now') },
            'child.surveyed': { target: '#child.classified', actions: 'record' },
          },
        },
        empty: { always: '#child.classified' },
      },
    },
    classified: { entry: 'classify', always: 'draining' },
    draining: {
      entry: 'drain',
      on: { 'child.drained': [{ guard: not('leavesProcesses'), target: 'drained' }, { target: 'outlived' }] },
    },
    // The leader is over, but not its tree. The pipes stay open, and are drained again at the end.
    outlived: {
      entry: ['watchMembers', 'reportOutlived'],
      always: { guard: 'isCancelled', target: 'terminating' },
      on: {
        'child.surveyed': [
          { guard: 'nothingLeft', target: 'draining', actions: 'record' },
          { actions: ['record', 'watchMembers'] },
        ],
      },
    },
    drained: { type: 'final', entry: ['dispose', 'reportGone'] },
    disowned: { type: 'final', entry: 'letGo' },
  },
});
