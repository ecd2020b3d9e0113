import Elk, { type ElkExtendedEdge, type ElkNode } from 'elkjs';
import type { Edge, Graph, State } from './graph.ts';

/** Text is monospaced, so its size is known without a browser. */
const SMALL = { width: 6.7, height: 14 };
/** A state's name is this many times as wide, for each character, as its font's size. */
const NAME = { width: 0.61, height: 30 };
const PADDING = 12;

/** The variables are the page's; a file by itself uses the fallbacks. */
const STYLE = `.chart text{font:11px ui-monospace,Menlo,Consolas,monospace;fill:var(--muted,#57606a)}
.chart .name{font-weight:600;fill:var(--text,#1f2328)}
.chart rect{fill:var(--state,#f6f8fa);stroke:var(--edge,#8c959f)}
.chart .compound>rect{fill:var(--panel,#fff)}
.chart .paper{fill:var(--panel,#fff);stroke:none}
.chart .final>rect{stroke-width:3}
.chart .any>rect{stroke-dasharray:4 3}
.chart polyline{fill:none;stroke:var(--edge,#8c959f);stroke-width:1.2;marker-end:url(#arrow)}
.chart circle,.chart marker path{fill:var(--edge,#8c959f)}`;

const SPACING = {
  'elk.layered.spacing.nodeNodeBetweenLayers': '14',
  'elk.layered.spacing.edgeNodeBetweenLayers': '12',
  'elk.spacing.nodeNode': '22',
  'elk.spacing.edgeLabel': '4',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
};

const widest = (lines: readonly string[]): number => Math.max(0, ...lines.map(({ length }) => length)) * SMALL.width;
const notesOf = (state: State): string[] => state.handles.map((label) => `↻ ${label}`);
/** A guard is indented under its event, which keeps a chart narrow. */
const linesOf = (edge: Edge): string[] =>
  edge.labels.flatMap((label) => label.replace(/ (?=\[)|(?<= and) /g, '\n\u00a0\u00a0').split('\n'));

function nodeOf(state: State, fontSize: number): ElkNode {
  const id = state.id || '.';
  if (state.kind === 'start') return { id, width: 10, height: 10 };
  const width = Math.max(state.name.length * NAME.width * fontSize, widest(notesOf(state))) + 2 * PADDING;
  const height = NAME.height + (state.handles.length > 0 ? state.handles.length * SMALL.height + 4 : 0);
  if (state.children.length === 0) return { id, width, height };
  // An empty node as wide as the heading keeps the box wide enough for it.
  const strut = { id: `${id}._strut`, width: state.handles.length > 0 ? width - 2 * PADDING : 1, height: 1 };
  const padding = `[top=${height + 4},left=${PADDING},bottom=${PADDING},right=${PADDING}]`;
  return {
    id,
    children: [...state.children.map((child) => nodeOf(child, fontSize)), strut],
    layoutOptions: { ...SPACING, 'elk.padding': padding },
  };
}

function edgeFor(edge: Edge): ElkExtendedEdge {
  const lines = linesOf(edge);
  const labels = lines.length > 0 ? [{ text: 'label', width: widest(lines), height: lines.length * SMALL.height }] : [];
  return { id: `edge ${edge.id}`, sources: [edge.from], targets: [edge.to], labels };
}

const { round } = Math;
const texts = (lines: readonly string[], x: number, y: number): string =>
  lines
    .map((line, index) => `<text x="${round(x)}" y="${round(y + 11 + index * SMALL.height)}">${line}</text>`)
    .join('');

function drawState(state: State, { x = 0, y = 0, width = 0, height = 0, children = [] }: ElkNode): string[] {
  if (state.kind === 'start') return [`<circle cx="${round(x + 5)}" cy="${round(y + 5)}" r="5"/>`];
  const box =
    state.id && `<rect x="${round(x)}" y="${round(y)}" width="${round(width)}" height="${round(height)}" rx="7"/>`;
  const name = `<text class="name" x="${round(x + PADDING)}" y="${round(y + 20)}">${state.name}</text>`;
  return [
    `<g class="${children.length > 0 ? 'compound' : state.kind}" data-state="${state.id}">${box}${name}${texts(notesOf(state), x + PADDING, y + NAME.height - 3)}</g>`,
    ...state.children.flatMap((child, index) => drawState(child, children[index] as ElkNode)),
  ];
}

function drawEdge(edge: Edge, { sections = [], labels = [] }: ElkExtendedEdge): string {
  const points = sections
    .flatMap(({ startPoint, bendPoints = [], endPoint }) => [startPoint, ...bendPoints, endPoint])
    .map(({ x, y }) => `${round(x)},${round(y)}`);
  const label = labels.map(({ x = 0, y = 0 }) => texts(linesOf(edge), x, y)).join('');
  return `<g data-edge="${edge.id}"><polyline points="${points.join(' ')}"/>${label}</g>`;
}

/** Every name here is an identifier from a machine's definition, never a user's text. */
export async function toSvg({ root, edges }: Graph, fontSize = 14): Promise<string> {
  const top = nodeOf(root, fontSize);
  const laid = await new (Elk as unknown as typeof Elk.default)().layout({
    ...top,
    edges: edges.map(edgeFor),
    layoutOptions: {
      ...top.layoutOptions,
      'elk.algorithm': 'layered',
      'elk.direction': 'DOWN',
      'elk.hierarchyHandling': 'INCLUDE_CHILDREN',
      'elk.layered.cycleBreaking.strategy': 'DEPTH_FIRST',
      'elk.json.shapeCoords': 'ROOT',
      'elk.json.edgeCoords': 'ROOT',
    },
  });
  const [width, height] = [round(laid.width ?? 0), round(laid.height ?? 0)];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" class="chart" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" role="img" aria-label="The ${root.name} chart">`,
    `<style>${STYLE}.chart .name{font-size:${fontSize}px}</style>`,
    '<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0 8 4 0 8z"/></marker>',
    `<rect class="paper" width="${width}" height="${height}"/>`,
    ...drawState(root, laid),
    ...edges.map((edge, index) => drawEdge(edge, laid.edges?.[index] as ElkExtendedEdge)),
    '</svg>\n',
  ].join('\n');
}
