import type { AnyStateMachine, AnyStateNode } from 'xstate';

/** A guard or an action, as a chart refers to it. `and`, `or` and `not` are functions that list their `guards`. */
type Reference = string | { readonly type?: string; readonly params?: unknown; readonly guards?: readonly Reference[] };

function* referenceProblems(kind: 'guard' | 'action', reference: Reference, named: object): Generator<string> {
  if (typeof reference !== 'string' && reference.guards) {
    for (const inner of reference.guards) yield* referenceProblems(kind, inner, named);
  } else if (typeof reference === 'function') yield `an inline ${kind}`;
  else {
    const { type = '', params } = typeof reference === 'string' ? { type: reference } : reference;
    if (typeof params === 'function') yield `computed params for '${type}'`;
    if (!Object.hasOwn(named, type)) yield `the ${kind} '${type}', which is not defined`;
  }
}

function* nodeProblems(node: AnyStateNode): Generator<string> {
  const { guards, actions } = node.machine.implementations;
  if (node.type === 'parallel' || node.type === 'history') yield `a ${node.type} state`;
  // Entering it raises an event, which the guards and actions after it would be given in place of ours.
  if (node.type === 'final' && node.parent?.parent) yield 'a nested final state';
  if (node.invoke.length > 0) yield 'an invoked actor';
  if (node.after.length > 0) yield 'a delayed transition';
  const transitions = [...[...node.transitions.values()].flat(), ...(node.always ?? [])];
  for (const { guard } of transitions) if (guard) yield* referenceProblems('guard', guard as Reference, guards);
  const initial = node.type === 'compound' ? node.initial.actions : [];
  for (const action of [...node.entry, ...node.exit, ...initial, ...transitions.flatMap((each) => each.actions)])
    yield* referenceProblems('action', action as Reference, actions);
}

function* problemsUnder(node: AnyStateNode): Generator<string> {
  for (const problem of nodeProblems(node)) yield `${node.id} has ${problem}`;
  for (const child of Object.values(node.states)) yield* problemsUnder(child);
}

function* definitionProblems({ implementations: { guards, actions } }: AnyStateMachine): Generator<string> {
  for (const [name, guard] of Object.entries(guards)) {
    if (typeof guard !== 'function' || 'check' in guard) yield `the guard '${name}' is not a plain function`;
  }
  for (const [name, action] of Object.entries(actions as Record<string, object>)) {
    if (!('assignment' in action)) {
      if ('resolve' in action) yield `the action '${name}' is neither an assign nor a plain function`;
    } else if (Object.values(action.assignment as object).some((value) => typeof value === 'function')) {
      yield `the assign '${name}' has a function for one property, where it needs one for the whole update`;
    }
  }
}

/** Throws for a chart on which `transitionOf` would differ from XState. */
export function requireFollowable(machine: AnyStateMachine): void {
  const problems = [...problemsUnder(machine.root), ...definitionProblems(machine)];
  if (problems.length > 0) throw new Error(`the chart '${machine.id}' cannot be followed: ${problems.join('; ')}`);
}
