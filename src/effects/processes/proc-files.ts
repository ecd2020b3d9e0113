import { closeSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { errorCode } from '../errors.ts';
import type { ProcessRow } from './table.ts';

export const hasProc = process.platform === 'linux';

const buffer = Buffer.allocUnsafeSlow(64 * 1024);
const PAGE_BYTES = 4096;
const LONGEST_ITEM = 32;
let reserve: number | undefined;

/** Keeps one descriptor aside, so that teardown works in a host that has run out of them. */
export function reserveDescriptor(): void {
  try {
    reserve ??= openSync('/dev/null', 'r');
  } catch {}
}

/** Gives undefined for what has gone or is another user's, and throws when we could not look. */
export function attempt<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    const code = errorCode(error) as string;
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(code)) return undefined;
    if (code !== 'EMFILE' || reserve === undefined) throw error;
  }
  closeSync(reserve);
  reserve = undefined;
  try {
    return attempt(read);
  } finally {
    reserveDescriptor();
  }
}

/** Reads from the start, so an open descriptor can be read again for fresh content. */
export function readAll(fd: number): string {
  let text = '';
  // /proc gives a list at most one page for each read, and never splits an item. So a read that nearly fills a page may
  // not be the last.
  for (let count = PAGE_BYTES; count > PAGE_BYTES - LONGEST_ITEM; ) {
    count = readSync(fd, buffer, 0, buffer.length, text.length);
    text += buffer.toString('latin1', 0, count);
  }
  return text;
}

export function readProc(path: string): string | undefined {
  return attempt(() => {
    const fd = openSync(`/proc/${path}`, 'r');
    try {
      return readAll(fd);
    } finally {
      closeSync(fd);
    }
  });
}

interface ProcRow extends ProcessRow {
  /** Its new image is not yet fully loaded, or it is on its way out. */
  readonly inFlux: boolean;
  readonly hasEnvironment: boolean;
  readonly threads: number;
}

const KERNEL_THREAD = 0x200000;

export const listPids = (): number[] =>
  (attempt(() => readdirSync('/proc')) ?? []).map(Number).filter(Number.isInteger);

/** Each thread has its own list. */
export function childrenOf(pid: number, threads: number): number[] {
  const tasks = threads > 1 ? (attempt(() => readdirSync(`/proc/${pid}/task`)) ?? []) : [pid];
  return tasks.flatMap((task) => readProc(`${pid}/task/${task}/children`)?.match(/\d+/g)?.map(Number) ?? []);
}

/** Field numbers are those of proc_pid_stat(5). */
export function readStat(pid: number): { name: string; field(number: number): string } | undefined {
  const text = readProc(`${pid}/stat`);
  if (!text) return undefined;
  const nameEnd = text.lastIndexOf(')');
  const fields = text.slice(nameEnd + 2).split(' ');
  const name = Buffer.from(text.slice(text.indexOf('(') + 1, nameEnd), 'latin1').toString();
  return { name, field: (number) => fields[number - 3] as string };
}

/** A live user process. */
export function readRow(pid: number): ProcRow | undefined {
  const stat = readStat(pid);
  if (!stat) return undefined;
  const { name, field } = stat;
  const state = field(3);
  const isThread = field(38) === '-1';
  // A main thread that has exited looks like a zombie while the other threads run.
  const isDead = (state === 'Z' || state === 'X') && Number(field(20)) <= 1;
  if (isThread || isDead || Number(field(9)) & KERNEL_THREAD) return undefined;
  return {
    pid,
    parent: Number(field(4)),
    group: Number(field(5)),
    sid: Number(field(6)),
    name,
    threads: Number(field(20)),
    runnable: state === 'R' || state === 'D',
    born: field(22),
    inFlux: field(26) === '0' && state !== 'Z',
    hasEnvironment: field(50) !== field(51),
  };
}

/** A process, and then its descendants. */
export function familyOf(pid: number): number[] {
  const family = [pid];
  // The count of links tells how many threads there are.
  const threadsOf = (each: number): number => (attempt(() => statSync(`/proc/${each}/task`).nlink) ?? 2) - 2;
  for (const each of family) for (const child of childrenOf(each, threadsOf(each))) family.push(child);
  return family;
}
