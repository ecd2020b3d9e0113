import stripAnsi from 'strip-ansi';
import type { Turn, WorkerStatus } from '../../index.ts';
import { TIMED_OUT } from '../statuses.ts';

/** About 4,000 tokens. */
export const MOST_BYTES = 16 * 1024;
/** Room for the marker and the lines round the output. */
export const PAGE_BYTES = MOST_BYTES - 1024;
const MOST_WORKERS_NAMED = 8;

/** What a terminal would have ended up showing. A line that was redrawn with CR keeps its last state. */
export function clean(raw: string): string {
  const plain = stripAnsi(raw).replace(/[^\P{Cc}\t\n\r]/gu, '');
  const lastState = (line: string): string => line.split('\r').findLast((state) => state.trim() !== '') ?? '';
  const lines = plain.includes('\r')
    ? plain.split('\n').map((line) => (line.includes('\r') ? lastState(line) : line))
    : [plain];
  return lines.join('\n').toWellFormed();
}

/** The nearest place at or before `index` that is not inside a character. */
export function characterStart(bytes: Buffer, index: number): number {
  let start = index;
  while (start > 0 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start--;
  return start;
}

/** The head and the tail, cut at line ends where there are any. `storedAs` names where the whole can be read. */
export function cap(text: string, storedAs: string): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= PAGE_BYTES) return text;
  const half = PAGE_BYTES / 2;
  const headLine = bytes.subarray(0, half).lastIndexOf('\n') + 1;
  const tailLine = bytes.indexOf('\n', bytes.length - half) + 1;
  const headEnd = headLine > half / 2 ? headLine : characterStart(bytes, half);
  const tailStart =
    tailLine > 0 && bytes.length - tailLine > half / 2 ? tailLine : characterStart(bytes, bytes.length - half + 3);
  const marker = `[… ${tailStart - headEnd} bytes omitted. To read them, call worker with action "read", id "${storedAs}", cursor ${headEnd} …]`;
  return `${bytes.toString('utf8', 0, headEnd).replace(/\n$/, '')}\n${marker}\n${bytes.toString('utf8', tailStart)}`;
}

export const isCapped = (text: string): boolean => Buffer.byteLength(text) > PAGE_BYTES;

export const joinLines = (...parts: (string | false | null | undefined)[]): string =>
  parts
    .filter((part): part is string => Boolean(part))
    .map((part) => part.replace(/\n$/, ''))
    .join('\n');

/** A turn's output, and in ral its error or value. */
export function outputOf({ stdout, error, cause, diagnostics, value }: Turn): string {
  const warnings = diagnostics
    .filter(({ severity }) => severity === 'warning')
    .map(({ message }) => `warning: ${message}`);
  return clean(joinLines(stdout, !cause && error, value !== null && `value: ${JSON.stringify(value)}`, ...warnings));
}

const label = ({ id, name }: Pick<WorkerStatus, 'id' | 'name'>): string =>
  `${id} (${clean(name).slice(0, 60).toWellFormed()})`;

export function describeWorker(status: WorkerStatus): string {
  const { done, cause, error } = status;
  if (!done) return `${label(status)} is running`;
  if (cause === 'deadline') return `${label(status)} was stopped, because it reached the limit on a worker's lifetime`;
  if (cause) return `${label(status)} was ${error}`;
  return `${label(status)} ${status.status === null ? 'has ended' : `exited with status ${status.status}`}${error ? `: ${clean(error).slice(0, 200).toWellFormed()}` : ''}`;
}

interface Circumstances {
  readonly timeoutSecs: number;
  readonly maxTimeoutSecs: number;
  readonly storedAs: string;
  readonly running: readonly Pick<WorkerStatus, 'id' | 'name'>[];
}

function verdict({ kind, status, cause, signal }: Turn, { timeoutSecs, maxTimeoutSecs }: Circumstances): string {
  if (kind === 'skipped') return '[not started: cancelled]';
  if (kind === 'static') return '[exit status 1: it does not compile, so none of it ran]';
  if (cause === 'deadline') {
    const longer = timeoutSecs < maxTimeoutSecs ? `, or raise timeout_secs (at most ${maxTimeoutSecs})` : '';
    return `[exit status ${TIMED_OUT}: timed out after ${timeoutSecs} s, and was stopped. Run servers and long jobs with background: true${longer}]`;
  }
  if (cause)
    return `[exit status ${status}: ${cause === 'interrupt' ? 'interrupted' : 'cancelled'} before it finished]`;
  return `[exit status ${status}${signal ? `, from ${signal}` : ''}]`;
}

/** What the model is told of a turn. It depends on nothing but its arguments. */
export function describeTurn(turn: Turn, circumstances: Circumstances): string {
  const { running, storedAs } = circumstances;
  const more = running.length > MOST_WORKERS_NAMED ? `, and ${running.length - MOST_WORKERS_NAMED} more` : '';
  return joinLines(
    cap(outputOf(turn), storedAs),
    verdict(turn, circumstances),
    turn.unstoppable.length > 0 &&
      `[could not stop pid ${turn.unstoppable
        .slice(0, 10)
        .map(({ pid }) => pid)
        .join(', ')}]`,
    running.length > 0 && `[still running: ${running.slice(-MOST_WORKERS_NAMED).map(label).join(', ')}${more}]`,
  );
}
