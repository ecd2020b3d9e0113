import type { Exit } from '../../machines/events.ts';
import {
  type Backend,
  closePipes,
  type Leader,
  type LeaderEvents,
  type Program,
  sendSignal,
  type Wiring,
} from '../backends/backend.ts';
import { failure } from '../errors.ts';
import type { Guardian } from '../guardian.ts';
import { inheritedMarks, MARKS_VARIABLE } from '../processes/marks.ts';
import type { ProcessTable } from '../processes/table.ts';

export interface Launcher {
  readonly table: ProcessTable;
  readonly backend: Backend;
  readonly guardian: Guardian;
  /** Makes closing wait for this. */
  closeAfter(work: Promise<unknown>): void;
}

interface Identity {
  readonly name: string;
  readonly sandboxKey: string;
}

/** Ends each reply on the control channel. */
const END_OF_REPLY = '\0';

/**
 * A process to be. It may be started ahead of its turn, if it only waits on its control channel:
 * until a child machine takes it over, it runs nothing of the user's and starts nothing.
 */
export class Launch {
  readonly program: Program;
  readonly wiring: Wiring;
  readonly mark: string;
  /** What it is, and how it is confined. `program` may be a wrapper round it. */
  readonly identity: Identity;
  leader: Leader | undefined;
  exit: Exit | undefined;
  /** Set by whoever takes the process over. */
  observer: LeaderEvents | undefined;

  readonly #launcher: Launcher;
  #starting: Promise<Leader> | undefined;
  #unsent = '';
  #received = '';
  #hungUp = false;
  #onReceived: (() => void) | undefined;

  constructor(launcher: Launcher, program: Program, wiring: Wiring, mark: string, identity: Identity) {
    this.identity = identity;
    this.#launcher = launcher;
    this.program = program;
    this.wiring = wiring;
    this.mark = mark;
  }

  get usable(): boolean {
    return !this.#hungUp && !this.exit;
  }

  start(): Promise<Leader> {
    this.#starting ??= this.#spawn().catch((error: unknown) => {
      this.hangUp();
      throw failure(`cannot start ${this.identity.name}`, error);
    });
    return this.#starting;
  }

  /** A failure only makes it unusable: the turn that wanted it starts another, and reports that. */
  startAhead(): void {
    this.start().catch(() => {});
  }

  send(text: string): void {
    if (this.leader) this.leader.control?.write(Buffer.from(text));
    else this.#unsent += text;
  }

  /** The next reply. It is incomplete when the process hung up first. */
  async receive(): Promise<{ text: string; complete: boolean }> {
    while (!this.#hungUp && !this.#received.includes(END_OF_REPLY)) {
      await new Promise<void>((resolve) => {
        this.#onReceived = resolve;
      });
    }
    const [text = '', ...rest] = this.#received.split(END_OF_REPLY);
    this.#received = rest.join(END_OF_REPLY);
    return { text: Buffer.from(text, 'latin1').toString(), complete: rest.length > 0 };
  }

  hangUp(): void {
    this.#hungUp = true;
    this.#onReceived?.();
  }

  /** Ends a process that no child machine took over. */
  discard(): Promise<void> {
    const ending = this.#end();
    this.#launcher.closeAfter(ending);
    return ending;
  }

  async #end(): Promise<void> {
    this.hangUp();
    const leader = await this.#starting?.catch(() => undefined);
    if (leader && !this.exit) {
      await new Promise<unknown>((exited) => {
        this.observer = { exited };
        leader.keepAlive(true);
        sendSignal({ group: leader.pid }, 'SIGKILL');
      });
    }
    this.close();
  }

  close(): void {
    this.hangUp();
    if (!this.leader) return;
    this.leader.keepAlive(false);
    this.leader.terminal?.takeBack();
    closePipes(this.leader);
    this.#launcher.guardian.forgetSession(this.leader.pid);
  }

  async #spawn(): Promise<Leader> {
    const { backend, guardian, table } = this.#launcher;
    await guardian.ready();
    const env = { ...this.program.env, [MARKS_VARIABLE]: `${inheritedMarks()}:${this.mark}:` };
    const events: LeaderEvents = {
      exited: (exit) => {
        this.exit = exit;
        if (this.leader) table.leaders?.delete(this.leader.pid);
        if (this.observer) this.observer.exited(exit);
        else this.close();
      },
      stopped: (signal) => this.observer?.stopped?.(signal),
      continued: () => this.observer?.continued?.(),
      quit: () => this.observer?.quit?.(),
    };
    const leader = await backend.spawn({ ...this.program, env }, this.wiring, events, this.mark);
    this.leader = leader;
    if (!this.exit) table.leaders?.add(leader.pid);
    guardian.watchSession(leader.pid);
    leader.control?.start(
      (chunk) => {
        this.#received += chunk.toString('latin1');
        this.#onReceived?.();
      },
      () => this.hangUp(),
    );
    if (this.#unsent) this.send(this.#unsent);
    return leader;
  }
}
