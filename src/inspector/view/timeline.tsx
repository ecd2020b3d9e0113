import type { JSX, TargetedPointerEvent } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Row } from '../recording.ts';
import { clock, duration, type Moment, timeAt, titleOf } from './moment.ts';
import { Panel } from './panel.tsx';
import { stateInWords } from './words.ts';

const MOST_LANES = 60;
const TICKS = 5;
const PHASES: [string, RegExp][] = [
  ['grace', /^terminating\.grace|^cancelling/],
  ['kill', /^terminating|^abandoned/],
  ['drain', /^draining|^waited/],
  ['collect', /^collecting|^finishing/],
  ['run', /running|^outlived|^working/],
];

/** A stretch in which no turn runs and no process is being stopped is drawn no longer than this. */
const FOLDED_MS = 50;

type Lane = Moment['recording']['lanes'][number];

/** Each child goes under the turn or worker that started it. */
function byOwner(lanes: readonly Lane[]): Lane[] {
  const starts = new Map(lanes.map(({ life, start }) => [life.id, start]));
  const rank = ({ life, start }: Lane): number => (life.moves.child && starts.get(life.parent ?? '')) || start;
  return lanes.toSorted((a, b) => rank(a) - rank(b) || a.start - b.start);
}

/** The events round the moment, to a scale of time. */
export function Timeline({ recording, index, endsAt, chosen, seek, choose }: Moment): JSX.Element {
  const [wanted, setWanted] = useState(48);
  const list = useRef<HTMLDivElement>(null);
  const { rows, lanes } = recording;
  const span = Math.min(wanted, rows.length);
  const first = Math.max(0, Math.min(index - Math.floor(span / 2), rows.length - span));
  const end = first + span;
  const time = (at: number): number => (at < rows.length ? timeAt(recording, at) : endsAt);
  const visible = lanes.filter((lane) => lane.start < end && lane.end >= first);
  const shown = byOwner(visible.filter(({ life }, order) => order >= visible.length - MOST_LANES || life === chosen));

  const isBusy = (at: number): boolean =>
    visible.some(({ life, moves, start, end }) => {
      const state = start <= at && at < end && moves.findLast((move) => move.index <= at)?.to;
      return state && (life.moves.turn || /^terminating|^working/.test(state));
    });
  const [offsets, folds] = [[0], [] as number[]];
  for (let at = first; at < end; at++) {
    const ms = time(at + 1) - time(at);
    const isFolded = ms > FOLDED_MS && !isBusy(at);
    if (isFolded) folds.push(at);
    offsets.push((offsets.at(-1) as number) + (isFolded ? FOLDED_MS : ms));
  }
  const share = (at: number): number =>
    (offsets[Math.min(Math.max(at, first), end) - first] as number) / (offsets.at(-1) || 1);
  const place = (at: number): string => `${100 * share(at)}%`;
  const stretch = (from: number, until: number): Record<string, string> => ({
    left: place(from),
    width: `${100 * (share(until) - share(from))}%`,
  });
  const eventAt = (fraction: number): number =>
    first +
    Math.max(
      offsets.findLastIndex((_, order) => order < span && share(first + order) <= fraction),
      0,
    );
  const ticks = Array.from({ length: TICKS }, (_, tick) => {
    const at = eventAt(tick / TICKS);
    const part = (tick / TICKS - share(at)) / (share(at + 1) - share(at) || 1);
    return { left: `${(100 * tick) / TICKS}%`, ms: time(at) + part * (time(at + 1) - time(at)) };
  });
  useLayoutEffect(
    () => list.current?.querySelector('[aria-pressed=true]')?.scrollIntoView({ block: 'nearest' }),
    [chosen, index],
  );
  const signals = rows
    .slice(first, end)
    .flatMap(({ commands }: Row, offset) =>
      commands.flatMap((command) =>
        command.type === 'signal' ? [{ at: first + offset, id: command.id, name: command.signals[0] }] : [],
      ),
    );
  const scrub = ({ buttons, clientX, currentTarget }: TargetedPointerEvent<HTMLElement>): void => {
    const { left, width } = currentTarget.getBoundingClientRect();
    if (buttons === 1) seek(eventAt((clientX - left) / width));
  };
  const cursor = <i class="cursor" style={{ left: place(index) }} />;

  return (
    <Panel
      name="Timeline"
      tools={
        <>
          <span class="legend">
            {PHASES.map(([phase]) => (
              <i key={phase} class={phase}>
                {phase}
              </i>
            ))}
          </span>
          <button type="button" aria-label="Show more events" onClick={() => setWanted(Math.min(wanted * 2, 768))}>
            −
          </button>
          <button type="button" aria-label="Show fewer events" onClick={() => setWanted(Math.max(wanted / 2, 12))}>
            +
          </button>
        </>
      }
    >
      <div class="scroll" ref={list}>
        <div class="lane ticks">
          <span>hatched time is folded</span>
          <div class="track" onPointerDown={scrub}>
            {folds.map((at) => (
              <i
                key={at}
                class="fold"
                title={`${duration(time(at + 1) - time(at))} idle`}
                style={stretch(at, at + 1)}
              />
            ))}
            {ticks.map(({ left, ms }) => (
              <time key={left} style={{ left }}>
                {clock(ms)}
              </time>
            ))}
          </div>
        </div>
        {shown.map(({ life, moves }) => (
          <div class="lane" key={life.id}>
            <button
              type="button"
              class={life.moves.child && 'indented'}
              title={titleOf(life)}
              aria-pressed={life === chosen}
              onClick={() => choose(life.id)}
            >
              {titleOf(life)}
            </button>
            <div
              class="track"
              onPointerDown={(event) => {
                choose(life.id);
                scrub(event);
              }}
            >
              {moves.map(({ index: from, to }, order) => {
                const until = moves[order + 1]?.index ?? rows.length;
                if (to === null || until <= first || from >= end) return null;
                const took = duration(time(until) - time(from));
                const phase = PHASES.find(([, states]) => states.test(to))?.[0] ?? 'none';
                return (
                  <span
                    key={from}
                    class={`segment ${phase}`}
                    title={`${stateInWords(to)}, ${took}`}
                    style={stretch(from, until)}
                  >
                    {share(until) - share(from) > 0.15 && took}
                  </span>
                );
              })}
              {signals
                .filter(({ id }) => id === life.id)
                .map(({ at, name }) => (
                  <b key={at} class="mark" title={name} style={{ left: place(at) }}>
                    {name?.[3]}
                  </b>
                ))}
              {cursor}
            </div>
          </div>
        ))}
        {visible.length === 0 && <p class="muted">Nothing runs in this stretch.</p>}
        {visible.length > shown.length && (
          <p class="muted">{visible.length - shown.length} older lanes are not shown.</p>
        )}
      </div>
    </Panel>
  );
}
