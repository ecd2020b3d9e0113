import leven from 'leven';
import type { Diagnostic } from '../../port.ts';

export interface Text {
  readonly content: string;
  /** It is ours, so a failure in it is blamed on the caller. */
  readonly builtIn: boolean;
}

export interface Span {
  readonly text: Text;
  readonly start: number;
  readonly end: number;
}

/** A syntax error or a type error. */
export class StaticError extends Error {
  readonly at: Span;
  readonly hint: string | undefined;
  readonly unfinished: boolean;

  constructor(at: Span, message: string, hint?: string, unfinished = false) {
    super(message);
    this.at = at;
    this.hint = hint;
    this.unfinished = unfinished;
  }
}

const lineStarts = new WeakMap<Text, number[]>();

/** Both from 1. Columns count code points. */
export function positionOf({ text, start }: Span): { line: number; column: number; lineStart: number } {
  const starts = lineStarts.get(text) ?? [0, ...Array.from(text.content.matchAll(/\n/g), ({ index }) => index + 1)];
  lineStarts.set(text, starts);
  let [low, high] = [0, starts.length];
  while (high - low > 1) {
    const middle = (low + high) >>> 1;
    if ((starts[middle] as number) <= start) low = middle;
    else high = middle;
  }
  const lineStart = starts[low] as number;
  return { line: low + 1, column: [...text.content.slice(lineStart, start)].length + 1, lineStart };
}

export function diagnosticAt(at: Span, message: string, hint: string | undefined): Diagnostic {
  const { line, column, lineStart } = positionOf(at);
  const { content } = at.text;
  const lineEnd = `${content}\n`.indexOf('\n', at.start);
  const length = [...content.slice(at.start, Math.min(at.end, lineEnd))].length;
  return {
    severity: 'error',
    message,
    line,
    column,
    length,
    sourceLine: content.slice(lineStart, lineEnd),
    ...(hint && { hint }),
  };
}

/** A hint that names the closest of the candidates, if one is close enough to be a slip. */
export function nearMiss(name: string, candidates: Iterable<string>, prefix = ''): string | undefined {
  let best: string | undefined;
  let limit = name.length > 4 ? 2 : name.length > 2 ? 1 : 0;
  for (const candidate of name.length > 64 ? [] : candidates) {
    const distance =
      Math.abs(candidate.length - name.length) > limit ? Infinity : leven(name.toLowerCase(), candidate.toLowerCase());
    if (distance <= limit && candidate !== name) [best, limit] = [candidate, distance - 1];
  }
  return best && `did you mean ${prefix}${best}?`;
}
