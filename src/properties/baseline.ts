import { fromTransition } from 'xstate';
import { getAdjacencyMap } from 'xstate/graph';
import { step } from '../machines/step.ts';
import { invariants } from './invariants/all.ts';
import type { Scenario } from './model/scenario.ts';
import { keyOf, type Move, modelOf, type World } from './model/world.ts';
import { monitor } from './monitor.ts';

/** Explores a scenario with xstate/graph instead of our own search. It is given the same model, memoisation and keys included. */
export function exploreWithXStateGraph(scenario: Scenario): { states: number; ms: number } {
  const startedAt = performance.now();
  const model = modelOf(scenario, monitor(step, invariants));
  const logic = fromTransition(
    (world: World, { move }: { type: string; move: Move }) => model.apply(world, move).world,
    model.initial,
  );
  const graph = getAdjacencyMap(logic, {
    events: ({ context }) => model.moves(context).map((move, index) => ({ type: String(index), move })),
    serializeEvent: ({ type }) => type,
    serializeState: ({ context }) => keyOf(context),
  });
  return { states: Object.keys(graph).length, ms: performance.now() - startedAt };
}
