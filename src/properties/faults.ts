import { type AnyStateMachine, assign } from 'xstate';
import { type ChildContext, type ChildTimer, delayOf, politeSignal, signalTree } from '../machines/child/context.ts';
import { type MachineName, type Output, type Signal, tell } from '../machines/commands.ts';
import type { EngineEvent } from '../machines/events.ts';
import { isKind } from '../machines/ids.ts';
import { route } from '../machines/route.ts';
import { type Cause, outranks } from '../machines/scope/cause.ts';
import { type EngineState, find } from '../machines/state.ts';
import { createStep, machines, type Parts, productionParts, type Step, step } from '../machines/step.ts';

/** A bug, put back by replacing one part of the production `step`. */
interface Fault {
  readonly description: string;
  readonly parts?: Partial<Parts>;
}

type Overrides<Name extends MachineName> = Parameters<(typeof machines)[Name]['provide']>[0];

function override<Name extends MachineName>(name: Name, overrides: Overrides<Name>): Partial<Parts> {
  return { [name]: (machines[name] as AnyStateMachine).provide(overrides as never) };
}

/** Changes or drops an event on its way in. */
const tamper = (change: (event: EngineEvent, state: EngineState) => EngineEvent | undefined): Partial<Parts> => ({
  route: (state, event) => {
    const changed = change(event, state);
    return changed ? route(state, changed) : [];
  },
});

/** `change` gives another delay for one of the child's timers, or null for no timer at all. */
const retiming = (changed: ChildTimer, change: (delayMs: number) => number | null): Partial<Parts> =>
  override('child', {
    actions: {
      arm: ({ context: { id }, event }, timer): Output[] => {
        const delayMs = timer === changed ? change(delayOf(timer, event.graceMs)) : delayOf(timer, event.graceMs);
        return delayMs === null ? [] : [{ type: 'arm', id, timer, dueAt: event.at + delayMs }];
      },
    },
  });

const asking = (ask: (child: ChildContext, signals: Signal[]) => Output[]): Partial<Parts> =>
  override('child', {
    actions: { askToStop: ({ context }): Output[] => ask(context, [politeSignal(context), 'SIGCONT']) },
  });

