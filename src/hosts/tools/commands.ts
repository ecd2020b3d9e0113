import { type Exchange, evalTurn, type Shell, type TurnOutcome, type Worker } from '../../index.ts';
import type { ShellRequest } from './definitions.ts';
import type { Answer } from './results.ts';
import type { OutputStore } from './store.ts';
import { doings, outputOf, seconds, statusOf, stillRunning, terminalHint, unstoppable, verdict } from './wording.ts';
import { TERMINAL_COLUMNS, type WorkerDesk } from './workers.ts';

/**
 * A background command is watched while it starts, so that an early failure is told at once. These are the time between
 * two checks, and the longest that it is watched.
 */
const [WATCHING_STEP_MS, LONGEST_WATCHING_MS] = [60, 1500];
const DEFAULT_TIMEOUT_MS = 600_000;

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
  readonly scope?: Exchange | undefined;
  /** The command's raw output as it comes. */
  readonly onOutput?: ((text: string) => void) | undefined;
  readonly onSurface?: ((value: unknown) => void) | undefined;
}

export interface Times {
  readonly yieldAfterMs: number;
  readonly timeoutMs: number | undefined;
  readonly maxTimeoutMs: number;
  readonly workerLifetimeMs: number;
}

export const usualTimeoutMs = ({ timeoutMs = DEFAULT_TIMEOUT_MS, maxTimeoutMs }: Times): number =>
  Math.min(timeoutMs, maxTimeoutMs);

export const eitherSignal = ({ signal, scope }: CallOptions): AbortSignal | undefined =>
  signal && scope ? AbortSignal.any([signal, scope.signal]) : (signal ?? scope?.signal);

const aborted = (signal: AbortSignal | undefined): Promise<unknown> =>
  new Promise((resolve) =>
    signal?.aborted ? resolve(undefined) : signal?.addEventListener('abort', resolve, { once: true }),
  );

/** @internal The `shell` tool. Its calls run in the order of their arrival, and each counts its time from then. */
export class CommandDesk {
  readonly #shell: Shell;
  readonly #times: Times;
  readonly #store: OutputStore;
  readonly #workers: WorkerDesk;
  #queue: Promise<unknown> | undefined;
  /** The worker that the latest call to yield became. */
  #lastYield: { readonly id: string } | undefined;

  constructor(shell: Shell, times: Times, store: OutputStore, workers: WorkerDesk) {
    this.#shell = shell;
    this.#times = times;
    this.#store = store;
    this.#workers = workers;
  }

