import { find } from '../../machines/state.ts';
import type { Breach } from '../invariant.ts';
import { judgeAgents } from './agent.ts';
import { isAlive } from './kernel.ts';
import type { Move, World } from './world.ts';

export const SETTLES = 'every cancelled turn settles';
const NO_DEADLOCK = 'no deadlock';

/** A cancelled turn, worker, exchange or shell that is not over yet. */
function owedStop({ watched: { engine } }: World): string | undefined {
  return engine.scope.findLast(({ context }) => context.cause !== null)?.context.id;
}

/** Only a live leader, a callback or an earlier turn is a reason for a turn to wait. */
function waitsForNothing({ watched: { engine }, tasks }: World): string | undefined {
  return engine.turn.find(({ value, context: { id, shell } }) => {
    if (value === 'queued') return (find(engine.session, shell)?.context.queue[0] ?? id) === id;
    const task = tasks.find((candidate) => candidate.id === id);
    return !task || !(task.hook || isAlive(task.tree.leader));
  })?.context.id;
}

/** Judges a state from which nothing is bound to happen. Processes may run for ever, and hosts may idle. */
export function judgeRest(world: World, moves: readonly Move[]): Breach | undefined {
  if (moves.some(({ fair }) => fair)) return undefined;
  const owed = owedStop(world);
  if (owed) return { invariant: SETTLES, message: `${owed} is cancelled, but no timer or effect is left to end it` };
  const stuck = waitsForNothing(world);
  return stuck
    ? { invariant: NO_DEADLOCK, message: `${stuck} waits, though its leader is gone and nothing is due` }
    : judgeAgents(world.watched.engine);
}

/**
 * Finds a state on a cycle of fair moves, if there is one. `edges` lists from and to, in pairs.
 * With no such cycle, every fair run reaches a state that `judgeRest` has seen.
 */
export function stateOnCycle(stateCount: number, edges: readonly number[]): number | undefined {
  const firstEdge = new Int32Array(stateCount).fill(-1);
  const nextEdge = new Int32Array(edges.length / 2);
  for (let edge = 0; edge < nextEdge.length; edge++) {
    const from = edges[2 * edge] as number;
    nextEdge[edge] = firstEdge[from] as number;
    firstEdge[from] = edge;
  }
  const [OPEN, DONE] = [1, 2];
  const marks = new Uint8Array(stateCount);
  for (let root = 0; root < stateCount; root++) {
    const path = marks[root] ? [] : [root];
    for (let state = path.at(-1); state !== undefined; state = path.at(-1)) {
      const edge = firstEdge[state] as number;
      marks[state] = edge < 0 ? DONE : OPEN;
      if (edge < 0) {
        path.pop();
        continue;
      }
      firstEdge[state] = nextEdge[edge] as number;
      const to = edges[2 * edge + 1] as number;
      if (marks[to] === OPEN) return to;
      if (!marks[to]) path.push(to);
    }
  }
  return undefined;
}
