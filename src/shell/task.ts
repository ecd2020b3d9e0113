import type { Wiring } from '../effects/backends/backend.ts';
import type { Launch } from '../effects/children/launch.ts';
import { Feed } from '../effects/output/feed.ts';
import { Pump, type Sink } from '../effects/output/pump.ts';
import {
  type Compiled,
  type Diagnostic,
  type Evaluation,
  type LanguageSession,
  type Prepared,
  type Program,
  type RunningChild,
  type Source,
  type TaskPort,
  TurnError,
} from '../languages/port.ts';
import type { Id } from '../machines/ids.ts';
import type { Engine } from './engine.ts';

export interface TaskPlan {
  readonly id: Id;
  readonly source: Source;
  readonly foreground: boolean;
  readonly stdin: Extract<Wiring['stdin'], string>;
  readonly output: Wiring['output'];
  readonly mergeStderr: boolean;
  readonly sink: Sink;
}

const LABEL_LENGTH = 120;

/** The start of a source, on one line, to name it in the journal and in lists of workers. */
export function labelOf({ bytes, path }: Source): string {
  const text = path ?? bytes.toString('utf8', 0, 8 * LABEL_LENGTH);
  const characters = [...text.replace(/[\s\p{Cc}]+/gu, ' ').trim()];
  return characters.length > LABEL_LENGTH ? `${characters.slice(0, LABEL_LENGTH - 1).join('')}…` : characters.join('');
}

function failed(error: unknown): Evaluation {
  const status = error instanceof TurnError ? error.status : 1;
  return { result: { type: 'error', status, message: (error as Error).message }, signal: null };
}

/** The evaluation of one source. A turn may hand it to a worker while it runs. */
export class Task implements TaskPort {
  readonly pump: Pump;
  readonly feed = new Feed();
  readonly mergeStderr: boolean;
  readonly diagnostics: Diagnostic[] = [];
  foreground: boolean;
  terminal = false;
  cancelled = false;
  compiled: Compiled | undefined;
  evaluation: Evaluation | undefined;

  readonly #engine: Engine;
  readonly #plan: TaskPlan;
  readonly #onCancel: (() => void)[] = [];
  readonly #onEnd: (() => void)[] = [];

  constructor(engine: Engine, plan: TaskPlan) {
    this.#engine = engine;
    this.#plan = plan;
    this.foreground = plan.foreground;
    this.mergeStderr = plan.mergeStderr;
    this.pump = new Pump(plan.sink);
  }

  /** What goes wrong around the source, such as a missing bash, is the result of a turn that ran. */
  async compile(session: LanguageSession): Promise<void> {
    const { id, source } = this.#plan;
    try {
      this.compiled = await session.compile(source, this);
    } catch (error) {
      this.compiled = { kind: 'program', singleCommand: false, evaluate: () => Promise.reject(error) };
    }
    if (this.compiled.kind === 'static' && !this.cancelled) this.diagnostics.push(...this.compiled.diagnostics);
    this.#engine.dispatch({ type: this.compiled.kind === 'static' ? 'task.rejected' : 'task.compiled', id });
  }

  async evaluate(): Promise<void> {
    if (this.compiled?.kind === 'program') this.evaluation = await this.compiled.evaluate().catch(failed);
    this.#engine.dispatch({ type: 'task.evaluated', id: this.#plan.id });
  }

  cancel(): void {
    this.cancelled = true;
    for (const listener of this.#onCancel.splice(0)) listener();
  }

  /** Tidying up can wait until the caller has its result. */
  end(): void {
    this.feed.end();
    setImmediate(() => {
      for (const listener of this.#onEnd.splice(0)) listener();
    });
  }

  onCancel(listener: () => void): void {
    this.#onCancel.push(listener);
  }

  onEnd(listener: () => void): void {
    this.#onEnd.push(listener);
  }

  prepare(program: Program): Prepared {
    const { stdin, output } = this.#plan;
    return this.#engine.supervisor.prepare(program, { stdin, output, terminal: this.terminal });
  }

  accepts(process: Prepared): boolean {
    const { usable, wiring } = process as Launch;
    const { stdin, output } = this.#plan;
    return usable && wiring.stdin === stdin && wiring.output === output && wiring.terminal === this.terminal;
  }

  start(process: Prepared): RunningChild {
    const launch = process as Launch;
    const child = this.#engine.mint('child');
    const running = this.#engine.supervisor.enlist(child, launch, this);
    this.#engine.dispatch({ type: 'task.childRequested', id: this.#plan.id, child, name: launch.program.argv[0] });
    return running;
  }
}
