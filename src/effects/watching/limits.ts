import { writeFileSync } from 'node:fs';
import type { Limit } from '../../machines/events.ts';
import { quietly } from '../errors.ts';
import { readProc } from '../processes/proc-files.ts';
import { kibibytes } from './activity.ts';

/** For all the processes of one turn or worker together. */
export interface Limits {
  readonly memoryBytes?: number;
  readonly processes?: number;
}

export const tighter = (outer: Limits = {}, inner: Limits = {}): Required<Limits> => ({
  memoryBytes: Math.min(outer.memoryBytes ?? Infinity, inner.memoryBytes ?? Infinity),
  processes: Math.min(outer.processes ?? Infinity, inner.processes ?? Infinity),
});

function memoryOf(pid: number, file: string, resident: string, swapped: string): number {
  const text = readProc(`${pid}/${file}`);
  return kibibytes(text, resident) + kibibytes(text, swapped);
}

/** The limit that these processes have passed, if any. */
export function passedLimit(pids: readonly number[], { memoryBytes, processes }: Required<Limits>): Limit | undefined {
  if (pids.length > processes) return 'processes';
  if (memoryBytes === Infinity) return undefined;
  const total = (each: (pid: number) => number): number => pids.reduce((sum, pid) => sum + each(pid), 0);
  const resident = (pid: number): number => memoryOf(pid, 'status', 'VmRSS', 'VmSwap');
  // `resident` counts shared memory once for each process, so it may be too high. `share` is exact but slow, so it is
  // read only once the limit seems passed. It cannot be read for another user's process.
  const share = (pid: number): number => memoryOf(pid, 'smaps_rollup', 'Pss', 'SwapPss') || resident(pid);
  return total(resident) > memoryBytes && total(share) > memoryBytes ? 'memory' : undefined;
}

/** When memory runs out, the kernel then kills these, and what they start, before the host. */
export function offerFirst(pids: readonly number[]): void {
  for (const pid of pids) quietly(() => writeFileSync(`/proc/${pid}/oom_score_adj`, '1000'));
}
