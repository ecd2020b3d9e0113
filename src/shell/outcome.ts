import { constants } from 'node:os';
import { inspect } from 'node:util';
import type { Activity } from '../effects/watching/activity.ts';
import type { Compiled, Diagnostic, Evaluation, TurnResult } from '../languages/port.ts';
import type { TurnKind, Verdict, WorkerKind } from '../machines/commands.ts';
import type { Limit, ProcessInfo } from '../machines/events.ts';
import { CANCELLED_STATUS, CAUSE_MESSAGES, type Cause } from '../machines/scope/cause.ts';
import { renderDiagnostic } from './diagnostic.ts';

export interface WorkerInfo {
  readonly id: string;
  readonly name: string;
  /** Its leaders, and the processes that they left behind, as last seen. */
  readonly processes: ProcessInfo[];
}

/** How a turn or a worker ended. */
export interface Ending {
  /** 130 after any cancel, 128 + n after signal n, and 1 for a static error. */
  readonly status: number | null;
  readonly cause: Cause | null;
  /** The signal that ended its shell process, if one did. */
  readonly signal: string | null;
  /** Why it was cancelled, was rejected or could not run. A plain nonzero exit is no error. */
  readonly error: string | null;
  readonly diagnostics: Diagnostic[];
  /** Processes that would not die. Normally there are none. */
  readonly unstoppable: ProcessInfo[];
  /** Only after a timeout: what each process was doing just before the first signal. */
  readonly activity?: Activity[];
  /** Only when it was stopped for passing this limit. */
  readonly limit?: Limit;
}

interface Common<Output> extends Ending {
  readonly stdout: Output;
  readonly stderr: Output;
  /** Dropped from the middle of the two streams together. */
  readonly omittedBytes: number;
  /** The turn's value. bash has none. */
  readonly value: unknown;
  /** The shell's directory after the turn. */
  readonly cwd: string;
  /** What the turn left running. */
  readonly workers: WorkerInfo[];
}

/** What `shell.run` gives. It is plain JSON, unless its output was asked for as bytes. */
export type Turn<Output = string> = Common<Output> &
  (
    | { readonly kind: 'runtime'; readonly status: number }
    | { readonly kind: 'static'; readonly status: 1 }
    | { readonly kind: 'yielded'; readonly status: null }
    | { readonly kind: 'skipped'; readonly status: 130; readonly cause: Cause }
  );

interface RuntimeDetail {
  readonly result: TurnResult;
  readonly evalStatus: number;
  /** The source was one simple command, so a host can report its failure briefly. */
  readonly singleCommand: boolean;
}

/** What `evalTurn` gives: a `Turn`, and for one that ran, how the evaluator classified it. */
export type TurnOutcome = Exclude<Turn, { kind: 'runtime' }> | (Extract<Turn, { kind: 'runtime' }> & RuntimeDetail);

export const statusOf = (result: TurnResult): number =>
  result.type === 'ok' ? Number(result.value === false) : result.status;

export function stoppedBy(signal: string): Evaluation {
  return { result: { type: 'stopped', signal, status: 128 + constants.signals[signal as NodeJS.Signals] }, signal };
}

/** For the worker that has what an evaluation left running. */
export function leftoversOf(evaluation: Evaluation | undefined): Evaluation | undefined {
  const status = evaluation?.leftoverStatus?.() ?? null;
  return status === null ? undefined : { result: { type: 'exit', status }, signal: null };
}

/** A cancel outranks whatever the process returned. */
export function resultOf(cause: Cause | null, evaluation: Evaluation | undefined): TurnResult | undefined {
  return cause ? { type: 'error', status: CANCELLED_STATUS, message: CAUSE_MESSAGES[cause] } : evaluation?.result;
}

/** Why a source was rejected, if its verdict is that it was. */
export const rejectionsOf = (kind: TurnKind | WorkerKind, compiled: Compiled | undefined): Diagnostic[] =>
  kind === 'static' && compiled?.kind === 'static' ? compiled.diagnostics : [];

export function endingOf(
  kind: TurnKind | WorkerKind,
  { cause, unstoppable }: Verdict,
  evaluation: Evaluation | undefined,
  diagnostics: Diagnostic[],
): Ending {
  if (kind === 'static') {
    const error = diagnostics.filter(({ severity }) => severity === 'error').map((each) => renderDiagnostic(each));
    return { status: 1, cause: null, signal: null, error: error.join('\n'), diagnostics, unstoppable };
  }
  const result = resultOf(cause, evaluation);
  const located = cause ? undefined : evaluation?.diagnostic;
  return {
    status: result ? statusOf(result) : null,
    cause,
    signal: evaluation?.signal ?? null,
    error: located ? renderDiagnostic(located) : result?.type === 'error' ? result.message : null,
    diagnostics: located ? [located, ...diagnostics] : diagnostics,
    unstoppable,
  };
}

export function warning(message: string): Diagnostic {
  return { severity: 'warning', message, line: null, sourceLine: null };
}

export function threw(what: string, error: unknown): Diagnostic {
  return warning(`${what} threw: ${error instanceof Error ? error.message : inspect(error)}`);
}

/** Calls a user's function so that neither a throw nor a rejection gets past `onError`. */
export function callSafely(callback: () => unknown, onError: (error: unknown) => void): void {
  try {
    const returned = callback();
    if (returned instanceof Promise) returned.catch(onError);
  } catch (error) {
    onError(error);
  }
}
