import { constants } from 'node:os';
import type { TerminalSize } from '../effects/backends/backend.ts';
import { BoundedBuffer, type Excerpt } from '../effects/output/bounded-buffer.ts';
import type { Screen } from '../effects/terminal/emulator.ts';
import type { Terminal } from '../effects/terminal/terminal.ts';
import type { Activity } from '../effects/watching/activity.ts';
import type { OwnerCommand, ScopeCommand } from '../machines/commands.ts';
import type { Id } from '../machines/ids.ts';
import type { Engine } from './engine.ts';
import { matcher, type Until } from './matcher.ts';
import {
  abortSignal,
  bytesOrText,
  duration,
  integerUpTo,
  knownKeys,
  optional,
  refuse,
  terminalSize,
} from './options.ts';
import {
  callSafely,
  type Ending,
  endingOf,
  leftoversOf,
  rejectionsOf,
  statusOf,
  threw,
  type WorkerInfo,
} from './outcome.ts';
import type { Task } from './task.ts';
import { onAbort } from './token.ts';

/**
 * A worker as it is now. `status` is null while it runs. It stays null for processes that a turn left behind, if the
 * system did not say how they ended.
 */
export interface WorkerStatus extends WorkerInfo, Ending {
  readonly state: 'running' | 'stopped' | 'finished' | 'disowned';
  readonly done: boolean;
}

export interface WaitOptions {
  /** Ends the wait once the output holds this. Output from before the call counts. A function gives the match, or null. */
  readonly until?: Until;
  /** Search only the output from here on. */
  readonly cursor?: number;
  /** Ends the wait once it has read all that was written to it, and asks for more. */
  readonly input?: boolean;
  /** Ends the wait once one of its own processes listens on this TCP port, or on any. */
  readonly port?: number | boolean;
  /** Ends the wait once the command itself has ended, though what it started may still run. */
  readonly leader?: boolean;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export interface WaitResult extends WorkerStatus {
  readonly reason: 'matched' | 'input' | 'listening' | 'leader' | 'done' | 'timeout' | 'aborted';
  /** The text that `until` matched. */
  readonly match: string | null;
  /** With `leader`: the command's own exit status. */
  readonly leaderStatus?: number;
  /** With `listening`. */
  readonly port?: number;
  /** With `input`: the kernel would not say, so this rests on quiet and the terminal's modes. */
  readonly guess?: boolean;
}

/** Signals that programs use as messages, for example to reload their settings. */
const MESSAGES = ['SIGHUP', 'SIGUSR1', 'SIGUSR2', 'SIGALRM'];

const NO_VERDICT = { cause: null, unstoppable: [] };

/**
 * Work under the shell's durable root, which no foreground cancel reaches.
 *
 * @example
 * const server = shell.spawn('npm run dev');
 * await server.wait({ until: /listening/, timeoutMs: 30_000 });
 * await server.cancel();
 */
export class Worker {
  readonly id: Id;
  readonly name: string;
  /** The numbers that bash's `jobs` gives its jobs, for a worker that a turn left. */
  readonly jobs: readonly number[];
  readonly #engine: Engine;
  readonly #task: Task;
  readonly #output: BoundedBuffer;
  /** Hears each piece of output, and null at the end. */
  readonly #watchers = new Set<(bytes: Buffer | null) => void>();
  readonly #askers = new Set<(guess: boolean) => void>();
  readonly #onFinished: () => void;
  #onStop: (() => void) | undefined;
  #final: WorkerStatus | undefined;

