import {
  type AnyEventObject,
  type AnyStateMachine,
  assign,
  pathToStateValue,
  type StateValue,
  transition,
} from 'xstate';
import type { Output } from './commands.ts';
import { requireFollowable } from './followable.ts';
import type { Actor } from './state.ts';

/** Gives the next actor, or null once it has reached a final state, and appends what its actions return. */
export type Transition = (actor: Actor, event: AnyEventObject, outputs: Output[]) => Actor | null;

interface Args {
  readonly context: Actor['context'];
  readonly event: AnyEventObject;
}

type Implementation = (args: Args, params: unknown) => unknown;

/** One call that XState made. A guard has a successor for each answer; the others have one. */
interface Call {
  readonly kind: 'guard' | 'update' | 'action';
  readonly run: Implementation;
  readonly params: unknown;
  readonly next: [onlyOrFalse?: Plan, onTrue?: Plan];
}

type Plan = Call | { readonly kind: 'end'; readonly value: string | null };

export function dottedPath(value: StateValue): string {
  if (typeof value === 'string') return value;
  const [name, inner] = Object.entries(value)[0] as [string, StateValue];
  return `${name}.${dottedPath(inner)}`;
}

export function snapshotOf(machine: AnyStateMachine, { value, context }: Actor) {
  return machine.resolveState({ value: pathToStateValue(value.split('.')), context });
}

const mapValues = <From, To>(record: Record<string, From>, map: (value: From, key: string) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));

/** The function behind an `assign`, which may have been given as an object of constants. */
function assignerOf(action: object): Implementation | undefined {
  if (!('assignment' in action)) return undefined;
  const { assignment } = action;
  return typeof assignment === 'function' ? (assignment as Implementation) : () => assignment;
}

/**
 * XState's `transition`, memoised. For a given state and event type, which guards it asks, which
 * actions it runs and where it ends depend on nothing but the guards' answers. So each such path is
 * worked out by XState once, and afterwards followed by calling the same guards and actions.
 *
 * That holds for only some charts, and it throws for any other.
 */
export function transitionOf(machine: AnyStateMachine): Transition {
  requireFollowable(machine);
  const plans = new Map<string, Map<string, Call['next']>>();
  let slot: { holder: Call['next']; index: number };

  const note = (kind: Call['kind'], run: Implementation, params: unknown, answer: boolean): void => {
    const call = (slot.holder[slot.index] ?? { kind, run, params, next: [] }) as Call;
    slot.holder[slot.index] = call;
    slot = { holder: call.next, index: Number(answer) };
  };
  const { guards, actions } = machine.implementations;
  const recorder = machine.provide({
    guards: mapValues(guards as Record<string, Implementation>, (guard) => (args: Args, params: unknown) => {
      const answer = Boolean(guard(args, params));
      note('guard', guard, params, answer);
      return answer;
    }),
    // Only an assign runs during `transition`, so each action is noted by one.
    actions: mapValues(actions as Record<string, Implementation>, (action) => {
      const assigner = assignerOf(action);
      return assign((args, params) => {
        note(assigner ? 'update' : 'action', assigner ?? action, params, false);
        return assigner?.(args as unknown as Args, params) ?? {};
      });
    }),
  });

  function learn(root: Call['next'], actor: Actor, event: AnyEventObject): void {
    slot = { holder: root, index: 0 };
    const [next] = transition(recorder, snapshotOf(recorder, actor), event);
    slot.holder[slot.index] = { kind: 'end', value: next.status === 'done' ? null : dottedPath(next.value) };
  }

  return function follow(actor, event, outputs) {
    const byEvent = plans.get(actor.value) ?? new Map<string, Call['next']>();
    const root = byEvent.get(event.type) ?? [];
    const outputsBefore = outputs.length;
    let args: Args = { context: actor.context, event };
    let plan = root[0];
    while (plan && plan.kind !== 'end') {
      const result = plan.run(args, plan.params);
      if (plan.kind === 'update') args = { context: { ...args.context, ...(result as object) }, event };
      else if (plan.kind === 'action' && result) for (const output of result as Output[]) outputs.push(output);
      plan = plan.next[plan.kind === 'guard' && result ? 1 : 0];
    }
    if (plan) return plan.value === null ? null : { value: plan.value, context: args.context };

    plans.set(actor.value, byEvent.set(event.type, root));
    learn(root, actor, event);
    outputs.length = outputsBefore;
    return follow(actor, event, outputs);
  };
}
