import type { SystemPort, TaskPort } from '../port.ts';
import { BashProcess } from './process.ts';
import type { Baseline, BashState } from './state.ts';

/** A turn that comes this soon after the last leaves no time to start a bash between them. */
const BACK_TO_BACK_MS = 2;

/** The next turn's bash, started while nobody is waiting for it. */
export class Standby {
  readonly #system: SystemPort;
  readonly #baseline: Baseline;
  #process: BashProcess | undefined;
  #lastEndAt = -Infinity;
  #backToBack = false;
  #closed = false;

  constructor(system: SystemPort, baseline: Baseline) {
    this.#system = system;
    this.#baseline = baseline;
  }

  get waiting(): boolean {
    return this.#process !== undefined;
  }

  /** The waiting bash, if it suits this task and state. */
  take(task: TaskPort, state: BashState): BashProcess | undefined {
    const process = this.#process;
    this.#backToBack = performance.now() - this.#lastEndAt < BACK_TO_BACK_MS;
    if (!process || !task.accepts(process.prepared) || (process.state ?? state) !== state || !process.intact) return;
    this.#process = undefined;
    return process;
  }

  /** In a rush of turns, the next bash starts up beside the one that is running. */
  turnStarted(task: TaskPort): void {
    if (this.#backToBack) this.#replenish(task, undefined);
  }

  /** Waits for the caller to have its result, and for `idleState` to say that no turn has followed. */
  turnEnded(task: TaskPort, idleState: () => BashState | undefined): void {
    this.#lastEndAt = performance.now();
    setImmediate(() => {
      const state = idleState();
      if (state) this.#replenish(task, state);
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#process?.dismiss();
  }

  #replenish(task: TaskPort, state: BashState | undefined): void {
    if (this.#closed || task.terminal) return;
    const old = this.#process;
    if (old && !(task.accepts(old.prepared) && (old.state === undefined || old.state === state) && old.intact)) {
      this.#process = undefined;
      void old.dismiss();
    }
    try {
      this.#process ??= new BashProcess(this.#system, this.#baseline, task);
      this.#process.prepared.startAhead();
      if (state && !this.#process.state) this.#process.restore(state);
    } catch {
      // The turn that needs a bash meets the same failure, and reports it.
    }
  }
}