const faults: Readonly<Record<string, Fault>> = {
  'collateral-kill': {
    description: "a worker hangs under the running turn's scope, not under the durable root",
    parts: tamper((event, state) => {
      if (event.type !== 'worker.spawned' || event.parent === null) return event;
      return { ...event, parent: find(state.session, event.parent)?.context.queue[0] ?? event.parent };
    }),
  },
  'subagent-erases-interrupt': {
    description: "a starting sub-agent clears its exchange's pending Esc",
    parts: override('scope', {
      actions: {
        addChild: assign(({ context, event }) => {
          const scope = event.type === 'attach' ? event.scope : '';
          return { children: [...context.children, scope], cause: isKind(scope, 'session') ? null : context.cause };
        }),
      },
    }),
  },
  'signals-lost-after-rebuild': {
    description: 'only the first shell is wired to signals, so a rebuilt one is deaf',
    parts: tamper((event) => (event.type === 'signals.attached' && event.id !== 's1' ? undefined : event)),
  },
  'fork-faces-signals': {
    description: 'a fork publishes the signal slots',
    parts: override('session', { guards: { isTrunk: () => true } }),
  },
  'token-without-eval': {
    description: "a cancel sets a scope's token, but its running evaluation never hears",
    parts: override('scope', { actions: { cancelOwner: (): Output[] => [] } }),
  },
  'collect-before-drain': {
    description: 'a turn collects its bytes as soon as the evaluation returns',
    parts: override('turn', { guards: { isDrained: () => true } }),
  },
  'kill-leader-only': {
    description: 'signals go to the leader alone',
    parts: override('child', {
      actions: {
        askToStop: ({ context }): Output[] => leaderOnly(context, [politeSignal(context), 'SIGCONT']),
        kill: ({ context }): Output[] => leaderOnly(context, ['SIGKILL']),
      },
    }),
  },
  'weaker-cause-overwrites': {
    description: 'a cancel stores its cause, instead of taking the maximum',
    parts: override('scope', {
      guards: {
        raisesTo: ({ context, event }, to: Cause) =>
          event.type === 'cancel' && (event.cause === to || outranks(context.cause, event.cause)),
      },
    }),
  },
  'interrupt-latches-root': {
    description: 'Ctrl-C cancels the durable root',
    parts: override('session', {
      actions: {
        interrupt: ({ context }): Output[] => [tell('scope', context.id, { type: 'cancel', cause: 'interrupt' })],
      },
    }),
  },
  'interrupt-reaches-workers': {
    description: 'Ctrl-C goes to everything under the root',
    parts: override('scope', {
      actions: {
        interruptForeground: ({ context }): Output[] =>
          context.children.map((child) => tell('scope', child, { type: 'cancel', cause: 'interrupt' })),
      },
    }),
  },
  'done-when-leader-dies': {
    description: "teardown ends at the leader's exit, whatever it leaves",
    parts: override('child', {
      guards: { nothingLeft: ({ context }) => context.exit !== null, leavesProcesses: () => false },
    }),
  },
  'signal-dead-group': {
    description: 'the process group is signalled even after it was seen empty',
    parts: asking((child, signals) => [signalTree({ ...child, exit: null }, signals)]),
  },
  'sigterm-for-interrupt': {
    description: 'every cause sends SIGTERM',
    parts: asking((child) => [signalTree(child, ['SIGTERM', 'SIGCONT'])]),
  },
  'escalation-postpones-kill': {
    description: 'each polite signal restarts the grace',
    parts: asking((child, signals) => [
      signalTree(child, signals),
      ...(child.sent.length > 0 ? [{ type: 'arm', id: child.id, timer: 'kill', dueAt: 0 } as const] : []),
    ]),
  },
  'drain-before-wait': {
    description: 'the pipes are drained as soon as the signal is sent',
    parts: asking((child, signals) => [signalTree(child, signals), { type: 'drain', id: child.id }]),
  },
  'static-runs-hooks': {
    description: 'postExec runs for a turn that never compiled',
    parts: override('turn', { guards: { owesPostExec: ({ context }) => context.hooks } }),
  },
  'close-does-not-wait': {
    description: 'close resolves once it has sent its cancel',
    parts: override('scope', { guards: { isSpent: ({ context }) => isKind(context.id, 'session') } }),
  },
  'cleanup-unshielded': {
    description: "a cancel reaches a guard's cleanup at once",
    parts: override('child', { guards: { hearsCancel: ({ context }) => context.cause !== null } }),
  },
  'shield-never-ends': {
    description: 'a cleanup may run for as long as it likes',
    parts: override('scope', { actions: { armShield: (): Output[] => [] } }),
  },
  'job-keeps-terminal': {
    description: 'the terminal is not taken back from a stopped job',
    parts: override('child', { actions: { takeTerminal: (): Output[] => [] } }),
  },
  'agent-drops-staged-calls': {
    description: 'after Esc, the calls that had not started get no result',
    parts: override('agent', { actions: { skipStaged: (): Output[] => [] } }),
  },
  'agent-repeats-messages': {
    description: 'a message stays in the inbox once it is delivered',
    parts: override('agent', { actions: { markDelivered: assign({ unanswered: true }) } }),
  },
  'agent-wakes-after-esc': {
    description: 'news starts an agent that the user has stopped',
    parts: override('agent', { guards: { shouldWake: ({ context }) => context.inbox.length > 0 } }),
  },
  'agent-call-outside-exchange': {
    description: "a tool call hangs under the root, so cancelling the agent's exchange misses it",
    parts: tamper((event) =>
      event.type === 'turn.submitted' && isKind(event.parent ?? '', 'exchange')
        ? { ...event, parent: event.shell }
        : event,
    ),
  },
  'no-sigkill': {
    description: 'the grace never ends',
    parts: retiming('kill', () => null),
  },
  'no-polite-signal': {
    description: 'a cancel sends nothing until SIGKILL',
    parts: asking(() => []),
  },
  'deadline-never-armed': {
    description: 'a timeout is noted, but its timer is not started',
    parts: override('scope', { actions: { armDeadline: (): Output[] => [] } }),
  },
  'grace-too-long': {
    description: 'SIGKILL comes after four graces',
    parts: retiming('kill', (graceMs) => 4 * graceMs),
  },
  'deadline-outruns-exit': {
    description: 'a deadline can still fire while the output of a finished command is being read',
    parts: override('scope', { guards: { holdsDeadline: () => false } }),
  },
  'turn-keeps-its-heir': {
    description: "a cancel during postExec stops the cleanups of work that is now a worker's",
    parts: override('turn', { actions: { disclaimWork: assign({ running: [], exited: [], outlived: [] }) } }),
  },
  'wait-for-the-unkillable': {
    description: 'a process that survives SIGKILL is waited for without a bound',
    parts: retiming('abandon', () => null),
  },
  'wait-for-eof': {
    description: 'a turn waits for whatever holds its pipe, so it hangs on `server &`',
    parts: override('turn', {
      guards: {
        isDrained: ({ context }) => context.running.length + context.outlived.length + context.nested.length === 0,
      },
    }),
  },
};

function leaderOnly({ id, pid, exit }: ChildContext, signals: Signal[]): Output[] {
  return pid === null || exit ? [] : [{ type: 'signal', id, signals, group: null, pids: [pid] }];
}

/** @internal The production `step`, with the named bug if one is named. */
export function partsWith(fault: string | undefined): Parts {
  if (fault !== undefined && !Object.hasOwn(faults, fault)) {
    throw new RangeError(`there is no fault '${fault}'; the faults are ${Object.keys(faults).join(', ')}`);
  }
  return { ...productionParts, ...(fault === undefined ? {} : faults[fault]?.parts) };
}

export const stepWith = (fault: string | undefined): Step =>
  fault === undefined ? step : createStep(partsWith(fault));

/** What each bug is, by its name. */
export const faultDescriptions: Readonly<Record<string, string>> = Object.fromEntries(
  Object.entries(faults).map(([name, { description }]) => [name, description]),
);
