import type { TaskPort } from '../languages/port.ts';
import type { Birth } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import type { Engine } from './engine.ts';
import { labelOf } from './label.ts';
import { Task, type TaskPlan } from './task.ts';
import { Worker } from './worker.ts';

/** How many finished workers are remembered, so that the output of one that ends quickly can still be read. */
const FINISHED_WORKERS_KEPT = 16;

export type Place = Pick<Birth, 'parent' | 'cause'>;

type WorkerPlan = Pick<TaskPlan, 'compile' | 'grant' | 'stdin' | 'mergeStderr' | 'watch' | 'terminal' | 'limits'>;

/** The workers of one shell. */
export class Workforce {
  readonly #engine: Engine;
  readonly #root: () => Place;
  readonly #running = new Map<Id, Worker>();
  readonly #finished = new Map<Id, Worker>();

  constructor(engine: Engine, root: () => Place) {
    this.#engine = engine;
    this.#root = root;
  }

  running(): Worker[] {
    return [...this.#running.values()];
  }

  find(id: Id): Worker | undefined {
    return this.#running.get(id) ?? this.#finished.get(id);
  }

  /** Gives a task its worker's handle, from its birth or from when a turn hands it over. */
  adopt(id: Id, name: string, task: Task): Worker {
    const worker = new Worker(this.#engine, id, name, task, () => {
      this.#running.delete(id);
      this.#finished.set(id, worker);
      if (this.#finished.size > FINISHED_WORKERS_KEPT) this.#finished.delete(this.#finished.keys().next().value as Id);
    });
    this.#running.set(id, worker);
    return worker;
  }

  spawn(label: string, lifetimeMs: number | null, plan: WorkerPlan): Worker {
    this.#engine.admit('worker');
    const id = this.#engine.mint('worker');
    const spawnWorker = this.spawner(lifetimeMs, plan.watch, plan.limits);
    const task = new Task(this.#engine, id, {
      ...plan,
      output: 'pipe',
      sink: () => {},
      surface: undefined,
      spawnWorker,
    });
    const worker = this.adopt(id, label, task);
    this.#engine.dispatch({ type: 'worker.spawned', id, ...this.#root(), label, lifetimeMs });
    return worker;
  }

  /** What a language calls to start a worker. `spawned` holds each one for as long as it runs. */
  spawner(
    lifetimeMs: number | null,
    watch: TaskPort['watch'],
    limits: TaskPlan['limits'],
    spawned?: Set<Worker>,
  ): TaskPort['spawnWorker'] {
    return (name, grant, evaluate) => {
      const worker = this.spawn(labelOf({ bytes: Buffer.from(name) }), lifetimeMs, {
        compile: async (task) => ({
          kind: 'program',
          singleCommand: false,
          shields: true,
          evaluate: () => evaluate(task),
        }),
        grant: () => grant,
        stdin: 'null',
        mergeStderr: false,
        watch,
        limits,
      });
      spawned?.add(worker);
      const ended = worker.wait().then(({ error }) => {
        spawned?.delete(worker);
        return error;
      });
      return { ended, cancel: () => void worker.cancel() };
    };
  }
}
