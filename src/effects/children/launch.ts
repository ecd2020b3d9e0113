import type { Exit } from '../../machines/events.ts';
import type { Leader, LeaderEvents, Pty } from '../backends/backend.ts';
import { type Enclosure, isSameSetting, type Setting } from '../enclosures/enclosure.ts';
import { failure } from '../errors.ts';

/** Ends each reply on the control channel. */
const END_OF_REPLY = '\0';

/** The latest process to be started on each terminal. */
const latestOn = new WeakMap<Pty, Launch>();

/**
 * A process to be, and its control channel. It may be started ahead of its turn, if it only waits on that channel:
 * until a child machine takes it over, it runs nothing of the user's and starts nothing.
 */
export class Launch {
  readonly enclosure: Enclosure;
  leader: Leader | undefined;
  exit: Exit | undefined;
  /** Set by whoever takes the process over. */
  observer: LeaderEvents | undefined;

  readonly #closeAfter: (work: Promise<unknown>) => void;
  #starting: Promise<Leader> | undefined;
  #discarding: Promise<void> | undefined;
  #unsent = '';
  #received = '';
  #hungUp = false;
  #onReceived: (() => void) | undefined;

  /** `closeAfter` makes the engine's closing wait for something. */
  constructor(enclosure: Enclosure, closeAfter: (work: Promise<unknown>) => void) {
    this.enclosure = enclosure;
    this.#closeAfter = closeAfter;
  }

  /** Whether it is still waiting, and was started as a process in this setting would be. */
  serves(setting: Setting): boolean {
    return !this.#hungUp && !this.exit && isSameSetting(this.enclosure.description, setting);
  }

  start(): Promise<Leader> {
    this.#starting ??= this.#spawn().catch((error: unknown) => {
      this.hangUp();
      throw failure(`cannot start ${this.enclosure.description.name}`, error);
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
    if (!this.#discarding) {
      this.#discarding = this.#end();
      this.#closeAfter(this.#discarding);
    }
    return this.#discarding;
  }

  async #end(): Promise<void> {
    this.hangUp();
    const leader = await this.#starting?.catch(() => undefined);
    if (leader && !this.exit) {
      await new Promise<unknown>((exited) => {
        this.observer = { exited };
        leader.keepAlive(true);
        this.enclosure.signal(['SIGKILL'], leader.pid, []);
      });
    }
    await this.enclosure.dispose();
  }

  /**
   * A terminal controls only the first session that claims it. So a process that was started ahead on this one, and that
   * no turn took over, must be gone first. Gives what to wait for, if anything.
   */
  #claim(pty: Pty): Promise<void> | undefined {
    const earlier = latestOn.get(pty);
    latestOn.set(pty, this);
    return earlier && (earlier.#discarding ?? (earlier.observer ? undefined : earlier.discard()));
  }

  async #spawn(): Promise<Leader> {
    const { pty } = this.enclosure.description.wiring;
    if (pty) await this.#claim(pty);
    const leader = await this.enclosure.spawn({
      exited: (exit) => {
        this.exit = exit;
        if (this.observer) this.observer.exited(exit);
        else void this.discard();
      },
      stopped: (signal) => this.observer?.stopped?.(signal),
      continued: () => this.observer?.continued?.(),
      quit: () => this.observer?.quit?.(),
    });
    this.leader = leader;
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
