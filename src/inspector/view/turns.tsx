import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { duration, type Moment, timeAt } from './moment.ts';
import { Panel } from './panel.tsx';
import { resultOf } from './words.ts';

const MOST_SHOWN = 300;

interface Item extends ReturnType<typeof resultOf> {
  readonly lane: Moment['recording']['lanes'][number];
  readonly ms: number;
}

const ORDERS: Readonly<Record<string, (a: Item, b: Item) => number>> = {
  Latest: (a, b) => b.lane.start - a.lane.start,
  Command: (a, b) => a.lane.life.label.localeCompare(b.lane.life.label),
  Result: (a, b) => Number(b.failed) - Number(a.failed) || a.text.localeCompare(b.text),
  Duration: (a, b) => b.ms - a.ms,
};

/** Every turn and worker, with how it ended and how long it took. */
export function Turns({ recording, endsAt, isLive, chosen, choose, seek }: Moment): JSX.Element {
  const [filter, setFilter] = useState('');
  const [order, setOrder] = useState('Latest');
  const all = recording.lanes
    .filter(({ life }) => life.moves.turn || life.moves.worker)
    .map((lane): Item => {
      const { life, start, end } = lane;
      const result = life.ending || isLive ? resultOf(life) : { text: 'never ended', failed: true };
      return { lane, ...result, ms: (end === Infinity ? endsAt : timeAt(recording, end)) - timeAt(recording, start) };
    });
  const wanted = filter.toLowerCase();
  const items = all
    .filter(({ lane, text }) => `${lane.life.label} ${text}`.toLowerCase().includes(wanted))
    .sort(ORDERS[order]);
  const failures = all.filter(({ failed }) => failed).length;
  const tools = (
    <>
      <input
        type="search"
        aria-label="Find a turn"
        placeholder="Command or result"
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <span class={failures > 0 ? 'signal' : 'muted'}>
        {failures} of {all.length} not ok
      </span>
    </>
  );

  return (
    <Panel name="Turns" tools={tools}>
      <div class="turn columns">
        {Object.keys(ORDERS).map((name) => (
          <button type="button" key={name} aria-pressed={name === order} onClick={() => setOrder(name)}>
            {name}
          </button>
        ))}
      </div>
      <div class="scroll">
        {items.slice(0, MOST_SHOWN).map(({ lane: { life, end }, text, failed, ms }) => (
          <button
            type="button"
            key={life.id}
            class="turn line"
            title={life.label}
            aria-pressed={life === chosen || life.id === chosen?.parent}
            onClick={() => {
              choose(life.id);
              seek(end - 1);
            }}
          >
            <span class="muted">{life.id}</span>
            <span>{life.label}</span>
            <span class={failed ? 'signal' : 'muted'}>{text}</span>
            <time>{duration(ms)}</time>
          </button>
        ))}
        {items.length > MOST_SHOWN && (
          <p class="muted">{items.length - MOST_SHOWN} more. Sort or filter to see them.</p>
        )}
      </div>
    </Panel>
  );
}
