import type { Followed, Heir } from '../../port.ts';
import type { Listed } from './listing.ts';

/** Jobs that have ended are remembered, for a later `wait`, up to this many. */
const ENDED_KEPT = 256;

/** A job that an earlier turn left. The bash that started it has gone, or is the job itself. */
export class Job implements Listed {
  readonly number: number;
  readonly pids: readonly number[];
  readonly text: string;
  /** It is a whole turn, which was stopped at the terminal. */
  readonly isTurn: boolean;
  /** The worker that has its processes. */
  heir: Heir | undefined;
  /** `jobs` has told of its end, or a later job has its number. It can still be waited for by pid. */
  unlisted = false;
  /** Its status, if its own bash saw it end. */
  reported: number | undefined;
  readonly #processes: readonly (Followed | undefined)[];

  constructor(
    { number, pids, text }: Omit<Listed, 'state'>,
    follow: (pid: number) => Followed | undefined,
    isTurn = false,
  ) {
    this.number = number;
    this.pids = pids;
    this.text = text;
    this.isTurn = isTurn;
    this.#processes = pids.map(follow);
  }

  /** Undefined while any of it runs, and null if the system did not say how it ended. */
  get status(): number | null | undefined {
    const statuses = this.#processes.map((process) => (process ? process.status() : null));
    return statuses.includes(undefined) ? undefined : (this.reported ?? statuses.at(-1));
  }

  get isLive(): boolean {
    return this.status === undefined;
  }

  get state(): string {
    const { status } = this;
    if (status === undefined) return this.heir?.state() === 'stopped' ? 'Stopped' : 'Running';
    return status ? `Exit ${status}` : 'Done';
  }

  /** Its live processes, with their descendants. */
  family(): number[] {
    return this.#processes.flatMap((process) => process?.family() ?? []);
  }
}

/** The jobs that one shell's turns have left, oldest first. */
export class JobTable {
  #jobs: Job[] = [];

  all(): readonly Job[] {
    this.#jobs = this.#jobs.filter(({ heir }) => heir?.state() !== 'disowned');
    return this.#jobs;
  }

  listed(): Job[] {
    return this.all().filter(({ unlisted }) => !unlisted);
  }

  /** A turn's own jobs are numbered after this. */
  highestLive(): number {
    return this.listed().reduce((highest, job) => (job.isLive ? Math.max(highest, job.number) : highest), 0);
  }

  add(jobs: readonly Job[]): void {
    const numbers = new Set(jobs.map(({ number }) => number));
    for (const job of this.#jobs) job.unlisted ||= numbers.has(job.number);
    const all = [...this.#jobs, ...jobs];
    const forgotten = new Set(all.filter((job) => !job.isLive).slice(0, -ENDED_KEPT));
    this.#jobs = all.filter((job) => !forgotten.has(job));
  }

  remove(job: Job): void {
    this.#jobs = this.#jobs.filter((other) => other !== job);
  }
}
