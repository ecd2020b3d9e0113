import { type Capabilities, createShell, type Exchange, type Shell, type ShellOptions } from '../../index.ts';
import { type CallOptions, CommandDesk, eitherSignal, type Times, usualTimeoutMs } from './commands.ts';
import { type Confinement, confinementOf } from './confinement.ts';
import { parseArguments, shellDefinitions, shellSchema, workerSchema } from './definitions.ts';
import { unattendedEnvironment } from './environment.ts';
import type { Answer, ToolDefinition, ToolResult } from './results.ts';
import { OutputStore } from './store.ts';
import { joinLines } from './text.ts';
import { WorkerDesk } from './workers.ts';

export interface ToolOptions extends ShellOptions {
  /** Every call answers within this long, and a command that is still running goes on as a worker. 45 s by default. */
  readonly yieldAfterMs?: number;
  /** Stops a command for which the model gave no timeout. 10 minutes by default. */
  readonly timeoutMs?: number;
  /** The most that a model may ask for. By default, a worker's lifetime. */
  readonly maxTimeoutMs?: number;
  /** A worker is stopped after this long. An hour by default; Infinity for none. */
  readonly workerLifetimeMs?: number;
  /** `close` disowns the workers, and so leaves them running. */
  readonly keepWorkers?: boolean;
}

interface Settings {
  readonly times: Times;
  readonly confinement: Confinement;
  readonly definitions: readonly ToolDefinition[];
  readonly keepWorkers: boolean;
}

/** The `shell` and `worker` tools over one shell. Made by `createTools`. */
export class Toolset {
  readonly shell: Shell;
  readonly definitions: readonly ToolDefinition[];
  readonly #settings: Settings;
  readonly #store: OutputStore;
  readonly #workers: WorkerDesk;
  readonly #commands: CommandDesk;

  /** @internal */
  constructor(shell: Shell, settings: Settings) {
    this.shell = shell;
    this.definitions = settings.definitions;
    this.#settings = settings;
    this.#store = new OutputStore(shell);
    this.#workers = new WorkerDesk(shell, this.#store);
    this.#commands = new CommandDesk(shell, settings.times, this.#store, this.#workers);
  }

  /** Never rejects: a cancel is a result, and a wrong call is one with `isError`. */
  async call(name: string, input: unknown, options: CallOptions = {}): Promise<ToolResult> {
    const leftMs = this.#settings.times.yieldAfterMs;
    try {
      if (name !== 'shell' && name !== 'worker') throw new Error(`there is no tool '${name.slice(0, 60)}'`);
      const answer = await (name === 'shell'
        ? this.#commands.perform(parseArguments(shellSchema, input), options, this.shell.now() + leftMs)
        : this.#workers.perform(parseArguments(workerSchema, input), { leftMs, signal: eitherSignal(options) }));
      return this.#resultOf(answer, false, options);
    } catch (error) {
      return this.#resultOf({ notes: [(error as Error).message.toWellFormed()] }, true, options);
    }
  }

  /** The same tools on a fork, for a sub-agent. Its workers always end with it. */
  fork(options: { readonly scope?: Exchange; readonly capabilities?: Capabilities } = {}): Toolset {
    return new Toolset(this.shell.fork(options), { ...this.#settings, keepWorkers: false });
  }

  /** @internal What the model is told of its sandbox. */
  get sandbox(): string {
    return this.#settings.confinement.description;
  }

  /** @internal */
  get workerLifetimeMs(): number {
    return this.#settings.times.workerLifetimeMs;
  }

  /** @internal The ends of workers that no result has told of yet. */
  news(): string {
    return joinLines(...this.#workers.news());
  }

  /** @internal */
  async spareWorkers(): Promise<void> {
    if (this.#settings.keepWorkers) await Promise.all(this.shell.workers().map((worker) => worker.disown()));
  }

  async close(): Promise<void> {
    if (this.#settings.keepWorkers) await this.spareWorkers();
    await this.shell.close();
    this.#store.clear();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #resultOf(answer: Answer, isError: boolean, { signal }: CallOptions): ToolResult {
    const { output = '', outputFile = null, status = null, cause = null, worker = null, waiting = null } = answer;
    const refusal = this.#settings.confinement.explain(output, status !== 0 && status !== null);
    const notes = joinLines(...answer.notes, refusal, ...(signal?.aborted ? [] : this.#workers.news()));
    const text = answer.verbatim ? `${output}\n${notes}` : joinLines(output, notes);
    return { text, isError, data: { status, cause, cwd: this.shell.cwd, output, outputFile, worker, waiting, notes } };
  }
}

function split(options: ToolOptions): { shell: ShellOptions; settings: Settings } {
  const {
    yieldAfterMs = 45_000,
    timeoutMs,
    workerLifetimeMs = 3_600_000,
    keepWorkers = false,
    profile = 'workspace',
    ...others
  } = options;
  const { maxTimeoutMs = Math.max(workerLifetimeMs, timeoutMs ?? 600_000), ...rest } = others;
  const times = { yieldAfterMs, timeoutMs, maxTimeoutMs, workerLifetimeMs };
  for (const [name, value = Infinity] of Object.entries(times)) {
    if (typeof value !== 'number' || !(value > 0))
      throw new RangeError(`${name} must be more than zero milliseconds, but it is ${value}`);
  }
  const shell = { ...rest, profile };
  const confinement = confinementOf(shell);
  // An idle shell holds nothing. `watch` needs a host that shows lines as they come.
  const library =
    rest.language === 'ral'
      ? createShell({ language: 'ral' })
          .vocabulary()
          .commands.filter((name) => name !== 'watch')
      : undefined;
  const definitions = shellDefinitions(
    library,
    { ...times, timeoutMs: usualTimeoutMs(times) },
    confinement.description,
  );
  return { shell, settings: { times, confinement, definitions, keepWorkers } };
}

/** The definitions that tools with these options have, wherever they start. */
export const describeTools = (options: ToolOptions): readonly ToolDefinition[] => split(options).settings.definitions;

/**
 * Shell tools for a model, with a shell of their own. The profile is `workspace` unless you choose another.
 *
 * @example
 * await using tools = createTools({ cwd: '/srv/app' });
 * const { text } = await tools.call('shell', { command: 'npm test' }, { signal });
 */
export function createTools(options: ToolOptions = {}): Toolset {
  return toolsOn((shell) => createShell({ ...shell, env: unattendedEnvironment(shell.env) }), options);
}

/** @internal */
export function toolsOn(open: (options: ShellOptions) => Shell, options: ToolOptions): Toolset {
  const { shell, settings } = split(options);
  return new Toolset(open(shell), settings);
}
