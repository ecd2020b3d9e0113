import fc from 'fast-check';
import { expect, test } from 'vitest';
import { and, assign, not, raise, setup, transition } from 'xstate';
import { createStep, productionParts, step } from '../../src/machines/step.ts';
import { dottedPath, snapshotOf, transitionOf } from '../../src/machines/transition.ts';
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

const defined = { guards: { yes: () => true }, actions: { note: () => [] } };
const on = (transition) => ({ initial: 'a', states: { a: { on: { go: transition } } } });

test.each([
  ['a parallel state', {}, { type: 'parallel', states: { a: {}, b: {} } }],
  ['a history state', {}, { initial: 'a', states: { a: {}, back: { type: 'history' } } }],
  ['a nested final state', {}, { initial: 'a', states: { a: { initial: 'b', states: { b: { type: 'final' } } } } }],
  ['a delayed transition', {}, { initial: 'a', states: { a: { after: { 5: 'a' } } } }],
  ['an invoked actor', {}, { invoke: { src: 'other' } }],
  ['an inline guard', {}, on({ guard: () => true })],
  ['an inline guard', {}, on({ guard: and(['yes', not(() => true)]) })],
  ['an inline action', {}, on({ actions: assign({ n: 1 }) })],
  ['an inline action', {}, { initial: { target: 'a', actions: () => {} }, states: { a: {} } }],
  ["computed params for 'note'", {}, on({ actions: { type: 'note', params: () => 1 } })],
  ["the action 'typo', which is not defined", {}, on({ actions: 'typo' })],
  ["the guard 'both' is not a plain function", { guards: { both: and(['yes']) } }, {}],
  ["the action 'again' is neither", { actions: { again: raise({ type: 'go' }) } }, {}],
  ["the assign 'count' has a function for one property", { actions: { count: assign({ n: () => 1 }) } }, {}],
])('a chart is refused when it has: %s', (problem, definitions, chart) => {
  const machine = setup({ ...defined, ...definitions }).createMachine(chart);
  expect(() => transitionOf(machine)).toThrow(problem);
});
