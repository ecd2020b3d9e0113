import type { Setting, SystemPort, TaskPort } from '../port.ts';
import { BashProcess } from './process.ts';
import { type Baseline, type BashState, isSameState } from './state.ts';

/** A turn that comes this soon after the last leaves no time to start a bash between them. */
const BACK_TO_BACK_MS = 2;
/**
 * After this many turns in a row with no change of state, the next bash loads the state before the running turn has
 * ended. If that turn does change it, the bash is thrown away.
 */
const STEADY_TURNS = 4;

/** bash takes longer to start than a small turn takes to run, so in a rush of turns this many are kept starting. */
const IN_A_RUSH = 2;

const suits = (process: BashProcess, setting: Setting, state: BashState): boolean =>
  process.prepared.serves(setting) && isSameState(process.state ?? state, state) && process.intact;

/** The next turn's bash, started while nobody is waiting for it. */
export class Standby {
  readonly #system: SystemPort;
  readonly #baseline: Baseline;
  /** Oldest first. */
  #processes: BashProcess[] = [];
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
    return this.#processes.length > 0;
  }

  /** The waiting bash, if it suits this task and state. */
  take(task: TaskPort, state: BashState): BashProcess | undefined {
    const { setting } = task.processes;
    const [first] = this.#processes;
    const taken = first && suits(first, setting, state) ? this.#processes.shift() : undefined;
    if (taken?.state) taken.state = state;
    if (task.foreground) this.#backToBack = performance.now() - this.#lastEndAt < BACK_TO_BACK_MS;
    return taken;
  }

  /**
   * Starts the next bash once the caller has its result. `idleState` gives the state to load, or undefined if another
   * turn has already begun.
   */
  turnEnded(task: TaskPort, idleState: () => BashState | undefined): void {
    this.#lastEndAt = performance.now();
    setImmediate(() => {
      const state = idleState();
      if (state) this.#replenish(task, state, 1, true);
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#processes.splice(0).map((process) => process.dismiss()));
  }

  /** In a rush of turns, the next bash starts beside the present one. Starting it holds up the host, so the turn goes first. */
  turnStarted(task: TaskPort, state: BashState): void {
    if (!this.#backToBack || !task.foreground) return;
    this.#backToBack = false;
    this.#lastEndAt = -Infinity;
    this.#steadyTurns = this.#lastState && isSameState(this.#lastState, state) ? this.#steadyTurns + 1 : 0;
    this.#lastState = state;
    this.#replenish(task, state, IN_A_RUSH, this.#steadyTurns >= STEADY_TURNS);
  }

  #replenish(task: TaskPort, state: BashState, count: number, load: boolean): void {
    if (this.#closed) return;
    try {
      const setting = task.processes.nextSetting;
      if (setting.wiring.terminal) return;
      const processes = this.#processes;
      while (processes[0] && !suits(processes[0], setting, state)) void processes.shift()?.dismiss();
      // Only one process can wait on a terminal.
      while (processes.length < (setting.wiring.pty ? 1 : count))
        processes.push(new BashProcess(this.#system, this.#baseline, task, setting));
      for (const process of processes) process.prepared.startAhead();
      if (load && !processes[0]?.state) processes[0]?.restore(state);
    } catch {
      // The turn that needs a bash meets the same failure, and reports it.
    }
  }
}
