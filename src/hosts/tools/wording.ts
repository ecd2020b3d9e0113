import type { Activity, Turn, Worker, WorkerStatus } from '../../index.ts';
import { describeActivity } from '../render.ts';
import { TIMED_OUT } from '../statuses.ts';
import { clean } from './clean.ts';
import { joinLines, type Line } from './text.ts';

const MOST_NAMED = 8;
const WANTS_TERMINAL =
  /not a (?:tty|terminal)|(?:is|from|to) (?:not )?a terminal|inappropriate ioctl|\/dev\/tty|(?:requires?|needs?|without) (?:an? )?(?:interactive )?(?:terminal|tty)|terminal is required|no tty|raw mode is not supported|opening terminal|EOF when reading a line/i;

const label = ({ id, name }: Pick<WorkerStatus, 'id' | 'name'>): string =>
  `${id} (${clean(name).slice(0, 60).toWellFormed()})`;

export const statusOf = ({ cause, status }: Pick<WorkerStatus, 'cause' | 'status'>): number | null =>
  cause === 'deadline' ? TIMED_OUT : status;

export const seconds = (ms: number): string => `${ms < 10_000 ? Math.round(ms) / 1000 : Math.round(ms / 1000)} s`;

/** Shells that only wait for their programs say nothing of use. */
export function doings(activity: readonly Activity[] | undefined, lead: string): Line {
  const telling = (activity ?? []).filter(({ doing }) => doing !== 'child');
  const more = telling.length > MOST_NAMED ? `; and ${telling.length - MOST_NAMED} more` : '';
  return (
    telling.length > 0 && `[${lead}: ${clean(telling.slice(0, MOST_NAMED).map(describeActivity).join('; '))}${more}]`
  );
}

export function describeWorker(status: WorkerStatus): string {
  const { done, cause, error } = status;
  if (!done) return `${label(status)} is running`;
  if (cause === 'deadline')
    return `${label(status)} was stopped with status ${TIMED_OUT}, because it reached its timeout or the limit on a worker's lifetime`;
  if (cause) return `${label(status)} was ${error}`;
  return `${label(status)} ${status.status === null ? 'has ended' : `exited with status ${status.status}`}${error ? `: ${clean(error).slice(0, 200).toWellFormed()}` : ''}`;
}

export const withDeadline = (worker: Worker): string =>
  describeWorker(worker.poll()) +
  (worker.remainingMs === null ? '' : `, and will be stopped in ${seconds(worker.remainingMs)}`);

/** A turn's output, and in ral its error or value. */
export function outputOf({ stdout, error, cause, diagnostics, value }: Turn): string {
  const warnings = diagnostics
    .filter(({ severity }) => severity === 'warning')
    .map(({ message }) => `warning: ${message}`);
  const more = joinLines(!cause && error, value !== null && `value: ${JSON.stringify(value)}`, ...warnings);
  return more ? joinLines(stdout, more) : stdout;
}

/** How a turn that did not yield ended. */
export function verdict(
  { kind, status, cause, signal, limit, error }: Turn,
  timeoutMs: number,
  mayBeLonger: boolean,
): string {
  if (kind === 'skipped') return '[not started: cancelled]';
  if (kind === 'static') return '[exit status 1: it does not compile, so none of it ran]';
  if (cause === 'deadline')
    return `[exit status ${TIMED_OUT}: timed out after ${seconds(timeoutMs)}, and was stopped. ${mayBeLonger ? 'Raise timeout_secs, or run' : 'Run'} servers with background: true]`;
  if (limit) return `[exit status ${status}: ${error}]`;
  if (cause)
    return `[exit status ${status}: ${cause === 'interrupt' ? 'interrupted' : 'cancelled'} before it finished]`;
  return `[exit status ${status}${signal ? `, from ${signal}` : ''}]`;
}

export const terminalHint = (output: string): Line =>
  WANTS_TERMINAL.test(output) && '[it seems to need a terminal. Run it again with terminal: true]';

export const unstoppable = ({ unstoppable: left }: Pick<Turn, 'unstoppable'>): Line =>
  left.length > 0 &&
  `[could not stop pid ${left
    .slice(0, MOST_NAMED)
    .map(({ pid }) => pid)
    .join(', ')}]`;

export function stillRunning(workers: readonly Worker[]): Line {
  const more = workers.length > MOST_NAMED ? `, and ${workers.length - MOST_NAMED} more` : '';
  return workers.length > 0 && `[still running: ${workers.slice(-MOST_NAMED).map(label).join(', ')}${more}]`;
}
