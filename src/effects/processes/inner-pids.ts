import { familyOf, readProc } from './proc-files.ts';

/** The pid that a process has in its sandbox. Undefined if it has gone, or is in none. */
export function innerPid(pid: number): number | undefined {
  const [, inner] = /^NSpid:\s+\d+\s+(\d+)/m.exec(readProc(`${pid}/status`) ?? '') ?? [];
  return inner === undefined ? undefined : Number(inner);
}

/** The host's pid for each that a process and its descendants have in their sandbox. */
export const outerPids = (pid: number): Map<number, number> =>
  new Map(familyOf(pid).map((outer) => [innerPid(outer) ?? 0, outer]));

/** The same for one that the host may know only by the tools that lead it in, which stay outside. */
export const shownPid = (pid: number): number | undefined => innerPid(pid) ?? innerPid(familyOf(pid)[1] ?? pid);
