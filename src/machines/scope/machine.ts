import { assertEvent, assign, setup } from 'xstate';
import { type Output, tell } from '../commands.ts';
import type { InternalEvent, Seen } from '../events.ts';
import { type Id, isKind, without } from '../ids.ts';
import { type Cause, outranks } from './cause.ts';

export interface ScopeContext {
  id: Id;
  /** Fixed for life: scopes never move. */
  parent: Id | null;
  children: Id[];
  /** The maximum over this scope and its ancestors. It only rises. */
  cause: Cause | null;
  deadlineAt: number | null;
  /**
   * The deadline is `held` while the owner's programs have all exited and it is not yet known whether more will start.
   * If its time passes meanwhile it is `due`, and cannot be held again: a loop of short programs could otherwise put it
   * off for ever.
   */
  deadline: 'running' | 'held' | 'due';
  /** Its owner may have cleanups, which a cancel spares for two graces. */
  shielded: boolean;
  /** The agent that works under this exchange, or lives in this shell. */
  agent: Id | null;
}

type ScopeEvent = Seen<
  | 'open'
  | 'attach'
  | 'detach'
  | 'setDeadline'
  | 'holdDeadline'
  | 'raiseShield'
  | 'timer.fired'
  | 'cancel'
  | 'interruptForeground'
  | 'release'
  | 'bind'
>;

export const newScope = (id: Id): ScopeContext => ({
  id,
  parent: null,
  children: [],
  cause: null,
  deadlineAt: null,
  deadline: 'running',
  shielded: false,
  agent: null,
});

const cancel = (id: Id, cause: Cause): Output => tell('scope', id, { type: 'cancel', cause });

function tellOwner(id: Id, event: InternalEvent): Output[] {
  const owner = (['turn', 'worker', 'session'] as const).find((kind) => isKind(id, kind));
  return owner ? [tell(owner, id, event)] : [];
}

const raise = <const To extends Cause>(to: To) =>
  ({ guard: { type: 'raisesTo', params: to }, target: `#scope.cancelled.${to}` }) as const;

const onRise = ['takeCause', 'announce', 'cancelAgent', 'cancelOwner', 'cancelChildren'] as const;

/**
 * @internal
 * One scope. The states under `cancelled` are the cause lattice, and every
 * transition between them points upwards.
 */
