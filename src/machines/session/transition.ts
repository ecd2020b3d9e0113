import {
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  createActor,
  pathToStateValue,
  type StateValue,
} from 'xstate';
import type { Output } from '../commands.ts';
import type { Actor } from './state.ts';

/** Gives the next actor, or null once it has reached a final state, and appends what its actions return. */
export type Transition = (actor: Actor, event: AnyEventObject, outputs: Output[]) => Actor | null;

export function dottedPath(value: StateValue): string {
  if (typeof value === 'string') return value;
  const [name, inner] = Object.entries(value)[0] as [string, StateValue];
  return `${name}.${dottedPath(inner)}`;
}

const nothing = (): void => {};

/**
 * XState's own `transition()` builds an actor and two systems at every call, which costs more than
 * the transition does. This calls the same `machine.transition` with one inert scope.
 */
export function transitionOf(machine: AnyStateMachine): Transition {
  const self = createActor(machine);
  const snapshots = new Map<string, AnyMachineSnapshot>();
  let sink: Output[] = [];
  const scope: AnyActorScope = {
    self,
    system: self.system,
    id: '',
    sessionId: '',
    logger: nothing,
    defer: nothing,
    emit: nothing,
    stopChild: nothing,
    actionExecutor: ({ exec, info, params }) => {
      const outputs = exec?.(info, params) as Output[] | undefined;
      for (const output of outputs ?? []) sink.push(output);
    },
  };

  return (actor, event, outputs) => {
    let snapshot = snapshots.get(actor.value);
    if (!snapshot) {
      snapshot = machine.resolveState({ value: pathToStateValue(actor.value.split('.')), context: {} });
      snapshots.set(actor.value, snapshot as AnyMachineSnapshot);
    }
    sink = outputs;
    const next = machine.transition({ ...snapshot, context: actor.context }, event, scope);
    return next.status === 'done' ? null : { value: dottedPath(next.value), context: next.context };
  };
}
