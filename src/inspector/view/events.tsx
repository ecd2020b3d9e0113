import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Row } from '../recording.ts';
import { describeCommand } from './filter.ts';
import type { Moment } from './moment.ts';
import { Panel } from './panel.tsx';

const PAGE = 25;

interface Props extends Moment {
  readonly filter: string;
  readonly matches: readonly number[];
  setFilter(filter: string): void;
}

/** The events round the moment that match the filter. */
export function Events({ recording: { rows }, index, seek, choose, filter, setFilter, matches }: Props): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const here = matches.findLastIndex((at) => at <= index);
  const [start, end] = [Math.max(here - PAGE, 0), here + PAGE];
  useLayoutEffect(
    () => list.current?.querySelector('[aria-current=true]')?.scrollIntoView({ block: 'center' }),
    [index, filter],
  );
  const more = (label: string, at: number | undefined): JSX.Element | false =>
    at !== undefined && (
      <button type="button" class="line muted" onClick={() => seek(at)}>
        {label}
      </button>
    );

  const tools = (
    <>
      <input
        type="search"
        aria-label="Filter"
        placeholder="Filter: id, pid or word"
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <span class="muted">{matches.length}</span>
    </>
  );

  return (
    <Panel name="Events" tools={tools}>
      <div class="scroll" ref={list}>
        {more('Earlier', matches[start - 1])}
        {matches.slice(start, end).map((at) => {
          const { event, happened, commands, breach, subjects } = rows[at] as Row;
          return (
            <button
              type="button"
              key={at}
              class={at > index ? 'line later' : 'line'}
              aria-current={at === matches[here]}
              onClick={() => {
                const subject = 'id' in event ? event.id : subjects[0];
                if (subject) choose(subject);
                seek(at);
              }}
            >
              <time>{at + 1}</time>
              <span class={breach && 'signal'}>
                {happened}
                <code>
                  {commands.slice(0, PAGE).map(describeCommand).join('\n')}
                  {commands.length > PAGE && `\nand ${commands.length - PAGE} more`}
                </code>
              </span>
            </button>
          );
        })}
        {more('Later', matches[end])}
        {matches.length === 0 && <p class="muted">No event matches.</p>}
      </div>
    </Panel>
  );
}
