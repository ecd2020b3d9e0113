import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Command } from '../../machines/commands.ts';
import type { Row } from '../recording.ts';
import type { Moment } from './moment.ts';

const PAGE = 25;

function describe({ type, id, ...rest }: Command): string {
  const details = Object.entries(rest).filter(([, value]) => value !== null && `${value}` !== '');
  const show = (value: unknown): string =>
    typeof value === 'string' ? value : JSON.stringify(value).replaceAll('"', '');
  return [type, id, ...details.map(([key, value]) => `${key}=${show(value)}`)].join(' ');
}

const textOf = ({ event, happened, consequences, commands }: Row): string =>
  `${event.type} ${happened} ${consequences} ${commands.map(({ type, id }) => `${type} ${id}`)}`.toLowerCase();

/** The events round the moment that match the filter. */
export function Events({ recording: { rows }, index, seek }: Moment): JSX.Element {
  const [filter, setFilter] = useState('');
  const list = useRef<HTMLDivElement>(null);
  const found = useMemo(() => ({ searched: 0, matches: [] as number[] }), [filter]);
  const words = filter.toLowerCase().split(' ').filter(Boolean);
  for (; found.searched < rows.length; found.searched++) {
    if (words.every((word) => textOf(rows[found.searched] as Row).includes(word))) found.matches.push(found.searched);
  }
  const { matches } = found;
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

  return (
    <section class="events" aria-label="Events">
      <h2>
        Events
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter: id, pid or word"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <span class="muted">{matches.length}</span>
      </h2>
      <div class="scroll" ref={list}>
        {more('Earlier', matches[start - 1])}
        {matches.slice(start, end).map((at) => {
          const { happened, commands, breach } = rows[at] as Row;
          return (
            <button
              type="button"
              key={at}
              class={at > index ? 'line later' : 'line'}
              aria-current={at === matches[here]}
              onClick={() => seek(at)}
            >
              <time>{at + 1}</time>
              <span class={breach && 'signal'}>
                {happened}
                <code>
                  {commands.slice(0, PAGE).map(describe).join('\n')}
                  {commands.length > PAGE && `\nand ${commands.length - PAGE} more`}
                </code>
              </span>
            </button>
          );
        })}
        {more('Later', matches[end])}
        {matches.length === 0 && <p class="muted">No event matches.</p>}
      </div>
    </section>
  );
}
