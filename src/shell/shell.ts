import type { BackendName } from '../effects/backends/backend.ts';
import type { Capabilities } from '../effects/grants/grant.ts';
import type { JournalEntry } from '../effects/journal/format.ts';
import { claimSignals } from '../effects/signals.ts';
import type { Limits } from '../effects/watching/limits.ts';
import type { Vocabulary } from '../languages/port.ts';
import type { Core } from './core.ts';
import type { Engine, Listener } from './engine.ts';
import type { Exchange } from './exchange.ts';
import { type Command, captureFrame, type Frame, type RunOptions, sourceOf } from './frame.ts';
import { labelOf } from './label.ts';
import {
  capabilities,
  duration,
  knownKeys,
  limits,
  optional,
  overlay,
  refuse,
  type TerminalOption,
  terminalSize,
} from './options.ts';
import type { Turn, TurnOutcome } from './outcome.ts';
import { plainTurn, submitTurn } from './turn.ts';
import type { Worker } from './worker.ts';

export interface SpawnOptions {
  /** By default, the start of its source. */
  readonly name?: string;
  /** It is cancelled after this long, with the cause `deadline`. */
  readonly lifetimeMs?: number;
  readonly capabilities?: Capabilities;
  readonly terminal?: TerminalOption;
  readonly limits?: Limits;
  /** More variables, for this worker alone. */
  readonly env?: Readonly<Record<string, string>>;
  /** Its directory, from the shell's. */
  readonly cwd?: string;
  /** Gets all of its output as it comes. */
  readonly onOutput?: (text: string) => void;
}

/** @internal */
export let coreOf: (shell: Shell) => Core;

/** A shell, as made by `createShell`: a directory and variables that last, a queue of turns, and background workers. */
export class Shell {
  readonly #core: Core;