export const scopeMachine = setup({
  types: { context: {} as ScopeContext, events: {} as ScopeEvent },
  guards: {
    raisesTo: ({ context, event }, to: Cause) =>
      event.type === 'cancel' && event.cause === to && outranks(to, context.cause),
    holdsDeadline: ({ context, event }) =>
      event.type === 'holdDeadline' && event.held && context.deadline === 'running',
    freesDeadline: ({ context, event }) => event.type === 'holdDeadline' && !event.held && context.deadline === 'held',
    shieldRanOut: ({ event }) => event.type === 'timer.fired' && event.timer === 'shield',
    // A turn or a worker releases its scope. Nothing else owns work, so it is over once emptied.
    isSpent: ({ context }) =>
      context.children.length === 0 && (isKind(context.id, 'session') || isKind(context.id, 'exchange')),
  },
  actions: {
    takePlace: assign(({ event }) => {
      assertEvent(event, 'open');
      return { parent: event.parent, deadlineAt: event.deadlineAt };
    }),
    takeCause: assign(({ event }) => {
      assertEvent(event, 'cancel');
      return { cause: event.cause };
    }),
    takeDeadline: assign(({ event }) => {
      assertEvent(event, 'setDeadline');
      return { deadlineAt: event.deadlineAt };
    }),
    takeAgent: assign(({ event }) => {
      assertEvent(event, 'bind');
      return { agent: event.agent };
    }),
    markHeld: assign({ deadline: 'held' }),
    markDue: assign({ deadline: 'due' }),
    markFreed: assign(({ context, event }) => ({
      deadline: event.at < (context.deadlineAt as number) ? 'running' : 'due',
    })),
    markShielded: assign({ shielded: true }),
    addChild: assign(({ context, event }) => {
      assertEvent(event, 'attach');
      return { children: [...context.children, event.scope] };
    }),
    removeChild: assign(({ context, event }) => {
      assertEvent(event, 'detach');
      return { children: without(context.children, event.scope) };
    }),

    joinParent: ({ context: { id, parent } }): Output[] =>
      parent === null ? [] : [tell('scope', parent, { type: 'attach', scope: id })],
    leaveParent: ({ context: { id, parent } }): Output[] =>
      parent === null ? [] : [tell('scope', parent, { type: 'detach', scope: id })],
    applyBirthCause: ({ context, event }): Output[] =>
      event.type === 'open' && event.cause ? [cancel(context.id, event.cause)] : [],
    armDeadline: ({ context: { id, deadlineAt } }): Output[] =>
      deadlineAt === null ? [] : [{ type: 'arm', id, timer: 'deadline', dueAt: deadlineAt }],
    disarmDeadline: ({ context: { id, deadlineAt } }): Output[] =>
      deadlineAt === null ? [] : [{ type: 'disarm', id, timer: 'deadline' }],
    armShield: ({ context: { id, shielded }, event }): Output[] =>
      shielded ? [{ type: 'arm', id, timer: 'shield', dueAt: event.at + 2 * event.graceMs }] : [],
    disarmShield: ({ context: { id, shielded } }): Output[] =>
      shielded ? [{ type: 'disarm', id, timer: 'shield' }] : [],
    pierce: ({ context: { id, shielded } }): Output[] => (shielded ? tellOwner(id, { type: 'pierce' }) : []),
    expire: ({ context }): Output[] => [cancel(context.id, 'deadline')],
    announce: ({ context: { id, cause } }): Output[] => (cause ? [{ type: 'announce', id, cause }] : []),
    cancelOwner: ({ context: { id, cause } }): Output[] => (cause ? tellOwner(id, { type: 'cancel', cause }) : []),
    cancelAgent: ({ context: { id, agent, cause } }): Output[] =>
      agent && cause && isKind(id, 'exchange') ? [tell('agent', agent, { type: 'cancel', cause, exchange: id })] : [],
    cancelChildren: ({ context: { children, cause } }): Output[] =>
      cause ? children.map((child) => cancel(child, cause)) : [],
    cancelNewcomer: ({ context, event }): Output[] =>
      event.type === 'attach' && context.cause ? [cancel(event.scope, context.cause)] : [],
    interruptForeground: ({ context }): Output[] =>
      context.children
        .filter((child) => isKind(child, 'turn') || isKind(child, 'exchange'))
        .map((child) => cancel(child, 'interrupt')),
    reportRetired: ({ context: { id, agent } }): Output[] => {
      const retired = { type: 'retired' } as const;
      if (isKind(id, 'session'))
        return [...(agent ? [tell('agent', agent, retired)] : []), tell('session', id, retired)];
      return isKind(id, 'exchange') ? [{ type: 'forget', id }] : [];
    },
  },
}).createMachine({
  id: 'scope',
  context: newScope(''),
  initial: 'new',
  on: {
    detach: { actions: 'removeChild' },
    'timer.fired': [{ guard: 'shieldRanOut', actions: 'pierce' }, { actions: ['markDue', 'expire'] }],
    holdDeadline: [
      { guard: 'holdsDeadline', actions: ['markHeld', 'disarmDeadline'] },
      { guard: 'freesDeadline', actions: ['markFreed', 'armDeadline'] },
    ],
    release: '.retired',
  },
  states: {
    new: {
      on: { open: { target: 'live', actions: ['takePlace', 'armDeadline', 'joinParent', 'applyBirthCause'] } },
    },
    live: {
      on: {
        attach: { actions: 'addChild' },
        setDeadline: { actions: ['takeDeadline', 'armDeadline'] },
        bind: { actions: 'takeAgent' },
        raiseShield: { actions: 'markShielded' },
        interruptForeground: { actions: 'interruptForeground' },
        cancel: [raise('interrupt'), raise('explicit'), raise('deadline'), raise('rootAbort')],
      },
    },
    cancelled: {
      initial: 'interrupt',
      entry: 'armShield',
      exit: 'disarmShield',
      always: { guard: 'isSpent', target: 'retired' },
      on: { attach: { actions: ['addChild', 'cancelNewcomer'] } },
      states: {
        interrupt: { entry: onRise, on: { cancel: [raise('explicit'), raise('deadline'), raise('rootAbort')] } },
        explicit: { entry: onRise, on: { cancel: [raise('deadline'), raise('rootAbort')] } },
        deadline: { entry: onRise, on: { cancel: raise('rootAbort') } },
        rootAbort: { entry: [...onRise, 'disarmShield', 'pierce'] },
      },
    },
    retired: { type: 'final', entry: ['disarmDeadline', 'reportRetired', 'leaveParent'] },
  },
});
