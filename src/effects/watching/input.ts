import { type Stats, statSync } from 'node:fs';
import { quietly } from '../errors.ts';
import { readProc, readStat } from '../processes/proc-files.ts';
import { readThread, threadIds } from './threads.ts';

const DEV_TTY = 0x500;
/** Fields of /proc/PID/stat. */
const [STATE, GROUP, TERMINAL, FOREGROUND] = [3, 5, 7, 8];

/** A terminal or a pipe that the host writes to. */
export type Inlet = Pick<Stats, 'dev' | 'ino' | 'rdev'>;

export const descriptorOf = (pid: number, fd: number): Stats | undefined =>
  quietly(() => statSync(`/proc/${pid}/fd/${fd}`));

export function isInlet(pid: number, fd: number, inlet: Inlet): boolean {
  const stats = descriptorOf(pid, fd);
  if (stats?.rdev === DEV_TTY) return inlet.rdev !== 0 && Number(readStat(pid)?.field(TERMINAL)) === inlet.rdev;
  return stats?.ino === inlet.ino && stats.dev === inlet.dev;
}

/** A shell's background job may work on while the shell asks. */
function counts(pid: number, inlet: Inlet): boolean {
  const stat = readStat(pid);
  if (!stat || stat.field(STATE) === 'Z') return false;
  return (
    inlet.rdev === 0 || Number(stat.field(TERMINAL)) !== inlet.rdev || stat.field(GROUP) === stat.field(FOREGROUND)
  );
}

/**
 * `asking` when no thread is running and one waits to read the inlet. `hidden` when none is running, and the kernel will
 * not say what some wait for. The threads are read one by one, so the answer stands only if none ran meanwhile.
 */
export function lookForReader(pids: () => readonly number[], inlet: Inlet): 'asking' | 'hidden' | 'no' {
  const listing = (): (readonly [number, string])[] =>
    pids()
      .filter((pid) => counts(pid, inlet))
      .flatMap((pid) => threadIds(pid).map((id) => [pid, id] as const));
  const switches = (threads: ReturnType<typeof listing>): string =>
    threads.map(([pid, id]) => readProc(`${pid}/task/${id}/status`)?.match(/^(?:Pid|State|\w+_switches):.*/gm)).join();
  const threads = listing();
  const look = (): ReturnType<typeof lookForReader> => {
    let answer: ReturnType<typeof lookForReader> = 'no';
    for (const [pid, id] of threads) {
      const { call, reads } = readThread(pid, id);
      if (call === 'running') return 'no';
      if (reads.some((fd) => isInlet(pid, fd, inlet))) answer = 'asking';
      else if (call === 'hidden' && answer === 'no') answer = 'hidden';
    }
    return answer;
  };
  if (look() === 'no') return 'no';
  const before = switches(threads);
  const answer = look();
  return !/State:\s+[RD]/.test(before) && before === switches(listing()) ? answer : 'no';
}
