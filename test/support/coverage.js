import { readFileSync } from 'node:fs';
import { createActor } from 'xstate';
import { initialState } from '../../src/machines/state.ts';
import { createStep, machines, productionParts } from '../../src/machines/step.ts';
import { snapshotOf, transitionOf } from '../../src/machines/transition.ts';

const nodesOf = (node) => [node, ...Object.values(node.states).flatMap(nodesOf)];

function nameOf({ source, eventType, guard, target }) {
  const guardName = (each) => each.guards?.map(guardName).join('+') ?? each.type ?? each;
  const condition = guard ? ` [${guardName(guard)}]` : '';
  return `${source.id}: ${eventType || 'always'}${condition}${target ? ` → ${target[0].id}` : ''}`;
}

/** Folds journals through `step`, and keeps track of the transitions that XState never took. */
export function transitionCoverage(...names) {
  const nodes = names.flatMap((name) => nodesOf(machines[name].root));
  const untaken = new Set(nodes.flatMap((node) => [...[...node.transitions.values()].flat(), ...(node.always ?? [])]));
  const inspect = ({ _transitions = [] }) => {
    for (const taken of _transitions) untaken.delete(taken);
  };
  const interpret = (machine) => {
    const real = transitionOf(machine);
    const self = createActor(machine, { inspect });
    const scope = { self, system: self.system, actionExecutor() {}, defer() {} };
    return (actor, event, outputs) => {
      machine.transition(snapshotOf(machine, actor), event, scope);
      return real(actor, event, outputs);
    };
  };
  const step = createStep({ ...productionParts, interpret });
  return {
    untaken: () => [...untaken].map(nameOf).sort(),
    fold(path) {
      const [header, ...events] = readFileSync(path, 'utf8').trim().split('\n').map(JSON.parse);
      return events.reduce((state, event) => step(state, event)[0], initialState(header.graceMs));
    },
  };
}
