import type { JSX, TargetedPointerEvent } from 'preact';
import { useState } from 'preact/hooks';
import type { Row } from '../recording.ts';
import { clock, duration, type Moment, timeAt, titleOf } from './moment.ts';

const MOST_LANES = 60;
const TICKS = 5;
const PHASES: [string, RegExp][] = [
  ['grace', /^terminating\.grace|^cancelling/],
  ['kill', /^terminating|^abandoned/],
  ['drain', /^draining|^waited/],
  ['collect', /^collecting|^finishing/],
  ['run', /running|^outlived/],
];

/** Each event is one column, so that a millisecond of signals is as visible as an hour of waiting. */
export function Timeline({ recording, index, chosen, seek, choose }: Moment): JSX.Element {
  const [wanted, setWanted] = useState(48);
  const { rows, lanes } = recording;
  const span = Math.min(wanted, rows.length);
  const first = Math.max(0, Math.min(index - Math.floor(span / 2), rows.length - span));
  const end = first + span;
  const percent = (columns: number): string => `${(100 * columns) / span}%`;
  const place = (at: number): string => percent(at - first);
  const visible = lanes.filter((lane) => lane.start < end && lane.end >= first);
  const shown = visible.filter(({ life }, order) => order >= visible.length - MOST_LANES || life === chosen);
  const signals = rows
    .slice(first, end)
    .flatMap(({ commands }: Row, offset) =>
      commands.flatMap((command) =>
        command.type === 'signal' ? [{ at: first + offset, id: command.id, name: command.signals[0] }] : [],
      ),
    );
  const scrub = ({ buttons, clientX, currentTarget }: TargetedPointerEvent<HTMLElement>): void => {
    const { left, width } = currentTarget.getBoundingClientRect();
    if (buttons === 1) seek(first + Math.round(((clientX - left) / width) * span));
  };
  const cursor = <i class="cursor" style={{ left: place(index) }} />;

  return (
    <section class="timeline" aria-label="Timeline">
      <h2>
        Timeline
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
      </h2>
      <div class="scroll">
        <div class="lane ticks">
          <span>one column an event</span>
          <div class="track" onPointerDown={scrub}>
            {[...new Set(Array.from({ length: TICKS }, (_, tick) => first + Math.floor((tick * span) / TICKS)))].map(
              (at) => (
                <time key={at} style={{ left: place(at) }}>
                  {clock(timeAt(recording, at))}
                </time>
              ),
            )}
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
                const columns = Math.min(until, end) - Math.max(from, first);
                if (to === null || columns <= 0) return null;
                const took = duration(timeAt(recording, Math.min(until, rows.length - 1)) - timeAt(recording, from));
                const phase = PHASES.find(([, states]) => states.test(to))?.[0] ?? 'none';
                return (
                  <span
                    key={from}
                    class={`segment ${phase}`}
                    title={`${to}, ${took}`}
                    style={{ left: place(Math.max(from, first)), width: percent(columns) }}
                  >
                    {columns / span > 0.12 && took}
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
    </section>
  );
}
