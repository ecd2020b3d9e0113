import { bash } from './languages/bash/interpreter.ts';
import { ral } from './languages/ral/language.ts';
import { type ShellOptions as AnyShellOptions, openShell } from './shell/open.ts';
import type { Shell } from './shell/shell.ts';

const languages = { bash, ral };

export type ShellOptions = AnyShellOptions<keyof typeof languages>;

/**
 * Makes a shell. It never keeps Node alive while idle.
 *
 * @example
 * await using shell = createShell({ cwd: '/srv/app' });
 * const turn = await shell.run('npm test', { timeoutMs: 60_000 });
 */
export function createShell(options: ShellOptions = {}): Shell {
  return openShell(languages, options);
}

/** @internal */
export { runtime } from './effects/backends/runtime.ts';
/** @internal */
export { deferred } from './effects/deferred.ts';
export type { Capabilities } from './effects/grants/grant.ts';
export type { JournalEntry } from './effects/journal/format.ts';
/** @internal */
export { openLocked } from './effects/lock.ts';
export type { Excerpt } from './effects/output/bounded-buffer.ts';
export type { Allow, Profile } from './effects/profiles/profile.ts';
/** @internal */
export { holdsHome } from './effects/profiles/profile.ts';
/** @internal */
export { withinTime } from './effects/regex.ts';
export type { Screen } from './effects/terminal/emulator.ts';
/** @internal */
export { Emulator } from './effects/terminal/emulator.ts';
export type { Activity, Doing } from './effects/watching/activity.ts';
export type { Limits } from './effects/watching/limits.ts';
export type { Diagnostic, TurnResult, Vocabulary } from './languages/port.ts';
export type { Cause } from './machines/scope/cause.ts';
/** @internal */
export { type AgentLink, linkAgent } from './shell/agent-link.ts';
export { printable, renderDiagnostic } from './shell/diagnostic.ts';
export type { Listener } from './shell/engine.ts';
export type { Exchange } from './shell/exchange.ts';
export type { Capture, Command, Frame, HookContext, Hooks, Inherit, RunOptions } from './shell/frame.ts';
export type { Turn, TurnOutcome, WorkerInfo } from './shell/outcome.ts';
export { attachSignals, evalTurn, type Shell, type SpawnOptions } from './shell/shell.ts';
export type { WaitOptions, WaitResult, Worker, WorkerStatus } from './shell/worker.ts';
