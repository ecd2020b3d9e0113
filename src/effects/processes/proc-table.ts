import { existsSync, openSync, readdirSync, readlinkSync } from 'node:fs';
import { uptime } from 'node:os';
import { readMarks } from './marks.ts';
import { attempt, readAll, readProc, readRow, reserveDescriptor } from './proc-files.ts';
import type { ProcessRow, ProcessTable, Scanner, Traces } from './table.ts';

/** Beyond this many new pids, listing /proc is cheaper than probing each. */
const MOST_PROBES = 128;
/** No machine goes through all its pids faster than this. */
const SHORTEST_LAP_MS = 50;
const MOST_ROUNDS = 8;
const TICKS_PER_SECOND = 100;

const listPids = (): number[] => (attempt(() => readdirSync('/proc')) ?? []).map(Number).filter(Number.isInteger);

/** Knows which pids the kernel has issued lately, so that a look need not read every process. */
class PidCounter {
  readonly #lastPidFd = attempt(() => openSync('/proc/sys/kernel/ns_last_pid', 'r'));
  readonly #pidMax = Number(readProc('sys/kernel/pid_max'));
  #sample = { forks: 0, at: -Infinity };

  /** NaN where the kernel does not say. */
  lastPid(): number {
    return this.#lastPidFd === undefined ? Number.NaN : Number(readAll(this.#lastPidFd));
  }

  /** Forks since boot, as counted at most `staleMs` ago. An old count only errs towards a full scan. */
  forks(staleMs: number): number {
    const at = performance.now();
    if (at - this.#sample.at >= staleMs) {
      this.#sample = { forks: Number(readProc('stat')?.match(/^processes (\d+)/m)?.[1]), at };
    }
    return this.#sample.forks;
  }

  mayHaveLapped(forksThen: number, at: number): boolean {
    return performance.now() - at > SHORTEST_LAP_MS && !(this.forks(0) - forksThen < this.#pidMax / 4);
  }
}

/** An orphan goes to init or to a subreaper, and either is the host or an ancestor of it. */
function hostLineage(): Set<number> {
  const lineage = new Set([0, 1]);
  for (let pid = process.pid; !lineage.has(pid); pid = readRow(pid)?.parent ?? 0) lineage.add(pid);
  return lineage;
}

function holdsPipe(pid: number, links: readonly string[]): boolean {
  const fds = links.length > 0 ? attempt(() => readdirSync(`/proc/${pid}/fd`)) : undefined;
  return fds?.some((fd) => links.includes(attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? '')) ?? false;
}

function carries({ pid, parent }: ProcessRow, { mark, pipeLinks }: Traces): boolean | undefined {
  if (readProc(`${pid}/limits`)?.includes(mark)) return true;
  const environment = readProc(`${pid}/environ`);
  if (environment === '') {
    const now = readRow(pid);
    if (now && (now.inFlux || now.hasEnvironment)) return undefined;
  }
  const marks = readMarks(environment ?? '', mark);
  if (marks !== 'none') return marks === 'ours';
  // Between fork and exec, the host's own children hold our ends of the pipes.
  return parent !== process.pid && holdsPipe(pid, pipeLinks);
}

function issuedBetween(from: number, to: number): number[] {
  if (to >= from && to - from <= MOST_PROBES) return Array.from({ length: to - from }, (_, index) => from + index + 1);
  return listPids().filter((pid) => (to >= from ? pid > from && pid <= to : pid > from || pid <= to));
}

export const hasProc = (): boolean => process.platform === 'linux' && existsSync('/proc/self/stat');

export function createProcTable(): ProcessTable {
  reserveDescriptor();
  const counter = new PidCounter();
  const lineage = hostLineage();
  const bootAt = performance.now() - uptime() * 1000;

  const scanner = (): Scanner => {
    const createdAt = performance.now();
    const oldestBirth = ((createdAt - bootAt) / 1000 - 0.05) * TICKS_PER_SECOND;
    let mark = { pid: counter.lastPid(), forks: counter.forks(1000), at: createdAt };

    return {
      look(known) {
        const rows = new Map<number, ProcessRow>();
        const probe = (pids: Iterable<number>): void => {
          for (const pid of pids) {
            const row = rows.get(pid) ?? readRow(pid);
            if (row && Number(row.born) >= oldestBirth) rows.set(pid, row);
          }
        };
        const reused = Number.isNaN(mark.pid) || counter.mayHaveLapped(mark.forks, mark.at);
        let seenPid = reused ? counter.lastPid() : mark.pid;
        probe(reused ? listPids() : known);
        // A process may fork and exit between two probes. Its child then has a later pid.
        for (let round = 0; round < MOST_ROUNDS; round++) {
          const lastPid = counter.lastPid();
          if (lastPid === seenPid || Number.isNaN(lastPid)) break;
          probe(issuedBetween(seenPid, lastPid));
          seenPid = lastPid;
        }
        mark = { pid: seenPid, forks: counter.forks(Infinity), at: performance.now() };

        const isOrphan = ({ parent }: ProcessRow): boolean =>
          lineage.has(parent) || (!rows.has(parent) && !readRow(parent));
        return { rows: [...rows.values()], reused, carries: (row, traces) => isOrphan(row) && carries(row, traces) };
      },
    };
  };
  return { name: 'proc', pauseMs: 1, scanner };
}
