import { machines } from '../../machines/step.ts';
import { causeLattice, graphOf, outlineOf } from './graph.ts';
import { toMermaid } from './mermaid.ts';
import { toSvg } from './svg.ts';

/** An outline is shrunk to fit its panel. */
const OUTLINE_FONT_SIZE = 20;

/** Called by the build. */
export async function drawCharts(): Promise<Record<string, { svg: string; outline: string; mermaid: string }>> {
  const graphs = [...Object.values(machines).map(graphOf), causeLattice()];
  const drawn = graphs.map(async (graph) => [
    graph.root.name,
    { svg: await toSvg(graph), outline: await toSvg(outlineOf(graph), OUTLINE_FONT_SIZE), mermaid: toMermaid(graph) },
  ]);
  return Object.fromEntries(await Promise.all(drawn));
}
