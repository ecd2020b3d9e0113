import { openSync } from 'node:fs';
import { attempt, readAll, readProc } from './proc-files.ts';

/** The kernel reuses pids once it has gone through them all. No machine does that in less time than this. */
const SHORTEST_LAP_MS = 50;

/** How far the kernel had got at some time. */
export interface PidMark {
  readonly pid: number;
  readonly forks: number;
  readonly at: number;
}

/** Knows which pids the kernel has issued lately, so that a look need not read every process. */
export class PidCounter {
  readonly #lastPidFd = attempt(() => openSync('/proc/sys/kernel/ns_last_pid', 'r'));
  readonly #pidMax = Number(readProc('sys/kernel/pid_max'));
  #sample = { forks: 0, at: -Infinity };

  /** NaN where the kernel does not say. */
  lastPid(): number {
    return this.#lastPidFd === undefined ? Number.NaN : Number(readAll(this.#lastPidFd));
  }

  /** Its count of forks is at most `staleMs` old. An old count only errs towards a full scan. */
  mark(pid: number, staleMs: number): PidMark {
    return { pid, forks: this.#forks(staleMs), at: performance.now() };
  }

  mayHaveLapped({ pid, forks, at }: PidMark): boolean {
    if (Number.isNaN(pid)) return true;
    return performance.now() - at > SHORTEST_LAP_MS && !(this.#forks(0) - forks < this.#pidMax / 4);
  }

  #forks(staleMs: number): number {
    const at = performance.now();
    if (at - this.#sample.at >= staleMs) {
      this.#sample = { forks: Number(readProc('stat')?.match(/^processes (\d+)/m)?.[1]), at };
    }
    return this.#sample.forks;
  }
}
