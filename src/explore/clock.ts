import type { Clock } from '../effects/clock.ts';
import type { TimerCommand } from '../machines/commands.ts';
import type { Timer } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import type { Choice } from './choices.ts';

interface Alarm {
  readonly dueAt: number;
  readonly label: string;
  /** It is for giving up on a process that SIGKILL did not end. */
  readonly isLastResort: boolean;
  ring(): void;
}

/** Time stands still until a timer is chosen, and then jumps to it. Timers keep their order. */
export class SimulatedClock implements Clock {
  readonly #alarms = new Set<Alarm>();
  #now = 0;

  now(): number {
    return this.#now;
  }

  after(ms: number, ring: () => void, label = `a wait of ${ms} ms ends`, isLastResort = false): () => void {
    const alarm = { dueAt: this.#now + ms, label, isLastResort, ring };
    this.#alarms.add(alarm);
    return () => void this.#alarms.delete(alarm);
  }

  /** For one engine, whose time starts now. */
  reaper(fire: (id: Id, timer: Timer) => void): { execute(command: TimerCommand): void } {
    const startedAt = this.#now;
    const disarmers = new Map<string, () => void>();
    return {
      execute: (command) => {
        const { id, timer } = command;
        const label = `the ${timer} timer of ${id} fires`;
        disarmers.get(label)?.();
        if (command.type === 'disarm') return;
        const ms = Math.max(startedAt + command.dueAt - this.#now, 0);
        disarmers.set(
          label,
          this.after(ms, () => fire(id, timer), label, timer === 'abandon'),
        );
      },
    };
  }

  /** The next timer, unless it is due after `until`, or would give up on a process that `isDying`. */
  choices(until: number, isDying: boolean): Choice[] {
    let next: Alarm | undefined;
    for (const alarm of this.#alarms) if (!next || alarm.dueAt < next.dueAt) next = alarm;
    if (!next || next.dueAt > until || (next.isLastResort && isDying)) return [];
    const alarm = next;
    const take = (): void => {
      this.#alarms.delete(alarm);
      this.#now = alarm.dueAt;
      alarm.ring();
    };
    return [{ label: alarm.label, take }];
  }
}
