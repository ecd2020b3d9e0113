import type { JSX } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import type { Payload } from '../payload.ts';
import type { Pulse } from '../pulse.ts';
import type { Recording } from '../recording.ts';
import { useAddress } from './address.ts';
import { Charts } from './charts.tsx';
import { Events } from './events.tsx';
import { useMatches } from './filter.ts';
import { clock, type Moment, timeAt } from './moment.ts';
import { Scopes } from './scopes.tsx';
import { Story } from './story.tsx';
import { Timeline } from './timeline.tsx';
import { Turns } from './turns.tsx';

interface Props {
  readonly recording: Recording;
  readonly heading: JSX.Element;
  readonly charts: Payload['charts'];
  /** Only while its host lives. */
  readonly pulse: Pulse | undefined;
}

/** Until the user seeks: a breach; or the end, of a run that was followed or never closed; or the last signal or process. */
function opening(recording: Recording, wasLive: boolean): { index: number; id: string | undefined } {
  const { breach, signal, spawn } = recording.landmarks;
  const index = recording.rows.length - 1;
  const { turn, agent } = recording.stateAt(index);
  const thinker = turn.length === 0 ? agent.findLast(({ value }) => value !== 'idle') : undefined;
  const latest = recording.lanes.findLast(({ life }) => life.moves.turn)?.life;
  const end = { index, id: thinker?.context.id ?? (latest?.children.at(-1) ?? latest)?.id ?? spawn?.id };
  return breach ?? (wasLive || !recording.isClosed ? end : (signal ?? spawn ?? end));
}

export function Viewer({ recording, heading, charts, pulse }: Props): JSX.Element {
  const [sought, setSought] = useAddress('event');
  const [picked, choose] = useAddress('chosen');
  const [filter = '', setFilter] = useAddress('filter');
  const wasLive = useRef(false);
  wasLive.current ||= pulse !== undefined;
  const last = recording.rows.length - 1;
  const start = useMemo(() => opening(recording, wasLive.current), [recording, last]);
  const index = Math.min(Number(sought) >= 1 ? Math.floor(Number(sought)) - 1 : start.index, last);
  const state = useMemo(() => recording.stateAt(index), [recording, index]);
  const matches = useMatches(recording.rows, filter);
  const seek = (to: number): void => setSought(String(to >= last ? Infinity : Math.max(to, 0) + 1));
  const endsAt = Math.max(pulse?.now ?? 0, timeAt(recording, last));
  const moment: Moment = {
    recording,
    index,
    state,
    isLive: pulse !== undefined,
    endsAt,
    now: index === last ? endsAt : timeAt(recording, index),
    activity: (index === last && pulse?.activity) || {},
    chosen: recording.lives.get(picked ?? start.id ?? ''),
    seek,
    choose,
  };

  /** Among the events that the filter keeps. */
  function step(by: number): void {
    const from = matches.findLastIndex((at) => (by > 0 ? at <= index : at < index)) + Number(by < 0);
    seek(matches[Math.min(Math.max(from + by, 0), matches.length - 1)] ?? index);
  }

  document.onkeydown = (event) => {
    const stride = event.shiftKey ? 20 : 1;
    const act = {
      ArrowLeft: () => step(-stride),
      ArrowRight: () => step(stride),
      Home: () => seek(0),
      End: () => seek(last),
    }[event.key];
    if (!act || event.altKey || event.metaKey || (event.target as HTMLInputElement).type === 'search') return;
    event.preventDefault();
    act();
  };

  const breach = recording.rows[recording.landmarks.breach?.index ?? -1]?.breach;
  return (
    <>
      <header>
        {heading}
        <button type="button" aria-label="Step back" onClick={() => step(-1)}>
          ←
        </button>
        <button type="button" aria-label="Step forward" onClick={() => step(1)}>
          →
        </button>
        <input
          type="range"
          aria-label="Moment"
          min={0}
          max={last}
          value={index}
          onInput={(event) => seek(event.currentTarget.valueAsNumber)}
        />
        <output>
          event {index + 1} of {last + 1}, at {clock(moment.now)}
        </output>
      </header>
      {breach && (
        <p role="alert">
          Event {(recording.landmarks.breach?.index ?? 0) + 1} breaks “{breach.invariant}”: {breach.message}
          {recording.header.fault && ` (with the fault ${recording.header.fault})`}
        </p>
      )}
      <main>
        <Turns {...moment} />
        <Scopes {...moment} />
        <Story {...moment} />
        <Charts charts={charts} moment={moment} />
        <Timeline {...moment} />
        <Events {...moment} filter={filter} setFilter={setFilter} matches={matches} />
      </main>
    </>
  );
}
