import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { shortList } from '../../properties/narrator.ts';
import type { Row } from '../recording.ts';
import { ancestry, clock, type Moment, titleOf } from './moment.ts';
import { Panel } from './panel.tsx';
import { inWords, stateInWords } from './words.ts';

const MOST_SHOWN = 100;
const ROUTINE = /^(?:child\.(?:surveyed|drained)|task\.(?:compiled|evaluated|childRequested)|turn\.collected)$/;

/** What happened to the chosen one, to its owner and to its processes. Later events are dimmed. */
export function Story({ recording, index, state, chosen, isLive, seek }: Moment): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const cast = chosen
    ? [...ancestry(recording, chosen).slice(0, chosen.moves.child ? 2 : 1), ...chosen.children.slice(-20)]
    : [];
  // A process that outlives its turn passes to a worker, whose cancel is then what ends it.
  const heir = recording.lives.get(`w${(chosen?.moves.child ? chosen.parent : chosen?.id)?.slice(1)}`);
  const ids = new Set([...cast, heir].map((life) => life?.id));
  const mentions = new Set([...cast, heir].flatMap((life) => life?.mentions.slice(-10 * MOST_SHOWN) ?? []));
  const lines = [...mentions]
    .sort((a, b) => a - b)
    .map((at) => {
      const { event, happened, consequences, subjects, commands } = recording.rows[at] as Row;
      const results = consequences
        .filter((_, order) => ids.has(subjects[order]))
        .map((each) => inWords(recording, each));
      const interrupts = commands.some((each) => each.type === 'announce' && each.cause === 'interrupt');
      const spared = interrupts
        ? recording.stateAt(at).worker.flatMap(({ context }) => recording.lives.get(context.id) ?? [])
        : [];
      if (spared.length > 0) results.push(`Spared: ${shortList(spared.map(titleOf))}`);
      const sentence = 'label' in event ? happened : inWords(recording, happened);
      return { at, time: event.at, happened: ROUTINE.test(event.type) ? '' : sentence, results };
    })
    .filter(({ happened, results }) => happened || results.length > 0)
    .slice(-MOST_SHOWN);
  const current = lines.findLast(({ at }) => at <= index)?.at;
  const waiting = [...state.turn, ...state.worker, ...state.agent].filter(({ context }) => ids.has(context.id));
  const [when, is] = isLive && index === recording.rows.length - 1 ? ['Now', 'is'] : ['At this event', 'was'];
  useLayoutEffect(
    () => list.current?.querySelector('[aria-current=true]')?.scrollIntoView({ block: 'nearest' }),
    [current, chosen],
  );

  return (
    <Panel name="Story" tools={<span class="muted">{chosen && titleOf(chosen)}</span>}>
      <div class="scroll" ref={list}>
        {!chosen && <p class="muted">Choose a turn, a worker or a process.</p>}
        {lines.map(({ at, time, happened, results }) => (
          <button
            type="button"
            key={at}
            class={at > index ? 'line later' : 'line'}
            aria-current={at === current}
            onClick={() => seek(at)}
          >
            <time>{clock(time)}</time>
            <span>
              {happened}
              {results.map((result) => (
                <span key={result} class={result.startsWith('SIG') ? 'result signal' : 'result'}>
                  {result}
                </span>
              ))}
            </span>
          </button>
        ))}
      </div>
      {waiting.length > 0 && (
        <footer>
          {when} {waiting.map(({ value, context }) => `${context.id} ${is} ${stateInWords(value)}`).join(', and ')}.
        </footer>
      )}
    </Panel>
  );
}
