import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { UntimedEvent } from '../machines/events.ts';
import { makeId } from '../machines/ids.ts';
import { CAUSES, type Cause } from '../machines/scope/cause.ts';
import { find, initialState } from '../machines/state.ts';
import type { Step } from '../machines/step.ts';
import { causes, randomScenarios, schedules, trees } from './arbitraries.ts';
import type { Breach } from './invariant.ts';
import { invariants } from './invariants/all.ts';
import { judgeRest } from './model/liveness.ts';
import { modelOf } from './model/world.ts';
import { monitor } from './monitor.ts';
import { describeEvent } from './narrator.ts';

const shellAt = (node: number): string => makeId('session', node + 1);

const isUnder = (tree: readonly number[], node: number, top: number): boolean =>
  node === top || (node > 0 && isUnder(tree, tree[node - 1] as number, top));

/** Builds a tree of forks, each kept open by a worker that never answers, and gives each one's cause. */
function causesAfter(
  step: Step,
  tree: readonly number[],
  cancels: readonly (readonly [number, Cause])[],
): (Cause | null)[] {
  const nodes = [null, ...tree];
  const events = nodes.flatMap((parent, node): UntimedEvent[] => [
    { type: 'shell.opened', id: shellAt(node), parent: parent === null ? null : shellAt(parent), cause: null },
    {
      type: 'worker.spawned',
      id: makeId('worker', 100 + node),
      parent: shellAt(node),
      cause: null,
      label: '',
      lifetimeMs: null,
    },
  ]);
  for (const [node, cause] of cancels) events.push({ type: 'scope.cancelled', id: shellAt(node), cause });
  const state = events.reduce((before, event) => step(before, { ...event, at: 0 })[0], initialState(0));
  return nodes.map((_, node) => find(state.scope, shellAt(node))?.context.cause ?? null);
}

/** fast-check properties of any `step`, so that each can be shown to fail for a faulty one. */
export const laws = {
  'a cause is a monotonic fetch_max under any order of cancels': (step: Step) =>
    fc.property(trees, fc.array(fc.tuple(fc.nat(), causes)), (tree, picks) => {
      const cancels = picks.map(([pick, cause]) => [pick % (tree.length + 1), cause] as const);
      const expected = [null, ...tree].map((_, node) => {
        const reaching = cancels.filter(([top]) => isUnder(tree, node, top)).map(([, cause]) => cause);
        return CAUSES.findLast((cause) => reaching.includes(cause)) ?? null;
      });
      assert.deepEqual(causesAfter(step, tree, cancels), expected);
    }),

  'a cancel reaches exactly its subtree': (step: Step) =>
    fc.property(trees, fc.nat(), causes, (tree, pick, cause) => {
      const top = pick % (tree.length + 1);
      const expected = [null, ...tree].map((_, node) => (isUnder(tree, node, top) ? cause : null));
      assert.deepEqual(causesAfter(step, tree, [[top, cause]]), expected);
    }),

  'drain comes before collect, and every other invariant holds, under any interleaving': (step: Step) => {
    const judge = monitor(step, invariants);
    return fc.property(randomScenarios, schedules, (scenario, schedule) => {
      const model = modelOf(scenario, judge);
      const story: string[] = [];
      const requireNone = (breach: Breach | undefined): void => {
        if (breach) assert.fail([...story, `But ${breach.message} (${breach.invariant}).`].join('\n'));
      };
      let world = model.initial;
      for (const choice of schedule) {
        const moves = model.moves(world);
        requireNone(judgeRest(world, moves));
        // The host has far more moves than anything else, and would spend them all at the start.
        const own = moves.filter(({ slot, event }) => slot !== 'host' || (event && 'parent' in event));
        const pool = choice % 10 === 0 || own.length === 0 ? moves : own;
        const move = pool[Math.floor(choice / 10) % pool.length];
        if (!move) return;
        const outcome = model.apply(world, move);
        story.push(move.event ? describeEvent({ ...move.event, at: 0 }) : `(${move.unseen})`);
        requireNone(outcome.breach);
        world = outcome.world;
      }
    });
  },
};
