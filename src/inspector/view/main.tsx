import { type JSX, render } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Payload } from '../payload.ts';
import type { Recording } from '../recording.ts';
import { Charts } from './charts.tsx';
import { Events } from './events.tsx';
import { type Loaded, load } from './load.ts';
import { clock, type Moment, timeAt } from './moment.ts';
import { Scopes } from './scopes.tsx';
import { Story } from './story.tsx';
import { Timeline } from './timeline.tsx';

const payload: Payload = JSON.parse(document.getElementById('payload')?.textContent as string);
const STATUS = { loading: 'Loading', following: 'Following', ended: 'Disconnected', loaded: 'Saved' };

/** Until the user seeks: a breach, or else the present while anything is open, or else the last signal or process. */
function opening(recording: Recording): { index: number; id: string | undefined } {
  const { breach, signal, spawn } = recording.landmarks;
  const index = recording.rows.length - 1;
  const { session, child } = recording.stateAt(index);
  if (breach) return breach;
  if (session.length > 0) return { index, id: child.at(-1)?.context.id ?? spawn?.id };
  return signal ?? spawn ?? { index, id: undefined };
}

function Viewer({ recording, heading }: { recording: Recording; heading: JSX.Element }): JSX.Element {
  const [sought, setSought] = useState<number>();
  const [picked, choose] = useState<string>();
  const last = recording.rows.length - 1;
  const start = useMemo(() => opening(recording), [recording, last]);
  const index = Math.min(sought ?? start.index, last);
  const state = useMemo(() => recording.stateAt(index), [recording, index]);
  const seek = (to: number): void => setSought(Math.max(to, 0) >= last ? Infinity : Math.max(to, 0));
  const moment: Moment = {
    recording,
    index,
    state,
    chosen: recording.lives.get(picked ?? start.id ?? ''),
    seek,
    choose,
  };

  document.onkeydown = (event) => {
    const stride = event.shiftKey ? 20 : 1;
    const to = { ArrowLeft: index - stride, ArrowRight: index + stride, Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey || event.metaKey || (event.target as HTMLInputElement).type === 'search')
      return;
    event.preventDefault();
    seek(to);
  };

  const breach = recording.rows[recording.landmarks.breach?.index ?? -1]?.breach;
  return (
    <>
      <header>
        {heading}
        <button type="button" aria-label="Step back" onClick={() => seek(index - 1)}>
          ←
        </button>
        <button type="button" aria-label="Step forward" onClick={() => seek(index + 1)}>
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
          event {index + 1} of {last + 1}, at {clock(timeAt(recording, index))}
        </output>
      </header>
      {breach && (
        <p role="alert">
          Event {(recording.landmarks.breach?.index ?? 0) + 1} breaks “{breach.invariant}”: {breach.message}
          {recording.header.fault && ` (with the fault ${recording.header.fault})`}
        </p>
      )}
      <main>
        <Scopes {...moment} />
        <Story {...moment} />
        <Charts charts={payload.charts} moment={moment} />
        <Timeline {...moment} />
        <Events {...moment} />
      </main>
    </>
  );
}

function App(): JSX.Element {
  const [{ recording, status, problem }, setLoaded] = useState<Loaded>({ recording: undefined, status: 'loading' });
  useEffect(() => void (payload.source && load(payload.source, setLoaded)), []);
  const heading = (
    <>
      <h1>turnscope</h1>
      <span>{payload.title}</span>
      {payload.source && (
        <span role="status" class={status}>
          {STATUS[status]}
        </span>
      )}
    </>
  );
  const hint = payload.source
    ? 'No events yet.'
    : 'These are the machines. To see a run, give turnscope inspect a journal, or add --inspect to a command.';
  return (
    <>
      {recording?.rows.length ? (
        <Viewer key={recording.header} recording={recording} heading={heading} />
      ) : (
        <>
          <header>
            {heading}
            <span class="muted">{hint}</span>
          </header>
          <main class="bare">
            <Charts charts={payload.charts} />
          </main>
        </>
      )}
      {problem && <p role="alert">{problem}</p>}
    </>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
