import { type Backend, exitOf, sendSignal } from '../backends/backend.ts';
import { familyOf, hasProc, readStat } from './proc-files.ts';

/** A process that is not the host's child, as its tree's enclosure keeps track of it. */
export interface Followed {
  /** Undefined while it lives, and null if the system did not say how it ended. */
  status(): number | null | undefined;
  /** It and its descendants, or none once it has ended. */
  family(): number[];
}

/** Fields of /proc/PID/stat. */
const [STATE, THREADS, BORN, EXIT_CODE] = [3, 20, 22, 52];

export class FollowedProcess implements Followed {
  readonly #pid: number;
  readonly #knownAs: (pid: number) => number | undefined;
  readonly #born: string | undefined;
  #pin: ReturnType<NonNullable<Backend['pin']>>;
  #status: number | null | undefined;

  /** `knownAs` gives the pid that the tree's own processes use. */
  constructor(backend: Backend, pid: number, knownAs: (pid: number) => number | undefined) {
    this.#knownAs = knownAs;
    this.#pid = pid;
    this.#pin = backend.pin?.(pid);
    this.#born = readStat(pid)?.field(BORN);
  }

  status(): number | null | undefined {
    if (this.#status !== undefined) return this.#status;
    const waitStatus = this.#waitStatus();
    if (waitStatus !== undefined) this.#settle(waitStatus === null ? null : exitOf(waitStatus).status);
    return this.#status;
  }

  family(): number[] {
    const family = this.status() !== undefined ? [] : hasProc ? familyOf(this.#pid) : [this.#pid];
    return family.flatMap((pid) => this.#knownAs(pid) ?? []);
  }

  /** For when its tree is over, or is no longer ours. */
  release(): void {
    this.#settle(this.status() ?? null);
  }

  #settle(status: number | null): void {
    this.#status = status;
    this.#pin?.close();
    this.#pin = undefined;
  }

  #waitStatus(): number | null | undefined {
    if (!hasProc) return sendSignal({ pid: this.#pid }, 0) ? undefined : null;
    const stat = readStat(this.#pid);
    if (!stat || stat.field(BORN) !== this.#born) return this.#pin?.waitStatus() ?? null;
    return stat.field(STATE) === 'Z' && stat.field(THREADS) === '1' ? Number(stat.field(EXIT_CODE)) : undefined;
  }
}
