import type { Setting, SystemPort, TaskPort } from '../port.ts';
import { BashProcess } from './process.ts';
import { type Baseline, type BashState, isSameState } from './state.ts';

/** A turn that comes this soon after the last leaves no time to start a bash between them. */
const BACK_TO_BACK_MS = 2;
/** Once this many turns in a row have changed nothing, the running one is expected not to. A wrong guess wastes a bash. */
const STEADY_TURNS = 4;

const suits = (process: BashProcess, setting: Setting, state: BashState): boolean =>
  process.prepared.serves(setting) && isSameState(process.state ?? state, state) && process.intact;

/** The next turn's bash, started while nobody is waiting for it. */
export class Standby {
  readonly #system: SystemPort;
  readonly #baseline: Baseline;
  #process: BashProcess | undefined;
  #lastEndAt = -Infinity;
  #backToBack = false;
  #lastState: BashState | undefined;
  #steadyTurns = 0;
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
    const { setting } = task.processes;
    const taken = this.#process && suits(this.#process, setting, state) ? this.#process : undefined;
    if (taken) this.#process = undefined;
    if (taken?.state) taken.state = state;
    if (task.foreground) this.#backToBack = performance.now() - this.#lastEndAt < BACK_TO_BACK_MS;
    return taken;
  }

  /** Waits for the caller to have its result, and for `idleState` to say that no turn has followed. */
  turnEnded(task: TaskPort, idleState: () => BashState | undefined): void {
    this.#lastEndAt = performance.now();
    setImmediate(() => {
      const state = idleState();
      if (state) this.#replenish(task, state, true);
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#process?.dismiss();
  }

  /** In a rush of turns, the next bash starts beside the present one. Starting it holds up the host, so the turn goes first. */
  turnStarted(task: TaskPort, state: BashState): void {
    if (!this.#backToBack || !task.foreground) return;
    this.#backToBack = false;
    this.#lastEndAt = -Infinity;
    this.#steadyTurns = this.#lastState && isSameState(this.#lastState, state) ? this.#steadyTurns + 1 : 0;
    this.#lastState = state;
    this.#replenish(task, state, this.#steadyTurns >= STEADY_TURNS);
  }

  #replenish(task: TaskPort, state: BashState, load: boolean): void {
    if (this.#closed) return;
    try {
      const setting = task.processes.nextSetting;
      if (setting.wiring.terminal) return;
      const old = this.#process;
      if (old && !suits(old, setting, state)) {
        this.#process = undefined;
        void old.dismiss();
      }
      this.#process ??= new BashProcess(this.#system, this.#baseline, task, setting);
      this.#process.prepared.startAhead();
      if (load && !this.#process.state) this.#process.restore(state);
    } catch {
      // The turn that needs a bash meets the same failure, and reports it.
    }
  }
}
