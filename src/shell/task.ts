import { Grant } from '../effects/grants/grant.ts';
import type { Activity } from '../effects/watching/activity.ts';
import { type Limits, tighter } from '../effects/watching/limits.ts';
import {
  type Compiled,
  type Diagnostic,
  type Evaluation,
  type Heir,
  type TaskPort,
  TurnError,
} from '../languages/port.ts';
import type { Seat, TaskCommand } from '../machines/commands.ts';
import { heirOf, type Id } from '../machines/ids.ts';
import type { Cause } from '../machines/scope/cause.ts';
import type { Engine } from './engine.ts';
import { type Ending, statusOf } from './outcome.ts';
import { type StreamPlan, TaskProcesses } from './processes.ts';

export interface TaskPlan extends StreamPlan, Pick<TaskPort, 'watch' | 'surface' | 'spawnWorker'> {
  compile(task: TaskPort): Promise<Compiled>;
  /** Asked for when the task starts, since relative paths depend on the turns before it. */
  grant(): Grant;
  /** The grant of the shell whose state it may change. */
  readonly shellGrant?: Grant;
  readonly limits?: Limits | undefined;
}

type Moment = 'halt' | 'pierce' | 'evaluated' | 'end';

function failed(error: unknown): Evaluation {
  const status = error instanceof TurnError ? error.status : 1;
  return { result: { type: 'error', status, message: (error as Error).message }, signal: null };
}

/** The evaluation of one source. It changes only at the command of the machine that owns it, a turn's or a worker's. */
export class Task implements TaskPort {
  readonly id: Id;
  readonly processes: TaskProcesses;
  readonly mergeStderr: boolean;
  readonly watch: TaskPort['watch'];
  readonly spawnWorker: TaskPort['spawnWorker'];
  /** About things beside the source, such as a callback that threw. */
  readonly warnings: Diagnostic[] = [];

  readonly #engine: Engine;
  readonly #plan: TaskPlan;
  readonly #listeners: Record<Moment, (() => void)[]> = { halt: [], pierce: [], evaluated: [], end: [] };
  #seat: Seat = { foreground: false, terminal: false };
  #onHandOver: ((heir: Heir) => readonly number[]) | undefined;
  /** The turn or the worker that has it now. */
  #owner: Id;
  #findings: Partial<Ending> = {};
  readonly #stopWatching: (() => void)[] = [];
  #halted = false;
  #grant = Grant.ambient;
  #compiled: Compiled | undefined;
  #evaluation: Evaluation | undefined;

  constructor(engine: Engine, id: Id, plan: TaskPlan) {
    this.id = id;
    this.#owner = id;
    this.#engine = engine;
    this.#plan = plan;
    this.mergeStderr = plan.mergeStderr;
    this.watch = plan.watch;
    this.spawnWorker = plan.spawnWorker;
    this.processes = new TaskProcesses(engine, this, plan);
    engine.tasks.set(heirOf(id), this);
  }

  get seat(): Seat {
    return this.#seat;
  }

  get foreground(): boolean {
    return this.#seat.foreground;
  }

  get carries(): boolean {
    return this.foreground && !this.#grant.isStricterThan(this.#plan.shellGrant ?? this.#grant);
  }

  get cancelled(): boolean {
    return this.#halted;
  }

  get grant(): Grant {
    return this.#grant;
  }

  get compiled(): Compiled | undefined {
    return this.#compiled;
  }

  get evaluation(): Evaluation | undefined {
    return this.#evaluation;
  }

  get surface(): TaskPort['surface'] {
    return this.foreground ? this.#plan.surface : undefined;
  }

