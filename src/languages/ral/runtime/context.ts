import type { Grant, Streams, SystemPort, TaskPort } from '../../port.ts';
import type { Fiber } from './fiber.ts';

/** What a fiber polls: one field. */
export interface Stop {
  stopped: boolean;
}

/** The fibers of one turn or worker, and the two moments at which they must stop. */
export class Run {
  readonly system: SystemPort;
  readonly task: TaskPort;
  /** The shell's own PATH, before any overlay. */
  readonly basePath: string | undefined;
  readonly fibers = new Set<Fiber>();
  readonly cancel: Stop;
  /** For `guard` cleanups. */
  readonly pierce: Stop = { stopped: false };

  constructor(system: SystemPort, task: TaskPort, basePath: string | undefined) {
    this.system = system;
    this.task = task;
    this.basePath = basePath;
    this.cancel = { stopped: task.cancelled };
    const trip = (stop: Stop) => (): void => {
      stop.stopped = true;
      for (const fiber of this.fibers) fiber.notice();
    };
    task.onCancel(trip(this.cancel));
    task.onPierce(trip(this.pierce));
  }
}

/** All that is dynamically scoped. Callees inherit it. */
export interface Context extends Streams {
  readonly run: Run;
  readonly stop: Stop;
  /** `cd` changes it until the `within`, the worker or the shell that owns it ends. */
  readonly place: { cwd: string };
  readonly env: Readonly<Record<string, string>>;
  readonly grant: Grant;
}

/** A profile gives its sandbox files of its own, which ral must see as its programs do. Other grants need none until a program runs. */
export const enterSandbox = (task: TaskPort, cwd: string): Promise<void> | undefined =>
  task.grant.protections && task.processes.enter(cwd);

export const filesOf = ({ run, grant, place }: Context) => run.system.files(grant, place.cwd, run.task.processes.view);
