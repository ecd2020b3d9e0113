import { closeSync, openSync } from 'node:fs';
import { controlDescriptor, type Program, type Wiring } from '../backend.ts';
import { C, type Libc, lastError, makePipe, own } from './libc.ts';
import type { PipeReader } from './pipes.ts';

/** Each gives the new process the host's descriptor `from` as its `to`, in order. */
export type Moves = readonly (readonly [from: number, to: number])[];

/** The host's ends of a new process's pipes. */
export interface Ends {
  stdin?: number;
  stdout?: number;
  stderr?: number;
  control?: number;
}

let devNull: number | undefined;

export const nullDescriptor = (): number => (devNull ??= openSync('/dev/null', 'r+'));

/** Node makes the descriptors that it uses non-blocking, which ordinary programs do not expect. */
function makeBlocking(libc: Libc, fd: number): void {
  const flags = libc.fcntl(fd, C.F_GETFL, 0);
  if (flags > 0 && flags & C.O_NONBLOCK) libc.fcntl(fd, C.F_SETFL, flags & ~C.O_NONBLOCK);
}

/** Makes the pipes that a wiring asks for, has `start` hand them to a process, and closes the ends that are not ours. */
export function plumb<Started>(
  libc: Libc,
  program: Program,
  wiring: Wiring,
  start: (moves: Moves) => Started,
): Started & Ends {
  const moves = (wiring.shared ?? []).map((fd): Moves[number] => [fd, fd]);
  const ours: number[] = [];
  const theirs: number[] = [];

  const connect = (to: number, kind: 'pipe' | 'socket'): number => {
    const [reading, writing] = makePipe(libc, kind);
    const [our, their] = to === 0 ? [writing, reading] : [reading, writing];
    ours.push(our);
    theirs.push(their);
    moves.push([their, to]);
    return our;
  };
  const share = (from: number, to: number): void => {
    makeBlocking(libc, from);
    // By the time that stderr is wired, the child's descriptor 1 may be something else.
    const source = from < to ? own(libc, libc.fcntl(from, C.F_DUPFD_CLOEXEC, 3)) : from;
    if (source < 0) throw lastError(libc);
    if (source !== from) theirs.push(source);
    moves.push([source, to]);
  };
  const wire = (to: number, connection: Wiring['stdin' | 'stderr']): number | undefined => {
    if (connection === 'pipe') return connect(to, 'pipe');
    if (connection === 'null') moves.push([nullDescriptor(), to]);
    else if (connection === 'stdout') moves.push([1, to]);
    else share(typeof connection === 'number' ? connection : (connection as PipeReader).fd, to);
    return undefined;
  };

  try {
    const ends: Ends = {
      stdin: wire(0, wiring.stdin),
      stdout: wire(1, wiring.stdout),
      stderr: wire(2, wiring.stderr),
      control: program.control ? connect(controlDescriptor(wiring), 'socket') : undefined,
    };
    return { ...start(moves), ...ends };
  } catch (error) {
    for (const fd of ours) closeSync(fd);
    throw error;
  } finally {
    for (const fd of theirs) closeSync(fd);
  }
}

export function environmentList(env: Program['env']): string[] {
  const list: string[] = [];
  for (const name in env) list.push(`${name}=${env[name]}`);
  return list;
}
