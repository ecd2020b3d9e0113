import type { ChildCommand } from '../../machines/commands.ts';
import type { EffectEvent } from '../../machines/events.ts';
import type { Id } from '../../machines/ids.ts';
import type { Backend, Program, Wiring } from '../backends/backend.ts';
import { Guardian } from '../guardian.ts';
import { chooseTable } from '../processes/choose.ts';
import { newEngineMark, treeMark } from '../processes/marks.ts';
import { Scratch } from '../scratch.ts';
import { Launch } from './launch.ts';
import { type ChildIo, Supervised, type Supervision } from './supervised.ts';

/** All the processes and temporary files of one shell and its forks. */
export class Supervisor {
  readonly scratch: Scratch;
  readonly backend: Backend;
  readonly #supervision: Supervision;
  readonly #engineMark = newEngineMark();
  readonly #children = new Map<Id, Supervised>();
  #launches = 0;
  readonly #looseEnds = new Set<Promise<unknown>>();

  constructor(backend: Backend, graceMs: number, report: (event: EffectEvent) => void) {
    const table = chooseTable();
    const engineMark = this.#engineMark;
    this.backend = backend;
    this.scratch = new Scratch(engineMark);
    const settings = { engineMark, scratchPrefix: this.scratch.prefix, table: table.name, graceMs };
    const closeAfter = (work: Promise<unknown>): void => {
      this.#looseEnds.add(work);
      void work.then(() => this.#looseEnds.delete(work));
    };
    this.#supervision = { backend, table, report, closeAfter, guardian: new Guardian(backend, settings) };
  }

  /** Resolves once every process disowned so far can do without the host, and every discarded one is dead. */
  async tidy(): Promise<void> {
    await Promise.all(this.#looseEnds);
  }

  prepare(program: Program, wiring: Wiring): Launch {
    return new Launch(this.#supervision, program, wiring, treeMark(this.#engineMark, ++this.#launches));
  }

  /** Holds a process ready for the commands of the child machine with this id. */
  enlist(id: Id, launch: Launch, io: ChildIo): Supervised {
    const child = new Supervised(id, launch, io, this.#supervision);
    this.#children.set(id, child);
    return child;
  }

  execute(command: ChildCommand): void {
    const child = this.#children.get(command.id);
    if (command.type === 'dispose' || command.type === 'letGo') this.#children.delete(command.id);
    child?.execute(command);
  }

  /** For when every child is over. */
  async close(): Promise<void> {
    await this.tidy();
    this.scratch.destroy();
    await this.#supervision.guardian.dismiss();
  }
}
