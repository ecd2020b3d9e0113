import type { Graph, State } from './graph.ts';

/** A prefix keeps a state's name clear of Mermaid's keywords. */
const idOf = (path: string): string => `s_${path.replaceAll('.', '_')}`;

export function toMermaid({ root, edges }: Graph): string {
  const starts = (state: State): string[] =>
    edges.filter(({ from }) => from === `${state.id}._start`).map(({ to }) => `[*] --> ${idOf(to)}`);
  const inside = (state: State): string[] =>
    [...state.children.flatMap(declare), ...starts(state)].map((line) => `  ${line}`);
  function declare(state: State): string[] {
    if (state.kind === 'start') return [];
    const head = `state "${state.name}" as ${idOf(state.id)}`;
    if (state.children.length > 0) return [`${head} {`, ...inside(state), '}'];
    return state.kind === 'final' ? [head, `${idOf(state.id)} --> [*]`] : [head];
  }
  const transitions = edges
    .filter(({ labels }) => labels.length > 0)
    .map(({ from, to, labels }) => `  ${idOf(from)} --> ${idOf(to)}: ${labels.join(', ')}`);
  return ['stateDiagram-v2', ...inside(root), ...transitions, ''].join('\n');
}
