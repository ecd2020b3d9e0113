import { machines } from '../../machines/step.ts';
import { causeLattice, graphOf } from './graph.ts';
import { toMermaid } from './mermaid.ts';
import { toSvg } from './svg.ts';

/** Called by the build. */
export async function drawCharts(): Promise<Record<string, { svg: string; mermaid: string }>> {
  const graphs = [...Object.values(machines).map(graphOf), causeLattice()];
  const drawn = graphs.map(async (graph) => [graph.root.name, { svg: await toSvg(graph), mermaid: toMermaid(graph) }]);
  return Object.fromEntries(await Promise.all(drawn));
}
