import { BoundedBuffer, type Excerpt } from '../effects/output/bounded-buffer.ts';
import { LONGEST_TIMER_MS } from '../effects/reaper.ts';
import type { OwnerCommand, ScopeCommand } from '../machines/commands.ts';
import type { Id } from '../machines/ids.ts';
import type { Engine } from './engine.ts';
import { matcher, type Until } from './matcher.ts';
import { abortSignal, bytesOrText, duration, integerUpTo, knownKeys, refuse } from './options.ts';
import { type Ending, endingOf, leftoversOf, rejectionsOf, type WorkerInfo } from './outcome.ts';
import type { Task } from './task.ts';
import { onAbort } from './token.ts';

/** A worker as it is now. `status` is null while it runs, and for leftovers whose statuses the system did not give. */
export interface WorkerStatus extends WorkerInfo, Ending {
  readonly state: 'running' | 'stopped' | 'finished' | 'disowned';
  readonly done: boolean;
}

export interface WaitOptions {
  /** Ends the wait once the output holds this. Output from before the call counts. A function gives the match, or null. */
  readonly until?: Until;
  /** Search only the output from here on. */
  readonly cursor?: number;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export interface WaitResult extends WorkerStatus {
  readonly reason: 'matched' | 'done' | 'timeout' | 'aborted';
  /** The text that `until` matched. */
  readonly match: string | null;
}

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
    engine.performers.set(id, { perform: (command) => this.#perform(command) });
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

  /** Writes to its stdin. Gives false when that is closed, as it always is for a worker that a turn left. */
  write(data: string | Uint8Array): boolean {
    bytesOrText('data', data);
    if (this.#task.processes.feed.ended) return false;
    this.#task.processes.feed.write(data);
    return true;
  }

  closeStdin(): void {
    this.#task.processes.feed.end();
  }

  /** Waits for it to end, or for `until`. Giving up the wait spares the worker. */
  async wait(options: WaitOptions = {}): Promise<WaitResult> {
    knownKeys('wait', options, ['until', 'cursor', 'timeoutMs', 'signal']);
    const { until, signal } = options;
    const giveUpAt = performance.now() + (duration('timeoutMs', options.timeoutMs) ?? Infinity);
    abortSignal(signal);
    if (until !== undefined && typeof until !== 'string' && typeof until !== 'function' && !(until instanceof RegExp)) {
      refuse('until', 'a RegExp, a string or a function', until);
    }
    const find = until === undefined ? undefined : matcher(until);

    return new Promise((resolve, reject) => {
      let timer: NodeJS.Timeout | undefined;
      const end = (reason: WaitResult['reason'], match: string | null = null): void => {
        this.#watchers.delete(watcher);
        clearTimeout(timer);
        unfollow?.();
        resolve({ ...this.poll(), reason, match });
      };
      const search = (text: string): boolean => {
        let match: string | null;
        try {
          match = find?.(text) ?? null;
        } catch (error) {
          reject(error);
          match = '';
        }
        if (match !== null) end('matched', match);
        return match !== null;
      };
      const watcher = (bytes: Buffer | null): unknown => (bytes ? find && search(bytes.toString()) : end('done'));
      const tick = (): void => {
        const leftMs = giveUpAt - performance.now();
        if (leftMs <= 0) end('timeout');
        else if (leftMs < Infinity) timer = setTimeout(tick, Math.min(leftMs, LONGEST_TIMER_MS));
      };
      const unfollow = signal && onAbort(signal, () => end('aborted'));
      this.#watchers.add(watcher);

      if (find && search(this.read(options.cursor).text)) return;
      if (this.#final) end('done');
      else if (signal?.aborted) end('aborted');
      else tick();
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
  }

  #finish(verdict: Extract<OwnerCommand, { type: 'finishWorker' }>): void {
    const { kind } = verdict;
    const task = this.#task;
    const ending =
      kind === 'leftovers'
        ? endingOf(kind, verdict, leftoversOf(task.evaluation), [])
        : endingOf(kind, verdict, task.evaluation, [...rejectionsOf(kind, task.compiled), ...task.warnings]);
    task.processes.pump.end();
    task.end({ tidy: !verdict.disowned });
    this.#final = { ...this.info(), state: verdict.disowned ? 'disowned' : 'finished', done: true, ...ending };
    this.#engine.performers.delete(this.id);
    this.#onFinished();
    for (const watcher of this.#watchers) watcher(null);
  }
}
