import type { Breach } from './invariant.ts';
import { judgeRest, SETTLES, stateOnCycle } from './model/liveness.ts';
import { keyOf, type Model, type Move, type World } from './model/world.ts';

interface SearchResult {
  readonly states: number;
  readonly transitions: number;
  /** False when the bound on states, or a violation, ended the search early. */
  readonly exhaustive: boolean;
  /** A shortest run that breaks an invariant. */
  readonly failure?: { readonly breach: Breach; readonly moves: Move[] };
}

/**
 * Breadth first, so the first violation is a shortest. It yields its count of states after each level,
 * and stops if it is answered with true.
 */
export function* search(makeModel: () => Model, maxStates: number): Generator<number, SearchResult, boolean> {
  const model = makeModel();
  const numbers = new Map([[keyOf(model.initial), 0]]);
  // Each state keeps only how it was reached: its parent, and which of the parent's moves.
  const parents = [-1];
  const choices = [-1];
  const fairEdges: number[] = [];
  const frontier: (World | undefined)[] = [model.initial];
  let transitions = 0;

  function failed(breach: Breach, state: number, lastChoice?: number): SearchResult {
    const path = lastChoice === undefined ? [] : [lastChoice];
    for (let at = state; at > 0; at = parents[at] as number) path.unshift(choices[at] as number);
    let world = model.initial;
    const moves = path.map((choice) => {
      const move = model.moves(world)[choice] as Move;
      world = model.apply(world, move).world;
      return move;
    });
    return { states: numbers.size, transitions, exhaustive: false, failure: { breach, moves } };
  }

  let exhaustive = true;
  for (let state = 0, levelEnd = 1; state < frontier.length; state++) {
    if (state === levelEnd) {
      if (yield numbers.size) return { states: numbers.size, transitions, exhaustive: false };
      levelEnd = frontier.length;
    }
    const world = frontier[state] as World;
    frontier[state] = undefined;
    const moves = model.moves(world);
    const stuck = judgeRest(world, moves);
    if (stuck) return failed(stuck, state);

    for (const [choice, move] of moves.entries()) {
      const { world: next, breach } = model.apply(world, move);
      transitions++;
      if (breach) return failed(breach, state, choice);
      const key = keyOf(next);
      let number = numbers.get(key);
      if (number === undefined && numbers.size >= maxStates) exhaustive = false;
      else if (number === undefined) {
        number = numbers.size;
        numbers.set(key, number);
        parents.push(state);
        choices.push(choice);
        frontier.push(next);
      }
      if (move.fair && number !== undefined) fairEdges.push(state, number);
    }
  }

  const looping = stateOnCycle(numbers.size, fairEdges);
  if (looping === undefined) return { states: numbers.size, transitions, exhaustive };
  return failed(
    { invariant: SETTLES, message: 'from here, timers and effects can go round in a circle for ever' },
    looping,
  );
}