  perform(request: ShellRequest, options: CallOptions, answerAt: number): Promise<Answer> {
    if (request.command === undefined && !request.restart) throw new Error('invalid arguments: command is missing');
    const before = this.#queue;
    const answer = before ? this.#after(before, request, options, answerAt) : this.#run(request, options, answerAt);
    const queue = Promise.allSettled([before, answer]).then(() => {
      if (this.#queue === queue) this.#queue = undefined;
    });
    this.#queue = queue;
    return answer;
  }

  async #after(
    before: Promise<unknown>,
    request: ShellRequest,
    options: CallOptions,
    answerAt: number,
  ): Promise<Answer> {
    const yieldBefore = this.#lastYield;
    // An interrupt cancels only the scopes that exist. A call that is waiting in the queue has no turn yet, so it gets
    // an exchange at once.
    const own = options.scope ? undefined : this.#shell.scope();
    const scoped = { ...options, scope: options.scope ?? own };
    const signal = eitherSignal(scoped);
    try {
      await Promise.race([before, aborted(signal)]);
      if (signal?.aborted)
        return { status: 130, cause: scoped.scope?.cause ?? 'explicit', notes: ['[not started: cancelled]'] };
      if (this.#lastYield === yieldBefore) return await this.#run(request, scoped, answerAt);
      return {
        notes: [
          `[not started, because the command before it has not finished, and goes on as worker ${this.#lastYield?.id}. Wait for that, or send this again]`,
        ],
      };
    } finally {
      own?.cancel();
    }
  }

  async #run(
    request: ShellRequest,
    { signal, scope, onOutput, onSurface }: CallOptions,
    answerAt: number,
  ): Promise<Answer> {
    const { command = '', timeout_secs: asked, background, terminal = false, restart } = request;
    const shell = this.#shell;
    const { workerLifetimeMs, maxTimeoutMs } = this.#times;
    if (restart) await shell.reset();
    const restarted = restart && `[the shell was restarted, in ${shell.cwd}]`;
    if (restart && !command) return { status: 0, notes: [restarted, stillRunning(shell.workers())] };

    // A session at a terminal lasts as long as a worker, unless someone has said otherwise.
    const usualMs = terminal && !this.#times.timeoutMs ? maxTimeoutMs : usualTimeoutMs(this.#times);
    const timeoutMs = asked ? Math.min(asked * 1000, maxTimeoutMs) : usualMs;
    const leftMs = Math.max(answerAt - this.#shell.now(), 0);
    const yielding = !background && {
      terminal,
      yieldOnInput: terminal,
      yieldAfterMs: timeoutMs > leftMs ? leftMs : undefined,
    };
    const from = shell.cwd;
    // A background command is checked as a turn, so that a cancel or a syntax error stops it from starting.
    const turn = await evalTurn(shell, command, {
      io: { regime: 'capture', mergeStderr: true, onOutput, onSurface, ...yielding },
      scope,
      signal,
      timeoutMs,
      workerLifetimeMs,
      checkOnly: background,
    });
    const left = turn.workers.flatMap(({ id }) => shell.worker(id) ?? []);
    this.#workers.track(left);

    let answer: Answer;
    if (background && turn.status === 0) {
      const worker = shell.spawn(command, {
        terminal,
        lifetimeMs: Math.min(asked ? asked * 1000 : Infinity, workerLifetimeMs),
      });
      await this.#watchStart(worker, Math.min(answerAt, this.#shell.now() + LONGEST_WATCHING_MS), signal);
      answer = await this.#workers.report(worker, { how: `started worker ${worker.id}; `, signal });
    } else if (turn.kind === 'yielded') answer = await this.#yielded(turn, left[0] as Worker, signal);
    else answer = await this.#ended(turn, request, timeoutMs, signal?.aborted === true);

    const hasFailed = !terminal && answer.status !== 0 && answer.status !== null;
    const others = shell.workers().filter(({ id }) => id !== answer.worker);
    const moved = shell.cwd !== from && `[the directory is now ${shell.cwd}]`;
    return {
      ...answer,
      notes: [restarted, ...answer.notes, hasFailed && terminalHint(answer.output ?? ''), moved, stillRunning(others)],
    };
  }

  async #watchStart(worker: Worker, endAt: number, signal: AbortSignal | undefined): Promise<void> {
    for (let isBusy = true; isBusy && this.#shell.now() < endAt; ) {
      const { reason } = await worker.wait({ input: true, timeoutMs: WATCHING_STEP_MS, signal });
      const activity = await worker.activity();
      isBusy = reason === 'timeout' && (activity.length === 0 || activity.some(({ doing }) => doing === 'running'));
    }
  }

  async #yielded(turn: TurnOutcome, worker: Worker, signal: AbortSignal | undefined): Promise<Answer> {
    this.#lastYield = { id: worker.id };
    const answer = await this.#workers.report(worker, {
      how: `it goes on as worker ${worker.id}; `,
      earlier: turn.stdout,
      signal,
    });
    const stop =
      worker.remainingMs === null || answer.waiting ? '' : ` It will be stopped in ${seconds(worker.remainingMs)}.`;
    return {
      ...answer,
      notes: [...answer.notes, `[its changes to the directory and variables will not carry over.${stop}]`],
    };
  }

  async #ended(
    turn: TurnOutcome,
    { command = '', terminal }: ShellRequest,
    timeoutMs: number,
    cancelled: boolean,
  ): Promise<Answer> {
    // MCP drops the result of a cancelled request, so its output is stored, where the model can read it later.
    const keep = cancelled && turn.kind !== 'skipped';
    const about = `${keep ? 'the cancelled command ' : ''}${JSON.stringify(command.slice(0, 60).toWellFormed())}`;
    const shown = await this.#store.show(outputOf(turn), about, {
      keep,
      columns: terminal ? TERMINAL_COLUMNS : undefined,
    });
    const said = verdict(turn, timeoutMs, timeoutMs < this.#times.maxTimeoutMs);
    return {
      ...shown,
      status: statusOf(turn),
      cause: turn.cause,
      notes: [shown.remark, said, doings(turn.activity, 'it was doing this'), unstoppable(turn)],
    };
  }
}
