import type { Followed, Heir, TaskPort } from '../../port.ts';
import type { Code } from '../code.ts';
import { quote, toBytes } from '../quote.ts';
import { BUILTINS } from './builtins.ts';
import { type Listed, parseListing } from './listing.ts';
import { Job, type JobTable } from './table.ts';

const STARTS_A_JOB = /(?<![&>|<])&(?![&>])/;

/** A function that asks the host in a builtin's place. `set -x` shows only its call. */
const wrapper = (name: string): string => `function ${name} {
{ \\builtin local __turnscope_flags=$- __turnscope_status=0; \\builtin set +ax; } 2>/dev/null
if [[ -S /dev/fd/187 ]]; then __turnscope_ask ${name} "$@"; else \\builtin ${name} "$@"; fi || __turnscope_status=$?
[[ $__turnscope_flags != *a* ]] || \\builtin set -a
{ [[ $__turnscope_flags != *x* ]] || \\builtin set -x; \\builtin return "$__turnscope_status"; } 2>/dev/null
}`;

/** One turn's dealings with the shell's jobs: it may use those of earlier turns, and leave more. */
export class JobDesk {
  readonly #table: JobTable;
  readonly #task: TaskPort;
  readonly #offset: number;
  #isOver = false;
  /** By number. bash drops a job from its list soon after a signal has ended it, but it can still be waited for. */
  readonly #seen = new Map<number, Listed>();
  #left: Job[] = [];
  /** Those of them that had not ended before their bash did. */
  #outliving: Job[] = [];

  constructor(table: JobTable, task: TaskPort) {
    this.#table = table;
    this.#task = task;
    this.#offset = table.highestLive();
  }

  /**
   * Code that stands in for those job builtins that this code may call, and that need to know of earlier turns.
   * `functions` are the user's own, which stay.
   */
  standIns(code: Code, functions: readonly string[], interactive: boolean): string {
    const table = this.#table;
    if (!this.#task.carries || (table.all().length === 0 && !interactive)) return '';
    const hasListed = table.listed().length > 0;
    const wanted = {
      wait: table.all().length > 0,
      // In a pipeline a function cannot see the turn's own jobs, and a pool of them counts on `jobs | wc -l`.
      jobs: hasListed && !(code.has(STARTS_A_JOB) && code.has(/\bjobs\b[^\n;|]*\|(?!\|)/)),
      kill: hasListed && code.has(/%/),
      fg: interactive,
      bg: interactive,
      disown: interactive,
    };
    const specs = interactive
      ? [...new Set(code.text.match(/%(?:\d+|[%+-])/g))].filter((spec) => code.mayRun(spec.replace('+', '\\+')))
      : [];
    const isUsed = (name: string): boolean =>
      code.mayRun(name) || code.isOpenEnded || (name === 'fg' && specs.length > 0);
    const isDefined = (name: string): boolean =>
      functions.includes(name) || code.has(new RegExp(`\\b${name}\\s*\\(\\s*\\)|\\bfunction\\s+${name}\\b`));
    const names = Object.entries(wanted).flatMap(([name, is]) => (is && isUsed(name) && !isDefined(name) ? name : []));
    if (names.length === 0) return '';
    return [
      `__turnscope_wrappers=(__turnscope_ask ${names.join(' ')})`,
      '__turnscope_folder=$__turnscope_files',
      `__turnscope_define "$(<"\${__turnscope_files%/*}/ask.sh")"`,
      ...names.map((name) => `__turnscope_define ${quote(wrapper(name))}`),
      ...specs.map((spec) => `\\builtin shopt -s expand_aliases; \\builtin alias ${spec}='fg ${spec}'`),
    ].join('\n');
  }

  /** Gives the code that answers a request from ask.sh, as latin1. */
  async answer(
    [subshell, lastPid, listing = '', name = '', ...args]: readonly string[],
    follow: (pid: number) => Followed | undefined,
  ): Promise<string> {
    const own = parseListing(listing).map((job) => ({ ...job, number: job.number + this.#offset }));
    if (name === 'leaving') {
      if (!this.#task.foreground || this.#task.cancelled) return ':';
      this.#left = own.map((job) => new Job(job, follow));
      this.#outliving = this.#left.filter((job) => job.isLive);
      // What has ended already was bash's child to the last, so bash has its status.
      const ended = this.#left.filter((job) => !this.#outliving.includes(job)).map(({ pids }) => pids.at(-1));
      return [':', ...ended.map((pid) => `\\builtin wait ${pid}; \\builtin printf '${pid}=%s ' "$?"`)].join('\n');
    }
    for (const job of own) this.#seen.set(job.number, job);
    const call = { args, own, seen: this.#seen, table: this.#table, offset: this.#offset, isOver: () => this.#isOver };
    const code = await BUILTINS[name]?.({ ...call, hasStartedJobs: lastPid !== '', inSubshell: subshell !== '0' });
    return toBytes(code || ':');
  }

  /** For when the turn's bash has ended. */
  close(): void {
    this.#isOver = true;
  }

  /** Adds the turn's jobs to the table. `ended` is from its report. */
  install(ended: string): void {
    const statuses = new Map(ended.split(' ').map((pair) => pair.split('=').map(Number) as [number, number]));
    for (const job of this.#left) job.reported = statuses.get(job.pids.at(-1) as number);
    if (this.#left.length > 0) this.#table.add(this.#left);
  }

  /** `whole` describes the turn itself, which is a job too if it was stopped. Gives the jobs' numbers. */
  handOver(
    heir: Heir,
    whole: { pid: number | undefined; text: string; follow(pid: number): Followed | undefined },
  ): number[] {
    if (heir.state() === 'stopped' && whole.pid) {
      this.#outliving = [
        new Job({ number: this.#offset + 1, pids: [whole.pid], text: whole.text }, whole.follow, true),
      ];
      this.#table.add(this.#outliving);
    }
    for (const job of this.#outliving) job.heir = heir;
    return this.#outliving.map(({ number }) => number);
  }

  /** Of the jobs that outlived the turn: the first failure, or else 0, or null if that is not known. */
  leftoverStatus(): number | null {
    const statuses = this.#outliving.map((job) => job.status ?? null);
    return statuses.find((status) => status) ?? (statuses.length === 0 || statuses.includes(null) ? null : 0);
  }
}
