/** Lists the trees that a process belongs to, innermost last, as `:mark::mark:`. */
export const MARKS_VARIABLE = 'TURNSCOPE_MARKS';

/** A mark names a tree. It is a number: nine digits for the host, then nine for the tree. */
const DIGITS = 9;

const hostMark = String(10 ** (DIGITS - 1) + Math.floor(Math.random() * 9 * 10 ** (DIGITS - 1)));
let serial = 0;

export const newMark = (): string => hostMark + String(++serial % 10 ** DIGITS).padStart(DIGITS, '0');

export interface TreeLabel {
  readonly mark: string;
  readonly graceMs: number;
}

/** The last word of a holder's command line. It tells the guardian all that it needs, so a turn sends that no message. */
export const holderTag = ({ mark, graceMs }: TreeLabel): string => `turnscope-holder-${mark}-${graceMs}`;

/** Undefined unless the word is the tag of a holder whose host also made the mark `sibling`. */
export function readHolderTag(word: string, sibling: string): TreeLabel | undefined {
  const [, mark = '', graceMs] = /^turnscope-holder-(\d+)-(\d+)$/.exec(word) ?? [];
  return mark.startsWith(sibling.slice(0, DIGITS)) ? { mark, graceMs: Number(graceMs) } : undefined;
}

/** What a holder of the host with this mark is called until it has that command line. */
export const youngHolderName = (mark = hostMark): string => `holder${mark.slice(0, DIGITS)}`;

/** An enclosing turnscope must still find what we start, even when `env` replaces the environment. */
export function enclosingMarks(): Record<string, string> {
  const marks = process.env[MARKS_VARIABLE];
  return marks ? { [MARKS_VARIABLE]: marks } : {};
}

export const withMark = (mark: string): Record<string, string> => ({
  [MARKS_VARIABLE]: `${process.env[MARKS_VARIABLE] ?? ''}:${mark}:`,
});

/** What a process's environment says: that it has one of these marks, another of the same host's, or none. */
export function readMarks(environment: string, marks: readonly string[]): 'ours' | 'sibling' | 'none' {
  if (marks.some((mark) => environment.includes(`:${mark}:`))) return 'ours';
  return environment.includes(`:${marks[0]?.slice(0, DIGITS)}`) ? 'sibling' : 'none';
}