  perform(command: TaskCommand): void {
    switch (command.type) {
      case 'seat':
        [this.#seat, this.#owner] = [command, command.id];
        return;
      case 'compile':
        void this.#compile();
        return;
      case 'evaluate':
        void this.#evaluate();
        this.#mindLimits();
        return;
      case 'awaitAsking':
        this.#stopWatching.push(this.reportAsking());
        return;
      case 'halt':
        this.#halted = true;
        this.#notify('halt');
        return;
      case 'pierce':
        this.#notify('pierce');
    }
  }

  activity(): Activity[] {
    return this.processes.observer.activity(this.#grant.confines);
  }

  /** What its ending has to say of why it was stopped. */
  get findings(): Partial<Ending> {
    return this.#findings;
  }

  /** For when its owner is cancelled, before any signal. */
  noteCause(cause: Cause): void {
    if (cause === 'deadline' && !this.#findings.activity)
      this.#findings = { ...this.#findings, activity: this.activity() };
  }

  /** Tells the machines when it next asks for input. Gives what stops that. */
  reportAsking(): () => void {
    return this.processes.observer.onAsking((guess) =>
      this.#engine.dispatch({ type: 'task.asked', id: this.id, guess }),
    );
  }

  /**
   * Called when its turn, or the worker that took it over, has ended. Without `tidy` its files stay until the shell
   * closes, since a disowned process may still need them.
   */
  end({ tidy }: { tidy: boolean }): void {
    this.#engine.tasks.delete(heirOf(this.id));
    for (const stop of this.#stopWatching) stop();
    this.processes.feed.end();
    // Tidying up can wait until the caller has its result.
    if (tidy && this.#listeners.end.length > 0) setImmediate(() => this.#notify('end'));
  }

  onCancel(listener: () => void): void {
    this.#listeners.halt.push(listener);
  }

  onHandOver(listener: (heir: Heir) => readonly number[]): void {
    this.#onHandOver = listener;
  }

  /** Gives the numbers of the jobs that the heir stands for. */
  handOver(heir: Heir): readonly number[] {
    return this.#onHandOver?.(heir) ?? [];
  }

  onPierce(listener: () => void): void {
    this.#listeners.pierce.push(listener);
  }

  /** Gives what stops the listening. */
  onEvaluated(listener: () => void): () => void {
    this.#listeners.evaluated.push(listener);
    return () => {
      this.#listeners.evaluated = this.#listeners.evaluated.filter((each) => each !== listener);
    };
  }

  onEnd(listener: () => void): void {
    this.#listeners.end.push(listener);
  }

  /** What goes wrong around the source, such as a missing bash, is the result of a turn that ran. */
  async #compile(): Promise<void> {
    const { id } = this;
    let compiled: Compiled;
    try {
      this.#grant = this.#plan.grant();
      compiled = await this.#plan.compile(this);
    } catch (error) {
      compiled = { kind: 'program', singleCommand: false, evaluate: () => Promise.reject(error) };
    }
    this.#compiled = compiled;
    if (compiled.kind === 'static') this.#engine.dispatch({ type: 'task.rejected', id });
    else this.#engine.dispatch({ type: 'task.compiled', id, ...(compiled.shields && { shields: true }) });
  }

  async #evaluate(): Promise<void> {
    if (this.#compiled?.kind === 'program') this.#evaluation = await this.#compiled.evaluate().catch(failed);
    this.#engine.dispatch({
      type: 'task.evaluated',
      id: this.id,
      ...(this.#evaluation && { status: statusOf(this.#evaluation.result) }),
    });
    this.#notify('evaluated');
  }

  #mindLimits(): void {
    const limits = tighter(this.#engine.settings.limits, this.#plan.limits);
    if (Math.min(limits.memoryBytes, limits.processes) === Infinity) return;
    const stop = this.processes.observer.onPassing(limits, (limit) => {
      if (this.#halted) return;
      const most = limit === 'memory' ? `${limits.memoryBytes} bytes of memory` : `${limits.processes} processes`;
      this.#findings = { limit, error: `stopped for passing its limit of ${most}` };
      this.#engine.dispatch({ type: 'scope.cancelled', id: this.#owner, cause: 'explicit', limit });
    });
    this.#stopWatching.push(stop);
  }

  #notify(moment: Moment): void {
    for (const listener of this.#listeners[moment].splice(0)) listener();
  }
}