  static {
    coreOf = (shell) => (shell instanceof Shell ? shell.#core : refuse('shell', 'from createShell()', shell));
  }

  /** @internal */
  constructor(core: Core) {
    this.#core = core;
  }

  /** The directory in which the next turn will start. */
  get cwd(): string {
    return this.#core.interpreter.cwd;
  }

  get backend(): BackendName {
    return this.#core.engine.settings.backend.name;
  }

  /**
   * Runs a source as a turn, after those already submitted, and captures its output.
   * A failure or a cancel is a result. Only misuse rejects.
   *
   * @example
   * const { status, stdout, cause } = await shell.run('npm test', { timeoutMs: 60_000 });
   */
  run(source: Command, options: RunOptions & { readonly encoding: 'buffer' }): Promise<Turn<Buffer>>;
  run(source: Command, options?: RunOptions): Promise<Turn>;
  async run(source: Command, options: RunOptions = {}): Promise<Turn<string | Buffer>> {
    return plainTurn(await evalTurn(this, source, captureFrame(options)), options);
  }

  /** Starts a worker at once, on a copy of the present state. Its stdin stays open for `write`. */
  spawn(source: Command, options: SpawnOptions = {}): Worker {
    knownKeys('spawn', options, ['name', 'lifetimeMs', 'capabilities', 'terminal', 'limits', 'env', 'cwd', 'onOutput']);
    optional('onOutput', options.onOutput, 'function');
    optional('name', options.name, 'string');
    const lifetimeMs = duration('lifetimeMs', options.lifetimeMs);
    const checked = {
      ...sourceOf(source, { cwd: options.cwd }),
      env: overlay(options.env, options.terminal),
      lastStatus: this.#core.lastStatus,
    };
    const { interpreter, grant } = this.#core;
    const narrowed = grant.narrow(capabilities(options.capabilities), interpreter.cwd);
    const worker = this.#core.workforce.spawn(options.name ?? labelOf(checked), lifetimeMs, {
      compile: (task) => interpreter.compile(checked, task),
      grant: () => narrowed,
      stdin: 'pipe',
      mergeStderr: true,
      watch: undefined,
      terminal: terminalSize(options.terminal),
      limits: limits(options.limits),
    });
    if (options.onOutput) worker.onOutput(options.onOutput);
    return worker;
  }

  /** This shell's workers that are still running, oldest first. */
  workers(): Worker[] {
    return this.#core.workforce.running();
  }

  /** A running worker, or one of the last 16 to finish. */
  worker(id: string): Worker | undefined {
    return this.#core.workforce.find(id);
  }

  /** False when a source plainly has more lines to come, such as an `if` with no end. It is no turn, and runs nothing. */
  async isComplete(source: string): Promise<boolean> {
    return this.#core.interpreter.isComplete(sourceOf(source));
  }

  /** Puts the state back to what it was at the start. Workers are spared, and a running turn's changes are dropped. */
  reset(): Promise<void> {
    return this.#core.reset();
  }

  /** @internal The time by its clock, which is simulated when a harness is explored. */
  now(): number {
    return this.#core.engine.clock.now();
  }

  /** @internal For a live inspector. */
  pulse(): ReturnType<Engine['pulse']> {
    return this.#core.engine.pulse();
  }

  /** @internal A private folder that commands can read, and that goes with the shell. */
  sharedFolder(): string {
    return this.#core.engine.supervisor.scratch.shared();
  }

  /** The names that the next turn can use, for completion. */
  vocabulary(): Vocabulary {
    return this.#core.interpreter.vocabulary();
  }

  /** A new exchange: a scope for the turns and forks of one prompt. An earlier interrupt does not affect it. */
  scope(): Exchange {
    return this.#core.openExchange();
  }

  /** A copy of the state, with its own queue and root. It closes with `scope`, or else with this shell. */
  fork(options: { readonly scope?: Exchange; readonly capabilities?: Capabilities } = {}): Shell {
    knownKeys('fork', options, ['scope', 'capabilities']);
    return new Shell(this.#core.fork(options.scope, capabilities(options.capabilities)));
  }

  /**
   * Calls the listener for every later event of the original shell and all its forks. Returns a function that
   * unsubscribes.
   */
  subscribe(listener: Listener): () => void {
    if (typeof listener !== 'function') refuse('listener', 'a function', listener);
    return this.#core.engine.subscribe(listener);
  }

  /** From the first signal to SIGKILL. */
  get graceMs(): number {
    return this.#core.engine.settings.graceMs;
  }

  /** The latest 1,024 events of the original shell and all its forks. */
  recentEvents(): JournalEntry[] {
    return this.#core.engine.journal.recent();
  }

  /** Ctrl-C or Esc: stops the turns and exchanges that exist now. Workers and later turns are spared. */
  interrupt(): void {
    this.#core.engine.dispatch({ type: 'shell.interrupted', id: this.#core.id });
  }

  /** Stops everything with SIGTERM, then SIGKILL after the grace. Resolves once all is dead. */
  close(): Promise<void> {
    return this.#core.cancelRoot('explicit');
  }

  /** Ctrl-\: kills everything at once, and closes. */
  abort(): Promise<void> {
    return this.#core.cancelRoot('rootAbort');
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/**
 * Evaluates one turn under a frame. `shell.run` and every host go through this.
 *
 * @example
 * await evalTurn(shell, 'make', { io: { regime: 'inherit' }, hooks: { postExec: ({ status }) => log(status) } });
 */
export async function evalTurn(shell: Shell, source: Command | Uint8Array, frame: Frame): Promise<TurnOutcome> {
  return submitTurn(coreOf(shell), source, frame);
}

/**
 * Routes SIGINT to `interrupt`, SIGQUIT to `abort`, and SIGTERM and SIGHUP to `close`, until the
 * result is called or the shell has closed.
 *
 * @example
 * const detach = attachSignals(shell);
 */
export function attachSignals(shell: Shell): (() => void) & Disposable {
  const { id, engine, isFork, closed } = coreOf(shell);
  if (isFork) throw new Error('a fork cannot face signals; attach its trunk, and bind the fork to an exchange');
  const free = claimSignals((signal) => engine.dispatch({ type: 'signal.received', signal }));
  if (!free) throw new Error('a shell already faces signals; detach or close it first');
  let attached = true;
  const detach = (): void => {
    if (attached) engine.dispatch({ type: 'signals.detached', id });
    attached = false;
    free();
  };
  engine.dispatch({ type: 'signals.attached', id });
  void closed.then(detach);
  return Object.assign(detach, { [Symbol.dispose]: detach });
}
