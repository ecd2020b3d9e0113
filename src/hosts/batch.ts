import { resolve } from 'node:path';
import { createShell, evalTurn, type Frame, type Shell, type ShellOptions, type TurnOutcome } from '../index.ts';
import { faceSignals, stopLeftovers } from './lifetime.ts';
import { describeActivity, say, sayProblems } from './render.ts';
import type { Script } from './script.ts';
import { BROKEN_PIPE, TIMED_OUT } from './statuses.ts';

export interface BatchOptions {
  readonly timeoutMs: number | undefined;
  readonly shell: ShellOptions;
  /** Those above 2 that the script is to get. */
  readonly descriptors: readonly number[];
  readonly check: boolean;
  readonly json: boolean;
  readonly terminal: boolean;
  readonly onShell: ((shell: Shell) => void) | undefined;
}

function report(script: Script, outcome: TurnOutcome, { json, timeoutMs }: BatchOptions): void {
  if (json) {
    const detail = { result: undefined, evalStatus: undefined, singleCommand: undefined };
    process.stdout.write(`${JSON.stringify({ ...outcome, ...detail })}\n`);
    return;
  }
  // A lone library command, such as `seq 1 5`, would otherwise seem to do nothing. A Bool shows as the status.
  const shown =
    outcome.kind === 'runtime' && outcome.singleCommand && outcome.result.type === 'ok' ? outcome.result : undefined;
  if (shown?.display && typeof shown.value !== 'boolean' && script.path === undefined)
    process.stdout.write(`${typeof shown.value === 'string' ? shown.value : JSON.stringify(shown.value)}\n`);
  if (outcome.cause === 'deadline') say(`timed out after ${(timeoutMs as number) / 1000} s`);
  for (const process of outcome.activity ?? []) say(`  ${describeActivity(process)}`);
  if (outcome.limit) say(outcome.error as string);
  // As under any shell, a reader that has gone is no error. Warnings and unstoppable processes are still told.
  const warnings = outcome.diagnostics.filter(({ severity }) => severity === 'warning');
  sayProblems(
    script.name,
    outcome.status === BROKEN_PIPE ? { ...outcome, error: null, diagnostics: warnings } : outcome,
  );
}

/** Runs one script as one turn, and gives the exit status. */
export async function runBatch(script: Script, args: string[], options: BatchOptions): Promise<number> {
  const { timeoutMs, json, terminal } = options;
  const shell = createShell(options.shell);
  // The script was named from where we were started.
  const path = script.path && options.shell.cwd ? resolve(script.path) : script.path;
  options.onShell?.(shell);
  const shutdown = faceSignals(shell, () => true);

  const onOutput = json ? undefined : (text: string): unknown => process.stdout.write(text);
  const io: Frame['io'] =
    json || terminal ? { regime: 'capture', stdin: { from: 'host' }, terminal, onOutput } : { regime: 'inherit' };
  const outcome = await evalTurn(shell, script.bytes, {
    io,
    timeoutMs,
    script: { path, args, descriptors: options.descriptors },
    checkOnly: options.check,
    onWatch: (line) => (json ? process.stderr : process.stdout).write(`${line}\n`),
  });
  report(script, outcome, options);
  await stopLeftovers(shell);
  if (outcome.cause === 'deadline') return TIMED_OUT;
  const status = outcome.status as number;
  // Only the low byte would reach the caller, and a failure must not turn into a success.
  return (outcome.cause && shutdown.status) || status & 0xff || Number(status !== 0);
}
