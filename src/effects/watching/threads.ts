import { closeSync, openSync, readdirSync, readSync } from 'node:fs';
import { quietly } from '../errors.ts';
import { readProc } from '../processes/proc-files.ts';

/** The system calls in which a thread can wait, by kind. Their numbers differ by processor. */
const NUMBERS =
  process.arch === 'arm64'
    ? {
        read: [63, 65, 76, 207, 212],
        write: [64, 66, 206, 211, 203],
        accept: [202, 242],
        poll: [73],
        select: [72],
        epoll: [22, 441],
        sleep: [101, 115, 133, 137],
        child: [260, 95],
        lock: [32, 25],
        futex: [98],
        open: [56],
      }
    : {
        read: [0, 19, 275, 45, 47],
        write: [1, 20, 44, 46, 42],
        accept: [43, 288],
        poll: [7, 271],
        select: [23, 270],
        epoll: [232, 281, 441],
        sleep: [35, 230, 34, 130, 128],
        child: [61, 247],
        lock: [73, 72],
        futex: [202],
        open: [257],
      };

type CallKind = keyof typeof NUMBERS;

const KINDS = new Map(
  Object.entries(NUMBERS).flatMap(([kind, numbers]) => numbers.map((number) => [number, kind as CallKind])),
);
const POLLIN = 1;
const MOST_DESCRIPTORS = 4096;

/** What one thread is doing. It is `hidden` where we may not trace it, as with sudo. */
export interface Thread {
  readonly call: CallKind | 'running' | 'hidden' | 'other';
  /** The descriptors that it waits to read, and those that it waits on otherwise. */
  readonly reads: readonly number[];
  readonly others: readonly number[];
}

function memoryAt(pid: number, address: string, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  if (Number(address) === 0) return bytes;
  quietly(() => {
    const fd = openSync(`/proc/${pid}/mem`, 'r');
    quietly(() => readSync(fd, bytes, 0, length, BigInt(address)));
    closeSync(fd);
  });
  return bytes;
}

/** Each descriptor, and whether it is to be read. */
function awaited(
  pid: number,
  call: Thread['call'],
  [first = '0', second = '0', third = '0']: readonly string[],
): [number, boolean][] {
  if (call === 'read' || call === 'accept' || call === 'write') return [[Number(first), call !== 'write']];
  if (call === 'epoll') {
    const entries = (readProc(`${pid}/fdinfo/${Number(first)}`) ?? '').matchAll(/^tfd:\s*(\d+) events:\s*(\w+)/gm);
    return Array.from(entries, ([, fd, events]) => [
      Number(fd),
      (Number.parseInt(events as string, 16) & POLLIN) !== 0,
    ]);
  }
  const length = Math.min(Number(call === 'poll' ? second : first), MOST_DESCRIPTORS);
  if (call === 'poll') {
    const requests = memoryAt(pid, first, length * 8);
    return Array.from({ length }, (_, index) => [
      requests.readInt32LE(index * 8),
      (requests.readInt16LE(index * 8 + 4) & POLLIN) !== 0,
    ]);
  }
  if (call !== 'select') return [];
  return [second, third].flatMap((address, which) => {
    const set = memoryAt(pid, address, Math.ceil(length / 8));
    return Array.from({ length }, (_, fd): [number, boolean] => [fd, which === 0]).filter(
      ([fd]) => (set[fd >> 3] as number) & (1 << (fd & 7)),
    );
  });
}

export const threadIds = (pid: number): string[] => quietly(() => readdirSync(`/proc/${pid}/task`)) ?? [];

export function readThread(pid: number, id: string): Thread {
  const [number, ...args] = readProc(`${pid}/task/${id}/syscall`)?.trim().split(' ') ?? [];
  const isRunning =
    number === undefined ? /\) [RD] /.test(readProc(`${pid}/task/${id}/stat`) ?? ') R ') : number === 'running';
  const call = isRunning ? 'running' : number === undefined ? 'hidden' : (KINDS.get(Number(number)) ?? 'other');
  const descriptors = awaited(pid, call, args).filter(([fd]) => fd >= 0);
  const those = (reading: boolean): number[] => descriptors.flatMap(([fd, reads]) => (reads === reading ? fd : []));
  return { call, reads: those(true), others: those(false) };
}
