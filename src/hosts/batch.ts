import { constants } from 'node:os';
import {
  attachSignals,
  createShell,
  evalTurn,
  type Frame,
  type Shell,
  type ShellOptions,
  type TurnOutcome,
} from '../index.ts';
import { describeProcesses, say, sayDiagnostic } from './render.ts';
import type { Script } from './script.ts';

export interface BatchOptions {
  readonly timeoutMs: number | undefined;
  readonly graceMs: number | undefined;
  readonly language: ShellOptions['language'];
  readonly profile: ShellOptions['profile'];
  readonly check: boolean;
  readonly json: boolean;
  readonly journal: string | undefined;
}

/** What timeout(1) exits with. */
const TIMED_OUT = 124;

async function stopLeftovers(shell: Shell): Promise<void> {
  const workers = shell.workers().map((worker) => ({ worker, before: worker.poll() }));
  await shell.close();
  for (const { worker, before } of workers) {
    const { cause, unstoppable } = worker.poll();
    if (cause)
      say(
        `stopped a leftover worker: ${[describeProcesses(before.processes), worker.name].filter(Boolean).join(', from ')}`,
      );
    if (unstoppable.length > 0) say(`could not stop ${describeProcesses(unstoppable)}`);
  }
}

function report(script: Script, outcome: TurnOutcome, { json, timeoutMs }: BatchOptions): void {
  if (json) {
    const detail = { result: undefined, evalStatus: undefined, singleCommand: undefined };
    process.stdout.write(`${JSON.stringify({ ...outcome, ...detail })}\n`);
    return;
  }
  for (const diagnostic of outcome.diagnostics) sayDiagnostic(script.name, diagnostic);
  if (outcome.cause === 'deadline') say(`timed out after ${(timeoutMs as number) / 1000} s`);
  else if (
    outcome.kind === 'runtime' &&
    outcome.error &&
    !outcome.cause &&
    outcome.diagnostics[0]?.severity !== 'error'
  )
    say(outcome.error);
  if (outcome.unstoppable.length > 0) say(`could not stop ${describeProcesses(outcome.unstoppable)}`);
}

/** Runs one script as one turn, and gives the exit status. */
export async function runBatch(script: Script, args: string[], options: BatchOptions): Promise<number> {
  const { graceMs, journal, timeoutMs, json, language, profile } = options;
  const shell = createShell({ graceMs, journal, language, profile });
  attachSignals(shell);
  let signalStatus: number | undefined;
  shell.subscribe((entry) => {
    if (entry.type === 'signal.received') signalStatus = 128 + constants.signals[entry.signal];
  });

  const io: Frame['io'] = json ? { regime: 'capture', stdin: { from: 'host' } } : { regime: 'inherit' };
  const outcome = await evalTurn(shell, script.bytes, {
    io,
    timeoutMs,
    script: { path: script.path, args },
    checkOnly: options.check,
    onWatch: (line) => (json ? process.stderr : process.stdout).write(`${line}\n`),
  });
  report(script, outcome, options);
  await stopLeftovers(shell);
  if (outcome.cause === 'deadline') return TIMED_OUT;
  const status = outcome.status as number;
  // Only the low byte would reach the caller, and a failure must not turn into a success.
  return (outcome.cause && signalStatus) || status & 0xff || Number(status !== 0);
}