  /** @internal */
  constructor(engine: Engine, id: Id, name: string, task: Task, onFinished: () => void) {
    this.id = id;
    this.name = name;
    this.#engine = engine;
    this.#task = task;
    this.#onFinished = onFinished;
    this.#output = new BoundedBuffer(engine.settings.maxOutputBytes);
    task.processes.pump.sink = (_, bytes) => {
      this.#output.write(bytes);
      for (const watcher of this.#watchers) watcher(bytes);
    };
    engine.performers.set(id, { perform: (command: OwnerCommand | ScopeCommand) => this.#perform(command) });
    this.jobs = task.handOver({
      name,
      state: () => this.poll().state,
      resume: (foreground) => this.resume({ foreground }),
      disown: () => this.disown(),
    });
  }

  /** @internal */
  info(): WorkerInfo {
    return { id: this.id, name: this.name, processes: this.#task.processes.shown(this.#engine.processesOf(this.id)) };
  }

  poll(): WorkerStatus {
    return (
      this.#final ?? {
        ...this.info(),
        state: this.#engine.isStopped(this.id) ? 'stopped' : 'running',
        done: false,
        ...endingOf('runtime', NO_VERDICT, undefined, []),
      }
    );
  }

  /** Both streams, interleaved, from `cursor` onwards. Pass the result's cursor to read on. */
  read(cursor = 0): Excerpt {
    return this.#output.read(integerUpTo('cursor', cursor, Number.MAX_SAFE_INTEGER));
  }

  /** Calls back with each piece of output from now on. Gives what stops that, as does a throw. */
  onOutput(listener: (text: string) => void): () => void {
    if (typeof listener !== 'function') refuse('listener', 'a function', listener);
    const stop = (): boolean => this.#watchers.delete(watcher);
    const onError = (error: unknown): unknown => stop() && this.#task.warnings.push(threw('onOutput', error));
    const watcher = (bytes: Buffer | null): unknown => bytes && callSafely(() => listener(bytes.toString()), onError);
    this.#watchers.add(watcher);
    return stop;
  }

  /** Writes to its stdin. Gives false when that is closed, as it is for what a turn left with no terminal and no `yieldOnInput`. */
  write(data: string | Uint8Array): boolean {
    bytesOrText('data', data);
    if (this.#task.processes.feed.ended) return false;
    this.#task.processes.feed.write(data);
    this.#task.processes.observer.stir();
    return true;
  }

  /** Until its timeout or its lifetime stops it. Null if it has neither, or has ended. */
  get remainingMs(): number | null {
    return this.#engine.remainingMs(this.id);
  }

  get hasTerminal(): boolean {
    return this.#task.processes.terminal !== undefined;
  }

  /** Presses keys on its terminal, such as `enter`, `up`, `f2`, `ctrl+c` or `q`. */
  press(...keys: string[]): boolean {
    const terminal = this.#terminal('press');
    const sequences = keys.map(
      (key) =>
        terminal.sequenceFor(String(key)) ??
        refuse('each key', 'a name such as enter, up, f2 or ctrl+c, or one character', key),
    );
    return this.write(sequences.join(''));
  }

  resize(size: Partial<TerminalSize>): void {
    const terminal = this.#terminal('resize');
    terminal.resize(terminalSize({ ...size }, terminal.size) as TerminalSize);
  }

  /** What its terminal shows. It stays readable after the end. */
  async screen(): Promise<Screen> {
    return this.#terminal('screen').screen();
  }

  /** Sends a signal to its terminal's foreground program, or with no terminal to all its processes. It is no cancel. */
  signal(signal: NodeJS.Signals): void {
    if (!Object.hasOwn(constants.signals, signal)) refuse('signal', 'a name such as SIGINT', signal);
    if (!this.#final) this.#engine.dispatch({ type: 'worker.signalled', id: this.id, signal });
  }

  /** What each of its processes is doing. */
  async activity(): Promise<Activity[]> {
    return this.#task.processes.observer.activity(this.#task.grant.confines, Infinity);
  }

  /** On a terminal this is Ctrl-D. */
  closeStdin(): void {
    this.#task.processes.feed.end();
  }

  /** Waits for it to end, or for `until`. Giving up the wait spares the worker. */
  async wait(options: WaitOptions = {}): Promise<WaitResult> {
    knownKeys('wait', options, ['until', 'cursor', 'input', 'port', 'leader', 'timeoutMs', 'signal']);
    const { until, input, port, leader, signal } = options;
    optional('leader', leader, 'boolean');
    optional('input', input, 'boolean');
    if (typeof port !== 'boolean') integerUpTo('port', port ?? 0, 65_535);
    const { clock } = this.#engine;
    const giveUpAt = clock.now() + (duration('timeoutMs', options.timeoutMs) ?? Infinity);
    abortSignal(signal);
    if (until !== undefined && typeof until !== 'string' && typeof until !== 'function' && !(until instanceof RegExp)) {
      refuse('until', 'a RegExp, a string or a function', until);
    }
    const find = until === undefined ? undefined : matcher(until);

    return new Promise((resolve, reject) => {
      let stopTimer: (() => void) | undefined;
      const end = (reason: WaitResult['reason'], found?: Partial<WaitResult>): void => {
        this.#watchers.delete(watcher);
        this.#askers.delete(onAsked);
        for (const stop of stops) stop();
        stopTimer?.();
        unfollow?.();
        resolve({ ...this.poll(), reason, match: null, ...found });
      };
      const search = (text: string): boolean => {
        let match: string | null;
        try {
          match = find?.(text) ?? null;
        } catch (error) {
          reject(error);
          match = '';
        }
        if (match !== null) end('matched', { match });
        return match !== null;
      };
      const watcher = (bytes: Buffer | null): unknown => (bytes ? find && search(bytes.toString()) : onEnded());
      const onEnded = (): void => (leader && this.#task.evaluation ? onEvaluated() : end('done'));
      const tick = (): void => {
        const leftMs = giveUpAt - clock.now();
        if (leftMs <= 0) end('timeout');
        else if (leftMs < Infinity) stopTimer = clock.after(leftMs, tick);
      };
      const onEvaluated = (): void => {
        const result = this.#task.evaluation?.result;
        if (result) end('leader', { leaderStatus: statusOf(result) });
      };
      const onAsked = (guess: boolean): void => end('input', { guess });
      const stops: (() => void)[] = [];
      const unfollow = signal && onAbort(signal, () => end('aborted'));
      this.#watchers.add(watcher);

      if (find && search(this.read(options.cursor).text)) return;
      if (this.#final || (leader && this.#task.evaluation)) onEnded();
      else if (signal?.aborted) end('aborted');
      else {
        if (leader) stops.push(this.#task.onEvaluated(onEvaluated));
        if (input) this.#askers.add(onAsked);
        if (input) stops.push(this.#task.reportAsking());
        if (port)
          stops.push(this.#task.processes.observer.onListening(port, (found) => end('listening', { port: found })));
        tick();
      }
    });
  }

  /** Cancels it with Explicit, and resolves once its processes are dead. */
  async cancel(): Promise<WorkerStatus> {
    if (!this.#final) this.#engine.dispatch({ type: 'scope.cancelled', id: this.id, cause: 'explicit' });
    await this.wait();
    return this.poll();
  }

  /** Continues a stopped job. In the foreground it gets the terminal, and this resolves when it ends or stops again. */
  async resume({ foreground = false }: { readonly foreground?: boolean } = {}): Promise<WorkerStatus> {
    if (this.#final) return this.#final;
    const stopsAgain = new AbortController();
    this.#onStop = () => stopsAgain.abort();
    this.#engine.dispatch({ type: 'worker.resumed', id: this.id, foreground: Boolean(foreground) });
    if (foreground) await this.wait({ signal: stopsAgain.signal });
    return this.poll();
  }

  /** Lets it outlive the shell and the host, which may exit once this resolves. Its later output is dropped. */
  async disown(): Promise<void> {
    if (!this.#final) this.#engine.dispatch({ type: 'worker.disowned', id: this.id });
    await this.wait();
    await this.#engine.supervisor.tidy();
  }

  #perform(command: OwnerCommand | ScopeCommand): void {
    if (command.type === 'reportStop') this.#onStop?.();
    else if (command.type === 'finishWorker') this.#finish(command);
    else if (command.type === 'announce') this.#task.noteCause(command.cause);
    else if (command.type === 'reportAsking') for (const asker of this.#askers) asker(command.guess);
    else if (command.type === 'passOn') this.#passOn(command.signal as NodeJS.Signals);
  }

  #passOn(signal: NodeJS.Signals): void {
    const { compiled, evaluation, processes } = this.#task;
    const onlyWaits = compiled?.kind === 'program' && compiled.onlyWaits === true && !evaluation;
    processes.observer.signal(signal, onlyWaits && MESSAGES.includes(signal));
  }

  #terminal(method: string): Terminal {
    const { terminal } = this.#task.processes;
    if (!terminal) throw new Error(`${method} needs a terminal; start it with terminal: true`);
    return terminal;
  }

  #finish(verdict: Extract<OwnerCommand, { type: 'finishWorker' }>): void {
    const { kind } = verdict;
    const task = this.#task;
    const ending =
      kind === 'leftovers'
        ? endingOf(kind, verdict, leftoversOf(task.evaluation), [])
        : endingOf(kind, verdict, task.evaluation, [...rejectionsOf(kind, task.compiled), ...task.warnings]);
    task.processes.finish();
    task.end({ tidy: !verdict.disowned });
    this.#final = {
      ...this.info(),
      state: verdict.disowned ? 'disowned' : 'finished',
      done: true,
      ...ending,
      ...(verdict.cause && task.findings),
    };
    this.#engine.performers.delete(this.id);
    this.#onFinished();
    for (const watcher of this.#watchers) watcher(null);
  }
}
