import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { innerPid } from './inner-pids.ts';
import { readMarks } from './marks.ts';
import { PidCounter } from './pid-counter.ts';
import { attempt, readProc, readRow, reserveDescriptor } from './proc-files.ts';
import { MOST_UNBORN, Roster } from './roster.ts';
import type { ProcessRow, ProcessTable, Scanner, Sighting, Traces } from './table.ts';

const MOST_ROUNDS = 8;
const TICKS_PER_SECOND = 100;

/** An orphan goes to init or to a subreaper, and either is the host or an ancestor of it. A sandbox has an init of its own. */
function hostLineage(): Set<number> {
  const lineage = new Set([0, 1]);
  for (let pid = process.pid; !lineage.has(pid); pid = readRow(pid)?.parent ?? 0) lineage.add(pid);
  return lineage;
}

function holdsPipe(pid: number, links: readonly string[]): boolean {
  const fds = links.length > 0 ? attempt(() => readdirSync(`/proc/${pid}/fd`)) : undefined;
  return fds?.some((fd) => links.includes(attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? '')) ?? false;
}

function carries({ pid, parent }: ProcessRow, traces: Traces): boolean | undefined {
  const limits = readProc(`${pid}/limits`);
  if (traces.marks.some((mark) => limits?.includes(mark))) return true;
  const environment = readProc(`${pid}/environ`);
  const marks = readMarks(environment ?? '', traces.marks);
  if (marks !== 'none') return marks === 'ours';
  // Between fork and exec, the host's own children hold our ends of the pipes.
  if (parent !== process.pid && holdsPipe(pid, traces.pipeLinks)) return true;
  // One that has just died shows nothing, and its children, now orphans, must be asked themselves.
  const now = readRow(pid);
  if (!now || (!environment && now.inFlux)) return undefined;
  return environment === '' && now.hasEnvironment ? undefined : false;
}

export function createProcTable(): ProcessTable {
  reserveDescriptor();
  const counter = new PidCounter();
  const roster = new Roster(counter);
  const lineage = hostLineage();
  // Deno's `os.uptime` is rounded up to a second, which would make a new process look older than its turn.
  const bootAt = performance.now() - Number.parseFloat(readProc('uptime') ?? '0') * 1000;

  const scanner = (fromTheStart = false): Scanner => {
    const createdAt = performance.now();
    const oldestBirth = fromTheStart ? 0 : ((createdAt - bootAt) / 1000 - 0.05) * TICKS_PER_SECOND;
    let mark = counter.mark(fromTheStart ? Number.NaN : counter.lastPid(), 1000);
    let missed: number[] = [];

    return {
      look(known, leader) {
        const rows = new Map<number, ProcessRow>();
        const probe = (pids: Iterable<number>): void => {
          for (const pid of pids) {
            // Most of these have ended, and a read that throws costs several times as much as asking first.
            const row = rows.get(pid) ?? (existsSync(`/proc/${pid}`) ? readRow(pid) : undefined);
            if (row) roster.saw(pid, row.sid);
            if (row && Number(row.born) >= oldestBirth) rows.set(pid, row);
          }
        };
        const reused = counter.mayHaveLapped(mark);
        let seenPid = reused ? counter.lastPid() : mark.pid;
        probe(reused ? roster.candidates(leader) : [...known, ...missed]);
        missed = [];
        // A process may fork and exit between two probes. Its child then has a later pid.
        for (let round = 0; round < MOST_ROUNDS; round++) {
          const lastPid = counter.lastPid();
          if (lastPid === seenPid || Number.isNaN(lastPid)) break;
          const issued = roster.issuedBetween(seenPid, lastPid, leader);
          probe(issued);
          missed.push(...issued.slice(-MOST_UNBORN).filter((pid) => !rows.has(pid)));
          seenPid = lastPid;
        }
        mark = counter.mark(seenPid, Infinity);

        const inits = new Map<number, boolean>();
        const isSandboxInit = (pid: number): boolean =>
          inits.get(pid) ?? inits.set(pid, innerPid(pid) === 1).get(pid) === true;
        // A process belongs to the same tree as its parent. So only for an orphan are its environment and pipes
        // searched for our marks.
        const judge: Sighting['carries'] = (row, traces) => {
          const { parent } = row;
          if (lineage.has(parent) || (!rows.has(parent) && !readRow(parent)) || isSandboxInit(parent))
            return carries(row, traces);
          return missed.includes(parent) ? undefined : false;
        };
        return { rows: [...rows.values()], reused, carries: judge };
      },
    };
  };
  return { name: 'proc', pauseMs: 1, incremental: true, scanner, leaders: roster.leaders };
}
