import { type JSX, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Payload } from '../payload.ts';
import { Charts } from './charts.tsx';
import { type Loaded, load, type Status } from './load.ts';
import { Viewer } from './viewer.tsx';

const payload: Payload = JSON.parse(document.getElementById('payload')?.textContent as string);
const STATUS: Record<Status, string> = {
  loading: 'Loading',
  following: 'Following',
  closed: 'The host closed',
  died: 'The host died',
  unfinished: 'The journal stops here',
  disconnected: 'Disconnected',
};

function App(): JSX.Element {
  const [{ recordings, status, problem, pulse }, setLoaded] = useState<Loaded>({ recordings: [], status: 'loading' });
  const [shown, setShown] = useState(-1);
  useEffect(() => void (payload.source && load(payload.source, setLoaded)), []);
  const recording = recordings.at(shown);
  const heading = (
    <>
      <h1>turnscope</h1>
      <span>{payload.title}</span>
      {recordings.length > 1 && (
        <select aria-label="Shell" value={shown} onChange={(event) => setShown(Number(event.currentTarget.value))}>
          <option value={-1}>The latest shell</option>
          {recordings.slice(0, -1).map(({ header }, index) => (
            <option key={header} value={index}>
              Shell {index + 1}
            </option>
          ))}
        </select>
      )}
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
        <Viewer
          key={recording.header}
          recording={recording}
          heading={heading}
          charts={payload.charts}
          pulse={status === 'following' && shown < 0 ? pulse : undefined}
        />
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
