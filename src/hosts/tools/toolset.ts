import { type Capabilities, createShell, type Exchange, evalTurn, type Shell, type ShellOptions } from '../../index.ts';
import { type Confinement, confinementOf } from './confinement.ts';
import {
  DEFAULT_TIMEOUT_SECS,
  parseArguments,
  shellDefinitions,
  shellSchema,
  type ToolDefinition,
  type ToolResult,
  workerSchema,
} from './definitions.ts';
import { unattendedEnvironment } from './environment.ts';
import { OutputStore } from './store.ts';
import { describeTurn, isCapped, joinLines, outputOf } from './text.ts';
import { WorkerDesk } from './workers.ts';

export interface ToolOptions extends ShellOptions {
  /** The most that a model may ask for. 10 minutes by default. */
  readonly maxTimeoutMs?: number;
  /** The death-clock. An hour by default; Infinity for none. */
  readonly workerLifetimeMs?: number;
}

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
  readonly scope?: Exchange | undefined;
  /** The command's raw output as it comes. */
  readonly onOutput?: ((text: string) => void) | undefined;
  readonly onSurface?: ((value: unknown) => void) | undefined;
}

interface Limits {
  readonly confinement: Confinement;
  readonly maxTimeoutMs: number;
  readonly workerLifetimeMs: number;
}

/** The `shell` and `worker` tools over one shell. Made by `createTools`. */
export class Toolset {
  readonly shell: Shell;
  readonly definitions: readonly ToolDefinition[];
  readonly #limits: Limits;
  readonly #store = new OutputStore();
  readonly #workers: WorkerDesk;

  /** @internal */
  constructor(shell: Shell, definitions: readonly ToolDefinition[], limits: Limits) {
    this.shell = shell;
    this.definitions = definitions;
    this.#limits = limits;
    this.#workers = new WorkerDesk(shell, this.#store);
  }

  /** Never rejects: a cancel is a result, and a wrong call is one with `isError`. */
  async call(name: string, input: unknown, options: CallOptions = {}): Promise<ToolResult> {
    try {
      if (name !== 'shell' && name !== 'worker') throw new Error(`there is no tool '${name.slice(0, 60)}'`);
      const text = name === 'shell' ? await this.#run(input, options) : await this.#manage(input, options);
      return { text: joinLines(text, !options.signal?.aborted && this.#workers.news()), isError: false };
    } catch (error) {
      return { text: joinLines((error as Error).message.toWellFormed(), this.#workers.news()), isError: true };
    }
  }

  /** The same tools on a fork, for a sub-agent. */
  fork(options: { readonly scope?: Exchange; readonly capabilities?: Capabilities } = {}): Toolset {
    return new Toolset(this.shell.fork(options), this.definitions, this.#limits);
  }

  async close(): Promise<void> {
    await this.shell.close();
    this.#store.clear();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #timeoutMs(asked: number | undefined): number {
    return Math.min((asked ?? DEFAULT_TIMEOUT_SECS) * 1000, this.#limits.maxTimeoutMs);
  }

  #manage(input: unknown, { signal, scope }: CallOptions): Promise<string> {
    const request = parseArguments(workerSchema, input);
    const signals = [signal, scope?.signal].filter((each) => each !== undefined);
    return this.#workers.perform(
      request,
      this.#timeoutMs(request.timeout_secs),
      signals.length > 1 ? AbortSignal.any(signals) : signals[0],
    );
  }

  async #run(input: unknown, { signal, scope, onOutput, onSurface }: CallOptions): Promise<string> {
    const { command, timeout_secs: asked, background } = parseArguments(shellSchema, input);
    const { shell } = this;
    const { workerLifetimeMs, maxTimeoutMs } = this.#limits;
    const timeoutMs = this.#timeoutMs(asked);
    const io = { regime: 'capture', mergeStderr: true, onOutput, onSurface } as const;
    // A background command is checked as a turn, so that it too waits for the calls before it.
    const turn = await evalTurn(shell, command, {
      io,
      scope,
      signal,
      timeoutMs,
      workerLifetimeMs,
      checkOnly: background,
    });
    if (background && turn.status === 0) {
      const worker = shell.spawn(command, { lifetimeMs: Math.min((asked ?? Infinity) * 1000, workerLifetimeMs) });
      this.#workers.track([worker]);
      return `[started worker ${worker.id}. Use the worker tool to wait for it, read its output or cancel it]`;
    }

    this.#workers.track(turn.workers.flatMap(({ id }) => shell.worker(id) ?? []));
    const text = describeTurn(turn, {
      timeoutSecs: timeoutMs / 1000,
      maxTimeoutSecs: maxTimeoutMs / 1000,
      storedAs: this.#store.nextId,
      running: shell.workers(),
    });
    const lost = signal?.aborted && turn.kind !== 'skipped';
    if (lost || text.includes(this.#store.nextId)) {
      const output = outputOf(turn);
      // A protocol may drop the result of a cancelled request, so that is stored too.
      if (lost || isCapped(output))
        this.#store.add(
          output,
          `${lost ? 'the cancelled command ' : ''}${JSON.stringify(command.slice(0, 60).toWellFormed())}`,
        );
    }
    return joinLines(text, this.#limits.confinement.explain(text, turn.status !== 0));
  }
}

/** The definitions that tools with these options have, wherever they start. */
export function describeTools(options: ToolOptions): readonly ToolDefinition[] {
  const { language, maxTimeoutMs, workerLifetimeMs, ...rest } = withDefaults(options);
  // An idle shell holds nothing.
  const names = language === 'ral' ? createShell({ language }).vocabulary().commands : [];
  return shellDefinitions(
    language ?? 'bash',
    // It needs a host that shows lines as they come.
    names.filter((name) => name !== 'watch'),
    maxTimeoutMs / 1000,
    workerLifetimeMs / 1000,
    confinementOf(rest).description,
  );
}

function withDefaults(options: ToolOptions) {
  const { maxTimeoutMs = 600_000, workerLifetimeMs = 3_600_000, profile = 'workspace' } = options;
  for (const [name, value] of Object.entries({ maxTimeoutMs, workerLifetimeMs })) {
    if (typeof value !== 'number' || !(value > 0))
      throw new RangeError(`${name} must be more than zero milliseconds, but it is ${value}`);
  }
  return { ...options, maxTimeoutMs, workerLifetimeMs, profile };
}

/**
 * Shell tools for a model, with a shell of their own. The profile is `workspace` unless you choose another.
 *
 * @example
 * await using tools = createTools({ cwd: '/srv/app' });
 * const { text } = await tools.call('shell', { command: 'npm test' }, { signal });
 */
export function createTools(options: ToolOptions = {}): Toolset {
  const { maxTimeoutMs, workerLifetimeMs, env = process.env, ...rest } = withDefaults(options);
  const shell = createShell({ ...rest, env: unattendedEnvironment(env) });
  return new Toolset(shell, describeTools(options), {
    confinement: confinementOf(rest),
    maxTimeoutMs,
    workerLifetimeMs,
  });
}
