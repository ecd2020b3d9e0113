import type { Capabilities, Grant } from '../effects/grants/grant.ts';
import type { LanguageSession } from '../languages/port.ts';
import type { Birth } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import { type Cause, strongest } from '../machines/scope/cause.ts';
import type { Engine } from './engine.ts';
import { Exchange } from './exchange.ts';
import { refuse } from './options.ts';
import { Task, type TaskPlan } from './task.ts';
import { Token } from './token.ts';
import { Worker } from './worker.ts';

/** So that a worker which ends before anyone has looked it up does not take its output with it. */
const FINISHED_WORKERS_KEPT = 16;

export type Place = Pick<Birth, 'parent' | 'cause'>;

type WorkerPlan = Omit<TaskPlan, 'id' | 'foreground' | 'output' | 'sink' | 'surface'>;

/** The inside of one shell, trunk or fork, which its turns and workers share. */
export class Core {
  readonly id: Id;
  readonly engine: Engine;
  readonly session: LanguageSession;
  readonly isFork: boolean;
  /** The ceiling for all its turns, workers and forks. */
  readonly grant: Grant;
  readonly workers = new Map<Id, Worker>();
  readonly root = new Token();
  readonly closed: Promise<void>;
  readonly #finished = new Map<Id, Worker>();
  readonly #ownExchanges = new WeakSet<Exchange>();
  /** The exchanges that this fork hangs under. */
  readonly #above: readonly Exchange[];

  constructor(engine: Engine, session: LanguageSession, grant: Grant, place: Place, above: readonly Exchange[]) {
    this.grant = grant;
    this.id = engine.mint('session');
    this.engine = engine;
    this.session = session;
    this.isFork = place.parent !== null;
    this.#above = above;
    this.closed = new Promise((resolve) => {
      engine.performers.set(this.id, {
        perform: (command) => {
          if (command.type === 'announce') this.root.raise(command.cause);
          else if (command.type === 'closeShell') resolve(this.#release());
        },
      });
    });
    engine.dispatch({ type: 'shell.opened', id: this.id, ...place });
  }

  openExchange(): Exchange {
    const exchange = new Exchange(this.engine, this.id, this.root.cause);
    this.#ownExchanges.add(exchange);
    return exchange;
  }

  fork(scope: Exchange | undefined, capabilities: Capabilities | undefined): Core {
    this.engine.admit('session');
    const above = scope ? [...this.#above, scope] : this.#above;
    return new Core(
      this.engine,
      this.session.fork(),
      this.grant.narrow(capabilities, this.session.cwd),
      this.placeUnder(scope),
      above,
    );
  }

  /** A cancelled scope may have left the state, so what is born under it brings the cause along. */
  placeUnder(scope: Exchange | undefined): Place {
    if (scope === undefined || this.#above.includes(scope)) return { parent: this.id, cause: this.root.cause };
    if (!this.#ownExchanges.has(scope))
      refuse('scope', "from this shell's scope(), or one that it was forked under", scope);
    return { parent: scope.id, cause: strongest(scope.cause, this.root.cause) };
  }

  spawn(label: string, lifetimeMs: number | null, plan: WorkerPlan): Worker {
    this.engine.admit('worker');
    const id = this.engine.mint('worker');
    const task = new Task(this, { ...plan, id, foreground: false, output: 'pipe', sink: () => {}, surface: undefined });
    const worker = new Worker(this, id, label, task, false);
    this.engine.dispatch({ type: 'worker.spawned', id, ...this.placeUnder(undefined), label, lifetimeMs });
    return worker;
  }

  findWorker(id: Id): Worker | undefined {
    return this.workers.get(id) ?? this.#finished.get(id);
  }

  retire(worker: Worker): void {
    this.workers.delete(worker.id);
    this.#finished.set(worker.id, worker);
    if (this.#finished.size > FINISHED_WORKERS_KEPT) this.#finished.delete(this.#finished.keys().next().value as Id);
  }

  cancelRoot(cause: Cause): Promise<void> {
    if (this.engine.performers.has(this.id)) this.engine.dispatch({ type: 'scope.cancelled', id: this.id, cause });
    return this.closed;
  }

  async #release(): Promise<void> {
    this.engine.performers.delete(this.id);
    await this.session.close();
    await (this.isFork ? this.engine.supervisor.tidy() : this.engine.close());
  }
}
