import fc from 'fast-check';
import { expect, test } from 'vitest';
import { transition } from 'xstate';
import { createStep, productionParts, step } from '../../src/machines/session/step.ts';
import { dottedPath, snapshotOf, transitionOf } from '../../src/machines/session/transition.ts';
import { stepWith } from '../../src/properties/faults.ts';
import { laws } from '../../src/properties/laws.ts';

const SEEDED = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 300) };
const [fetchMax, subtree, interleaving] = Object.values(laws);

test.each(Object.entries(laws))(
  '%s',
  (_, law) => {
    expect(fc.check(law(step), SEEDED).errorInstance?.message, `seed ${SEEDED.seed}`).toBeUndefined();
  },
  600_000,
);

test('each law fails for a step that breaks it', () => {
  const scope = productionParts.scope.provide({ actions: { cancelChildren: () => [] } });
  const fails = (property) => fc.check(property, { ...SEEDED, endOnFailure: true }).failed;
  expect(fails(fetchMax(stepWith('weaker-cause-overwrites')))).toBe(true);
  expect(fails(subtree(createStep({ ...productionParts, scope })))).toBe(true);
  expect(fails(interleaving(stepWith('collect-before-drain')))).toBe(true);
});

test("the memoised transition gives what XState's own gives, and mutates nothing", () => {
  const interpret = (machine) => {
    const memoised = transitionOf(machine);
    return (actor, event, outputs) => {
      const given = JSON.stringify([actor, event]);
      const [snapshot, actions] = transition(machine, snapshotOf(machine, actor), event);
      const next = memoised(actor, event, outputs);
      expect(JSON.stringify([next, outputs])).toBe(
        JSON.stringify([
          snapshot.status === 'done' ? null : { value: dottedPath(snapshot.value), context: snapshot.context },
          actions.flatMap(({ exec, info, params }) => exec(info, params)),
        ]),
      );
      expect(JSON.stringify([actor, event])).toBe(given);
      return next;
    };
  };
  fc.assert(interleaving(createStep({ ...productionParts, interpret })), { ...SEEDED, numRuns: 100 });
});

test('the charts use only named guards and actions with constant params, and no timers or actors', () => {
  const nodes = (node) => [node, ...Object.values(node.states).flatMap(nodes)];
  const isNamed = (item) => typeof item === 'string' || (typeof item === 'object' && typeof item.params !== 'function');
  const isNamedGuard = (guard) =>
    guard === undefined || (guard.guards ? guard.guards.every(isNamedGuard) : isNamed(guard));
  for (const name of ['session', 'scope', 'turn', 'worker', 'child']) {
    for (const node of nodes(productionParts[name].root)) {
      const transitions = [...[...node.transitions.values()].flat(), ...(node.always ?? [])];
      const actions = [...node.entry, ...node.exit, ...transitions.flatMap((each) => each.actions)];
      const plain = actions.every(isNamed) && transitions.every(({ guard }) => isNamedGuard(guard));
      expect({ id: node.id, plain, invoke: node.invoke, after: node.after }).toEqual({
        id: node.id,
        plain: true,
        invoke: [],
        after: [],
      });
    }
  }
});
