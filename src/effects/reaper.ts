import type { TimerCommand } from '../machines/commands.ts';
import type { Timer } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import { tickNow } from './backends/ticker.ts';
import { LONGEST_TIMER_MS } from './clock.ts';

type Entry = Extract<TimerCommand, { type: 'arm' }>;

/** Every deadline of a shell and its forks, as data behind one timer. */
export class Reaper {
  readonly #now: () => number;
  readonly #fire: (id: Id, timer: Timer) => void;
  readonly #entries = new Map<string, Entry>();
  #timer: NodeJS.Timeout | undefined;
  #wakeAt = Infinity;

  constructor(now: () => number, fire: (id: Id, timer: Timer) => void) {
    this.#now = now;
    this.#fire = fire;
  }

  execute(command: TimerCommand): void {
    const key = `${command.id} ${command.timer}`;
    if (command.type === 'arm') {
      this.#entries.set(key, command);
      if (command.dueAt < this.#wakeAt) this.#sleepUntil(command.dueAt);
    } else if (this.#entries.delete(key) && this.#entries.size === 0) {
      // If other deadlines remain, the timer is left as it is. Waking too early does no harm, and costs less than
      // finding the next deadline now.
      this.#sleepUntil(Infinity);
    }
  }

  #sleepUntil(wakeAt: number): void {
    clearTimeout(this.#timer);
    this.#wakeAt = wakeAt;
    if (wakeAt === Infinity) return;
    const delayMs = Math.min(Math.max(Math.ceil(wakeAt - this.#now()), 0), LONGEST_TIMER_MS);
    this.#timer = setTimeout(() => this.#catchUp(), delayMs);
  }

  /**
   * Node runs timers before it polls for I/O. After the host has been busy, a deadline could therefore fire for a
   * process that had already exited. Two nested immediates put one whole poll first, so that the exit is heard before
   * the deadline.
   */
  #catchUp(): void {
    const now = this.#now();
    const wake = (): void => this.#wake(now);
    tickNow();
    setImmediate(() => setImmediate(wake));
  }

  #wake(now: number): void {
    const due = [...this.#entries].filter(([, { dueAt }]) => dueAt <= now).sort(([, a], [, b]) => a.dueAt - b.dueAt);
    for (const [key, entry] of due) {
      // Firing one entry can disarm or replace another.
      if (this.#entries.get(key) !== entry) continue;
      this.#entries.delete(key);
      this.#fire(entry.id, entry.timer);
    }
    let next = Infinity;
    for (const { dueAt } of this.#entries.values()) next = Math.min(next, dueAt);
    this.#sleepUntil(next);
  }
}
