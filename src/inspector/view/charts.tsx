import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { MachineName } from '../../machines/commands.ts';
import { find } from '../../machines/state.ts';
import type { Payload } from '../payload.ts';
import type { Life, Position } from '../recording.ts';
import { ancestry, type Moment, titleOf } from './moment.ts';
import { Panel } from './panel.tsx';

const READABLE = 0.75;
const OWN_CHART: Readonly<Record<string, string>> = {
  s: 'session',
  x: 'scope',
  t: 'turn',
  w: 'worker',
  c: 'child',
  a: 'agent',
};

/** The actor of this chart that is nearest to what is chosen, and where it stands. */
function locate(name: string, { recording, chosen, index, state }: Moment): (Position & { life: Life }) | undefined {
  const machine = (name === 'causes' ? 'scope' : name) as MachineName;
  const life = [...ancestry(recording, chosen), ...(chosen?.children.toReversed() ?? [])].find(
    ({ moves }) => (moves[machine]?.[0]?.index ?? Infinity) <= index,
  );
  if (!life) return undefined;
  if (name !== 'causes') return { life, ...recording.positionAt(machine, life, index) };
  const scope = find(state.scope, life.id);
  return scope && { life, state: scope.context.cause ?? 'none', edges: [], labels: [] };
}

export function Charts({ charts, moment }: { charts: Payload['charts']; moment?: Moment }): JSX.Element {
  const chosen = moment?.chosen?.id;
  const [tab, setTab] = useState<string>();
  const [detail, setDetail] = useState<'outline' | 'svg'>('outline');
  const name = tab ?? (OWN_CHART[chosen?.[0] ?? 't'] as string);
  /** The user has panned or zoomed this chart, so it stays as they left it. */
  const isHeld = useRef(false);
  const position = moment && locate(name, moment);
  const frame = useRef<HTMLDivElement>(null);
  const [view, setView] = useState({ x: 0, y: 0, scale: 1 });

  /** Shows as much of the chart as `leastScale` allows, round `focus` or else from its top. */
  function aim(focus: SVGGraphicsElement | null, leastScale: number): void {
    const element = frame.current as HTMLElement;
    const { clientWidth, clientHeight } = element;
    const { width, height } = (element.querySelector('svg') as SVGSVGElement).viewBox.baseVal;
    const scale = Math.min(Math.max(Math.min(clientWidth / width, clientHeight / height), leastScale), 1.2);
    const box = focus?.getBBox() ?? new DOMRect();
    const offset = (room: number, size: number, centre: number): number =>
      size * scale <= room
        ? (room - size * scale) / 2
        : Math.min(0, Math.max(room - size * scale, room / 2 - centre * scale));
    setView({
      scale,
      x: offset(clientWidth, width, box.x + box.width / 2),
      y: offset(clientHeight, height, box.y + box.height / 2),
    });
  }

  function zoom(factor: number, x: number, y: number): void {
    isHeld.current = true;
    const scale = Math.min(Math.max(view.scale * factor, 0.2), 4);
    setView({ scale, x: x - ((x - view.x) * scale) / view.scale, y: y - ((y - view.y) * scale) / view.scale });
  }
  const zoomCentre = (factor: number): void =>
    zoom(factor, (frame.current?.clientWidth ?? 0) / 2, (frame.current?.clientHeight ?? 0) / 2);

  useLayoutEffect(() => {
    isHeld.current = false;
  }, [name, detail]);

  useLayoutEffect(() => {
    let focus: SVGGraphicsElement | null = null;
    for (const element of frame.current?.querySelectorAll<SVGGraphicsElement>('g') ?? []) {
      const { state, edge = '' } = element.dataset;
      element.classList.toggle('active', Boolean(state && `${position?.state}.`.startsWith(`${state}.`)));
      element.classList.toggle('taken', position?.edges.includes(edge) ?? false);
      if (state && state === position?.state) focus = element;
    }
    const refit = (): void => void (isHeld.current || aim(focus, detail === 'svg' ? READABLE : 0));
    const resizes = new ResizeObserver(refit);
    resizes.observe(frame.current as HTMLElement);
    refit();
    return () => resizes.disconnect();
  }, [name, detail, position?.state, position?.edges.join()]);

  const absent = `No ${name === 'causes' ? 'scope' : name} here for what is chosen`;
  return (
    <Panel
      name="Charts"
      tools={
        <>
          <button
            type="button"
            aria-pressed={detail === 'svg'}
            onClick={() => setDetail(detail === 'svg' ? 'outline' : 'svg')}
          >
            Events and guards
          </button>
          <button type="button" aria-label="Zoom out" onClick={() => zoomCentre(0.8)}>
            −
          </button>
          <button type="button" aria-label="Zoom in" onClick={() => zoomCentre(1.25)}>
            +
          </button>
          <button type="button" onClick={() => aim(null, 0)}>
            Fit
          </button>
        </>
      }
    >
      <nav>
        {Object.keys(charts).map((each) => (
          <button type="button" key={each} aria-pressed={each === name} onClick={() => setTab(each)}>
            {each}
          </button>
        ))}
      </nav>
      <div
        class="frame"
        ref={frame}
        onPointerDown={(event) => {
          isHeld.current = true;
          event.currentTarget.setPointerCapture(event.pointerId);
        }}
        onPointerMove={({ buttons, movementX, movementY }) =>
          buttons === 1 && setView((old) => ({ ...old, x: old.x + movementX, y: old.y + movementY }))
        }
        onWheel={(event) => {
          event.preventDefault();
          const { left, top } = event.currentTarget.getBoundingClientRect();
          zoom(Math.exp(-event.deltaY / 500), event.clientX - left, event.clientY - top);
        }}
      >
        <div
          style={{ transform: `translate(${view.x}px, ${view.y}px) scale(${view.scale})` }}
          // The build draws these, with no text from a journal.
          dangerouslySetInnerHTML={{ __html: charts[name]?.[detail] as string }}
        />
      </div>
      {moment && (
        <footer>
          {position
            ? `${titleOf(position.life)}: ${position.state}${position.labels.map((label) => `, by ${label}`).join('')}`
            : absent}
        </footer>
      )}
    </Panel>
  );
}
