import { readProc, readStat } from '../processes/proc-files.ts';
import { descriptorOf, type Inlet, isInlet } from './input.ts';
import { portsOf, socketsOf, tcpTable } from './ports.ts';
import { readThread, type Thread, threadIds } from './threads.ts';

/** From the most telling to the least. A process is doing the first of these that any of its threads is. */
const DOINGS = [
  'stopped',
  'running',
  'input',
  'lock',
  'listening',
  'network',
  'pipe',
  'child',
  'sleeping',
  'unknown',
] as const;

export type Doing = (typeof DOINGS)[number];

export interface Activity {
  readonly pid: number;
  readonly name: string;
  readonly doing: Doing;
  readonly cpuMs: number;
  readonly rssBytes: number;
  /** The TCP ports that it listens on. */
  readonly ports: number[];
}

/** Fields of /proc/PID/stat, whose times are in hundredths of a second. */
const [STATE, USER_TIME, SYSTEM_TIME] = [3, 14, 15];
const MOST_THREADS = 64;

export const kibibytes = (text: string | undefined, name: string): number =>
  Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(text ?? '')?.[1] ?? 0) * 1024;

function doingsOf(
  pid: number,
  { call, reads, others }: Thread,
  inlet: Inlet | undefined,
  portOf: (fd: number) => number | undefined,
): Doing[] {
  if (call === 'running' || call === 'child' || call === 'lock') return [call];
  if (call === 'hidden' || call === 'other') return ['unknown'];
  if (call === 'open') return ['pipe'];
  // An event loop always watches a pipe of its own.
  const kinds = [...reads, ...others].flatMap((fd): Doing | [] => {
    if (inlet && reads.includes(fd) && isInlet(pid, fd, inlet)) return 'input';
    const port = portOf(fd);
    if (port !== undefined) return port ? 'listening' : 'network';
    const stats = call === 'epoll' && fd > 2 ? undefined : descriptorOf(pid, fd);
    if (stats?.isCharacterDevice() && call === 'read') return 'input';
    return stats?.isFIFO() ? 'pipe' : stats?.isSocket() ? (call === 'accept' ? 'listening' : 'network') : [];
  });
  return [...kinds, 'sleeping'];
}

/** What each of these processes is doing. Those that have ended are left out. */
export function activityOf(pids: readonly number[], inlet: Inlet | undefined): Activity[] {
  const lookUp = tcpTable();
  return pids.flatMap((pid) => {
    const stat = readStat(pid);
    if (!stat || stat.field(STATE) === 'Z') return [];
    const sockets = socketsOf(pid);
    const portOf = (fd: number): number | undefined =>
      sockets.has(fd) ? lookUp(pid, fd, sockets.get(fd) as string) : undefined;
    const threads = threadIds(pid)
      .slice(0, MOST_THREADS)
      .map((id) => readThread(pid, id));
    const found: Doing[] = /[Tt]/.test(stat.field(STATE))
      ? ['stopped']
      : threads.flatMap((thread) => doingsOf(pid, thread, inlet, portOf));
    return {
      pid,
      name: stat.name,
      doing: DOINGS.find((doing) => found.includes(doing)) ?? 'unknown',
      cpuMs: (Number(stat.field(USER_TIME)) + Number(stat.field(SYSTEM_TIME))) * 10,
      rssBytes: kibibytes(readProc(`${pid}/status`), 'VmRSS'),
      ports: portsOf(pid, lookUp, sockets),
    };
  });
}
