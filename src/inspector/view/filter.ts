import { useMemo } from 'preact/hooks';
import type { Command } from '../../machines/commands.ts';
import type { Row } from '../recording.ts';

export function describeCommand({ type, id, ...rest }: Command): string {
  const details = Object.entries(rest).filter(([, value]) => value !== null && `${value}` !== '');
  const show = (value: unknown): string =>
    typeof value === 'string' ? value : JSON.stringify(value).replaceAll('"', '');
  return [type, id, ...details.map(([key, value]) => `${key}=${show(value)}`)].join(' ');
}

const textOf = ({ event, happened, consequences, commands }: Row): string =>
  [event.type, happened, ...consequences, ...commands.map(describeCommand)].join(' ');

/** A word matches from its start. One that ends in a digit, as an id or a status does, must match whole. */
function patternFor(word: string): RegExp {
  const literal = word.replace(/[^\w]/g, (character) => `\\${character}`);
  return new RegExp(/\d$/.test(word) ? `(?<!\\w|\\d\\.)${literal}(?!\\w|\\.\\d)` : `(?<!\\w)${literal}`, 'i');
}

/** The indexes of the rows that have every word. Each row is searched once. */
export function useMatches(rows: readonly Row[], filter: string): readonly number[] {
  const found = useMemo(() => ({ searched: 0, matches: [] as number[] }), [rows, filter]);
  const patterns = filter.split(' ').filter(Boolean).map(patternFor);
  for (; found.searched < rows.length; found.searched++) {
    const text = patterns.length > 0 ? textOf(rows[found.searched] as Row) : '';
    if (patterns.every((pattern) => pattern.test(text))) found.matches.push(found.searched);
  }
  return found.matches;
}
