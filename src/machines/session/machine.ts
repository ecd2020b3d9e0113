import { assertEvent, assign, setup } from 'xstate';
import { type Output, tell } from '../commands.ts';
import type { HostSignal, Seen } from '../events.ts';
import { type Id, requeued } from '../ids.ts';
import type { Cause } from '../scope/cause.ts';

export interface SessionContext {
  id: Id;
  fork: boolean;
  /** Unsettled turns in order of submission. Only the first may have started. */
  queue: Id[];
  facesSignals: boolean;
}

type SessionEvent = Seen<
  | 'shell.opened'
  | 'shell.interrupted'
  | 'signals.attached'
  | 'signals.detached'
  | 'signal.received'
  | 'turnQueued'
  | 'turnEnded'
  | 'cancel'
  | 'retired'
>;

export const newSession = (id: Id): SessionContext => ({ id, fork: false, queue: [], facesSignals: false });

/**
 * The cause that each signal gives the root scope. That is permanent, so SIGINT is not here: it cancels only the
 * current turns.
 */
const ROOT_CAUSES: Partial<Record<HostSignal, Cause>> = {
  SIGQUIT: 'rootAbort',
  SIGTERM: 'explicit',
  SIGHUP: 'explicit',
};

const interrupt = (id: Id): Output[] => [tell('scope', id, { type: 'interruptForeground' })];

/** @internal One shell, trunk or fork: its queue of turns, its claim on signals and its closing. */
export const sessionMachine = setup({
  types: { context: {} as SessionContext, events: {} as SessionEvent },
  guards: {
    isTrunk: ({ context }) => !context.fork,
    facesSignals: ({ context }) => context.facesSignals,
    hasTurns: ({ context }) => context.queue.length > 0,
    endsCurrentTurn: ({ context, event }) => event.type === 'turnEnded' && event.turn === context.queue[0],
  },
  actions: {
    takeRole: assign(({ event }) => ({ fork: event.type === 'shell.opened' && event.parent !== null })),
    faceSignals: assign({ facesSignals: true }),
    ignoreSignals: assign({ facesSignals: false }),
    trackTurn: assign(({ context, event }) => {
      assertEvent(event, ['turnQueued', 'turnEnded']);
      return { queue: requeued(context.queue, event) };
    }),

    openRoot: ({ event }): Output[] => {
      assertEvent(event, 'shell.opened');
      const { id, parent, cause } = event;
      return [tell('scope', id, { type: 'open', id, parent, cause, deadlineAt: null })];
    },
    startTurn: ({ context }): Output[] =>
      context.queue.slice(0, 1).map((turn) => tell('turn', turn, { type: 'start' })),
    interrupt: ({ context }): Output[] => interrupt(context.id),
    routeSignal: ({ context: { id }, event }): Output[] => {
      assertEvent(event, 'signal.received');
      const cause = ROOT_CAUSES[event.signal];
      return cause ? [tell('scope', id, { type: 'cancel', cause })] : interrupt(id);
    },
    closeShell: ({ context: { id } }): Output[] => [{ type: 'closeShell', id }],
  },
}).createMachine({
  id: 'session',
  context: newSession(''),
  initial: 'new',
  on: {
    'signals.attached': { guard: 'isTrunk', actions: 'faceSignals' },
    'signals.detached': { actions: 'ignoreSignals' },
    'signal.received': { guard: 'facesSignals', actions: 'routeSignal' },
  },
  states: {
    new: {
      on: { 'shell.opened': { target: 'open', actions: ['takeRole', 'openRoot'] } },
    },
    open: {
      initial: 'idle',
      on: {
        turnQueued: { actions: 'trackTurn' },
        turnEnded: { actions: 'trackTurn' },
        'shell.interrupted': { actions: 'interrupt' },
        cancel: 'closing',
      },
      states: {
        idle: { always: { guard: 'hasTurns', target: 'busy' } },
        busy: {
          entry: 'startTurn',
          on: { turnEnded: { guard: 'endsCurrentTurn', target: 'idle', actions: 'trackTurn' } },
        },
      },
    },
    // The root is cancelled. It retires once everything under it has.
    closing: { on: { retired: 'closed' } },
    closed: { type: 'final', entry: 'closeShell' },
  },
});
