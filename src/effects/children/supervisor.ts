import type { ChildCommand } from '../../machines/commands.ts';
import type { UntimedEvent } from '../../machines/events.ts';
import type { Id } from '../../machines/ids.ts';
import type { Backend } from '../backends/backend.ts';
import { type Channel, DescriptorChannel } from '../channels.ts';
import { type Clock, realClock } from '../clock.ts';
import type { Description, Enclosure } from '../enclosures/enclosure.ts';
import { RealEnclosure, type Site } from '../enclosures/real.ts';
import { failure } from '../errors.ts';
import { Ward } from '../guardian/guardian.ts';
import { foldersNote } from '../guardian/notes.ts';
import { chooseTable } from '../processes/choose.ts';
import { newMark } from '../processes/marks.ts';
import { Sandboxes } from '../sandbox/sandboxes.ts';
import { Scratch } from '../scratch.ts';
import { Ptys } from '../terminal/ptys.ts';
import { Launch } from './launch.ts';
import { type ChildIo, Supervised, type Supervision } from './supervised.ts';

/** All the processes and temporary files of one shell and its forks. */
export class Supervisor {
  readonly scratch: Scratch;
  readonly sandboxes: Sandboxes;
  readonly ptys: Ptys;
  readonly backend: Backend;
  readonly #site: Site;
  readonly #supervision: Supervision;
  readonly #children = new Map<Id, Supervised>();
  readonly #enclose: (description: Description) => Enclosure;
  #serial = 0;
  readonly #looseEnds = new Set<Promise<unknown>>();

  constructor(
    backend: Backend,
    graceMs: number,
    report: (event: UntimedEvent) => void,
    simulation?: { clock: Clock; enclose(description: Description): Enclosure },
  ) {
    this.#enclose = simulation?.enclose ?? ((description) => new RealEnclosure(this.#site, description));
    this.backend = backend;
    const mark = newMark();
    this.scratch = new Scratch(mark);
    this.sandboxes = new Sandboxes(backend, this.scratch, graceMs);
    this.ptys = new Ptys(backend);
    this.#site = {
      backend,
      graceMs,
      table: chooseTable(),
      ward: new Ward(backend, mark, foldersNote(this.scratch.prefix)),
    };
    const closeAfter = (work: Promise<unknown>): void => {
      this.#looseEnds.add(work);
      void work.then(() => this.#looseEnds.delete(work));
    };
    this.#supervision = { report, closeAfter, clock: simulation?.clock ?? realClock };
  }

  /** Resolves once every process disowned so far can do without the host, and every discarded one is dead. */
  async tidy(): Promise<void> {
    await Promise.all(this.#looseEnds);
  }

  /** Resolves once scratch files would be removed even if the host were killed. A failure is left for the spawn to meet. */
  guarded(): Promise<void> {
    return this.#site.ward.ready().catch(() => {});
  }

  prepare(description: Description): Launch {
    return new Launch(this.#enclose(description), this.#supervision.closeAfter);
  }

  async openPipe(): Promise<[Channel, Channel]> {
    await this.guarded();
    const ends = await this.backend
      .openPipe(() => `${this.scratch.directory()}/${++this.#serial}.fifo`)
      .catch((error: unknown) => {
        throw failure('cannot make a pipe', error);
      });
    return [new DescriptorChannel(ends[0]), new DescriptorChannel(ends[1])];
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
    this.ptys.close();
    await this.sandboxes.close();
    this.scratch.destroy();
    await this.#site.ward.leave();
    await this.backend.close?.();
  }
}
