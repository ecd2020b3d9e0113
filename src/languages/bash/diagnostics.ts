import type { Diagnostic, Source } from '../port.ts';

/** Ahead of the source, the parser is given one line: `set -n`. */
const LINE_OFFSET = 1;

const MESSAGE = /^bash: (?:eval: |command substitution: )?line (\d+): (.*)$/;

const ENDS_EARLY = /unexpected (?:end of file|EOF|token `EOF')/;

/** Whether more lines could follow, going by what bash's parser printed in English. */
export const isUnfinished = (printed: string, source: Buffer): boolean =>
  ENDS_EARLY.test(printed) ||
  printed.includes('delimited by end-of-file') ||
  /(?<!\\)(?:\\\\)*\\$/.test(source.toString('latin1'));

function at(source: Source, line: number, message: string): Diagnostic {
  const lines = source.bytes.toString().replace(/\n$/, '').split('\n');
  const within = Math.min(Math.max(line, 1), lines.length);
  return { severity: 'error', message, line: within, sourceLine: lines[within - 1] as string };
}

/** bash drops a NUL, or takes the file for a binary, and either way runs something else than was written. */
export function findNul(source: Source): Diagnostic | undefined {
  const index = source.bytes.indexOf(0);
  if (index < 0) return undefined;
  const line = source.bytes.toString('latin1', 0, index).split('\n').length;
  return at(source, line, 'the source contains a NUL byte, which bash cannot read');
}

/** The errors among what bash's parser printed, in English. Its warnings come again when the script runs. */
export function parseErrors(source: Source, printed: string): Diagnostic[] {
  const errors: Diagnostic[] = [];
  for (const text of printed.split('\n')) {
    const [, line, message] = MESSAGE.exec(text) ?? [];
    // bash follows an error with the line itself, in quotes.
    if (!message || /^(?:warning: |`)/.test(message)) continue;
    const error = at(source, Number(line) - LINE_OFFSET, message);
    errors.push(ENDS_EARLY.test(message) ? { ...error, unfinished: true } : error);
  }
  return errors;
}

export const unexplained = (printed: string): Diagnostic => ({
  severity: 'error',
  message: printed.trim() || 'bash gave up while parsing the source; it may be nested too deeply',
  line: null,
  sourceLine: null,
});
