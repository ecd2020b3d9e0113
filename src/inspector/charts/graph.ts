import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';
import { CAUSES } from '../../machines/scope/cause.ts';

export interface State {
  /** The dotted path. */
  readonly id: string;
  readonly name: string;
  /** `start` marks the initial state, and `any` stands for the parent in a transition to its own inside. */
  readonly kind: 'state' | 'final' | 'start' | 'any';
  /** Events that it handles without leaving. */
  readonly handles: string[];
  readonly children: State[];
}

/** All the transitions from one state to another. */
export interface Edge {
  readonly id: string;
  readonly from: string;
  readonly to: string;
  readonly labels: string[];
}

export interface Graph {
  readonly root: State;
  readonly edges: Edge[];
}

const pathOf = (node: AnyStateNode): string => node.path.join('.');

export const edgeOf = ({ source, target }: AnyTransitionDefinition): string =>
  `${pathOf(source)}/${pathOf(target?.[0] as AnyStateNode)}`;

const transitionsOf = (node: AnyStateNode): AnyTransitionDefinition[] => [
  ...[...node.transitions.values()].flat(),
  ...(node.always ?? []),
];

function describeGuard(guard: unknown): string {
  if (typeof guard === 'string') return guard;
  const { type, params, guards, name } = guard as { type?: string; params?: string; guards?: unknown[]; name: string };
  if (!guards) return params ? `${type} ${params}` : `${type}`;
  return name === 'not' ? `not ${describeGuard(guards[0])}` : guards.map(describeGuard).join(` ${name} `);
}

export const labelOf = ({ eventType, guard }: AnyTransitionDefinition): string =>
  [eventType, guard && `[${describeGuard(guard)}]`].filter(Boolean).join(' ') || 'always';

const leaf = (id: string, name: string, kind: State['kind']): State => ({ id, name, kind, handles: [], children: [] });

export function graphOf(machine: AnyStateMachine): Graph {
  const edges = new Map<string, Edge>();
  function visit(node: AnyStateNode): State {
    const id = pathOf(node);
    const state = leaf(id, node.key, node.type === 'final' ? 'final' : 'state');
    const [start, any] = [leaf(`${id}._start`, '', 'start'), leaf(`${id}._any`, 'any state', 'any')];
    if (node.type === 'compound') {
      state.children.push(start, ...Object.values(node.states).map(visit));
      edges.set(start.id, {
        id: start.id,
        from: start.id,
        to: pathOf(node.initial.target[0] as AnyStateNode),
        labels: [],
      });
    }
    for (const transition of transitionsOf(node)) {
      const target = transition.target?.[0];
      if (!target) {
        state.handles.push(labelOf(transition));
        continue;
      }
      const inward = id === '' || pathOf(target).startsWith(`${id}.`);
      if (inward && !state.children.includes(any)) state.children.push(any);
      const key = edgeOf(transition);
      const edge = edges.get(key) ?? { id: key, from: inward ? any.id : id, to: pathOf(target), labels: [] };
      edges.set(key, edge);
      edge.labels.push(labelOf(transition));
    }
    return state;
  }
  return { root: visit(machine.root), edges: [...edges.values()] };
}

const bare = (state: State): State => ({
  ...state,
  handles: [],
  children: state.children.filter(({ kind }) => kind !== 'start').map(bare),
});

/** Only the states and the arrows, which are small enough to read whole in a panel. */
export const outlineOf = ({ root, edges }: Graph): Graph => ({
  root: bare(root),
  edges: edges.filter(({ labels }) => labels.length > 0).map((edge) => ({ ...edge, labels: [] })),
});

export function causeLattice(): Graph {
  const names = ['none', ...CAUSES];
  return {
    root: { ...leaf('', 'causes', 'state'), children: names.map((name) => leaf(name, name, 'state')) },
    edges: CAUSES.map((to, index) => ({ id: to, from: names[index] as string, to, labels: ['rises to'] })),
  };
}
