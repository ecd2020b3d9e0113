import type { PidCounter, PidMark } from './pid-counter.ts';
import { listPids } from './proc-files.ts';

/** Beyond this many new pids, listing /proc is cheaper than probing each. */
const MOST_PROBES = 128;
/** A fork takes its pid a moment before it shows in /proc, so this many of the latest get a second chance. */
export const MOST_UNBORN = 16;
const UNKNOWN = 0;

const isBetween = (pid: number, from: number, to: number): boolean =>
  to >= from ? pid > from && pid <= to : pid > from || pid <= to;

const fewBetween = (from: number, to: number): number[] | undefined =>
  to >= from && to - from <= MOST_PROBES
    ? Array.from({ length: to - from }, (_, index) => from + index + 1)
    : undefined;

/**
 * The pids that may be alive, shared by every tree. A process once seen with one leader's sid can never be another
 * leader's, so no other tree reads it again. Without that, cancelling N trees would read N² processes.
 */
export class Roster {
  readonly #counter: PidCounter;
  /** Ours, and not yet reaped, so each still names its sid. */
  readonly leaders = new Set<number>();
  #leaderOf = new Map<number, number>();
  #mark: PidMark | undefined;
  /** Pids taken in since /proc was last listed, most of which are soon dead. */
  #added = 0;

  constructor(counter: PidCounter) {
    this.#counter = counter;
  }

  /** Every pid that may be in this leader's tree. */
  candidates(leader: number, wanted: (pid: number) => boolean = () => true): number[] {
    this.#refresh();
    const pids: number[] = [];
    this.#leaderOf.forEach((known, pid) => {
      if ((known === UNKNOWN || known === leader) && wanted(pid)) pids.push(pid);
    });
    return pids;
  }

  issuedBetween(from: number, to: number, leader: number): number[] {
    const few = fewBetween(from, to);
    if (few && few.length * this.leaders.size <= MOST_PROBES) return few;
    return this.candidates(leader, (pid) => isBetween(pid, from, to));
  }

  saw(pid: number, sid: number): void {
    if (this.leaders.has(sid) && this.#leaderOf.has(pid)) this.#leaderOf.set(pid, sid);
  }

  /** Forgets what it knew of each pid that has been issued again. */
  #refresh(): void {
    const to = this.#counter.lastPid();
    const from = this.#mark && !this.#counter.mayHaveLapped(this.#mark) ? this.#mark.pid : undefined;
    const issued = from === undefined ? undefined : fewBetween(from, to);
    if (issued && this.#added + issued.length <= MOST_PROBES) {
      this.#added += issued.length;
      for (const pid of issued) this.#leaderOf.set(pid, UNKNOWN);
    } else {
      const kept = (pid: number): number =>
        from === undefined || isBetween(pid, from, to) ? UNKNOWN : (this.#leaderOf.get(pid) ?? UNKNOWN);
      this.#leaderOf = new Map(listPids().map((pid) => [pid, kept(pid)]));
      this.#added = 0;
      for (let pid = to; pid > Math.max(to - MOST_UNBORN, 1); pid--) this.#leaderOf.set(pid, UNKNOWN);
    }
    this.#mark = this.#counter.mark(to, Infinity);
  }
}
