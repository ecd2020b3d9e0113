import { closeSync, existsSync, openSync } from 'node:fs';
import { constants, release } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread } from 'node:worker_threads';
import { findProgram, SYSTEM_PATH } from '../../paths.ts';
import { enclosingMarks, youngHolderName } from '../../processes/marks.ts';
import { type Holder, type Program, sendSignal, type Wiring } from '../backend.ts';
import { ABI, type Arena, Chains, CLONE, FUTEX, milliseconds, type Step } from './chain.ts';
import { openInside, startInside } from './joining.ts';
import { C, type Libc, makePipe, openPidfd, own, systemError } from './libc.ts';
import { environmentList, type Moves, nullDescriptor } from './plumbing.ts';

const [SIG_DFL, SIG_IGN] = [0, 1];
const [PR_SET_NAME, PR_SET_CHILD_SUBREAPER] = [15, 36];
/**
 * How long a new holder waits before it execs `cat`, which it does to stop sharing the host's memory. It collects
 * orphans either way, and the exec costs a quarter of a small turn, so most such turns are over before it is due.
 */
const YOUTH = milliseconds(isMainThread ? 10 : 0);
/**
 * A worker thread can be terminated between any two calls, which closes the descriptors that a new holder has yet to copy.
 * So there VFORK makes `clone` itself wait until the holder has become `cat`.
 */
const HOLDER_FLAGS = CLONE.FILES | CLONE.CHILD_CLEARTID | (isMainThread ? 0 : CLONE.VFORK);
const SYS_CLOSE_RANGE = 436;
const [CLOSE_RANGE_UNSHARE, CLOSE_RANGE_CLOEXEC] = [2, 4];
const LAST_DESCRIPTOR = 2 ** 32 - 1;
const LEADER_FLAGS = CLONE.VFORK | CLONE.PIDFD | CLONE.CHILD_SETTID | CLONE.CHILD_CLEARTID;
const TIOCSPGRP = 0x5410;
const PIDFD_GET_INFO = 0xc040ff0b;
const PIDFD_INFO_EXIT = 8;
const [PID_OFFSET, EXIT_CODE_OFFSET] = [16, 60];
const { SIGCHLD, SIGKILL, SIGSTOP } = constants.signals;

/** Node ignores SIGPIPE, which a program would inherit, and its handlers must not run in a process that is not Node. */
const RESET_SIGNALS = Array.from({ length: 31 }, (_, index): Step => ['signal', index + 1, SIG_DFL]).filter(
  ([, signal]) => ![SIGCHLD, SIGKILL, SIGSTOP].includes(signal as number),
);

/**
 * The board is a few words of memory that the host shares with a new holder and its leader, and these are their
 * offsets. The kernel zeroes STARTING when the leader has called `execve` or died, and YOUNG when the holder has.
 */
const [STARTING, YOUNG, PIDFD, PID, CLONE_ERRNO, EXEC_ERRNO] = [0, 4, 8, 12, 16, 20];
const FRESH_BOARD = new Uint8Array(Int32Array.of(1, 1, 0, 0, 0, 0).buffer);
const info = Buffer.alloc(64);

function askKernel(libc: Libc, pidfd: number): boolean {
  info.fill(0).writeUInt8(PIDFD_INFO_EXIT);
  return libc.ioctl(pidfd, PIDFD_GET_INFO, info) === 0;
}

/** How a process ended, as wait(2) encodes it, whoever its parent was. Undefined until it has been reaped. */
export const waitStatusOf = (libc: Libc, pidfd: number): number | undefined =>
  askKernel(libc, pidfd) && info.readUInt8() & PIDFD_INFO_EXIT ? info.readInt32LE(EXIT_CODE_OFFSET) : undefined;

const pidOf = (libc: Libc, pidfd: number): number | undefined =>
  (askKernel(libc, pidfd) && info.readUInt32LE(PID_OFFSET)) || undefined;

const childInfo = new Int32Array(32);

/** For a child of the host. It is left unreaped, so that its pid stays ours to signal. */
const isAlive = (libc: Libc, pid: number): boolean =>
  libc.waitid(C.P_PID, pid, childInfo.fill(0), C.WEXITED | C.WNOHANG | C.WNOWAIT) === 0 && childInfo[0] === 0;

/** A leader is its holder's child, so the kernel must be able to tell us the status of a process that is not ours. */
function kernelTellsStatuses(libc: Libc): boolean {
  const [major = 0, minor = 0] = release().split('.').map(Number);
  if (major * 1000 + minor < 6015) return false;
  const pidfd = openPidfd(libc, process.pid);
  if (pidfd < 0) return false;
  const answers = askKernel(libc, pidfd);
  closeSync(pidfd);
  return answers;
}

interface Held {
  readonly pid: number;
  readonly pidfd: number;
  readonly holder: Holder;
}

/**
 * Starts each leader under a holder. That is a `cat` which reads a pipe that stays empty, made a child subreaper so
 * that it gets the orphans, with SIGCHLD ignored so that the kernel reaps them, and with every signal blocked.
 */
export class Holders {
  readonly #libc: Libc;
  readonly #chains: Chains;
  readonly #cat: string;
  /** The memory of each holder that may not have become `cat` yet, by the address of its board. */
  readonly #young = new Map<number, Arena>();
  #lifeline: [number, number] | undefined;

  private constructor(libc: Libc, cat: string) {
    this.#libc = libc;
    this.#chains = new Chains(libc);
    this.#cat = cat;
  }

  /** Undefined on a system that cannot have holders. */
  static open(libc: Libc): Holders | undefined {
    const cat = findProgram('cat', `${SYSTEM_PATH}:${process.env.PATH}`);
    // The holder's steps would change the host's own descriptors if a filter on system calls refused this one.
    const mayUnshare = libc.syscall(SYS_CLOSE_RANGE, LAST_DESCRIPTOR, LAST_DESCRIPTOR, CLOSE_RANGE_CLOEXEC, 0) === 0;
    if (!cat || !mayUnshare || !kernelTellsStatuses(libc) || !existsSync('/proc/thread-self/children'))
      return undefined;
    try {
      return new Holders(libc, cat);
    } catch {
      return undefined;
    }
  }

  /** The read end, which holders wait on, and then the write end. */
  lifeline(): [number, number] {
    this.#lifeline ??= makePipe(this.#libc);
    return this.#lifeline;
  }

  start(program: Program, moves: Moves, { terminal, pty }: Wiring, tag: string): Held {
    const [chains, { door }] = [this.#chains, program];
    this.#freeUnused();
    // `brief` is done with once the leader has started. The holder uses `lasting` until it becomes `cat`.
    const [brief, lasting] = [chains.arena(), chains.arena()];
    const board = lasting.bytes(FRESH_BOARD);
    let pid: number;
    let directory: number | undefined;
    try {
      // No step can check a result, so the one that could fail, entering the directory, is tried here.
      directory = door ? openInside(this.#libc, brief, door, program.cwd) : openSync(`${program.cwd}/.`, C.O_PATH);
      const lead: Step = terminal ? ['setpgid', 0, 0] : ['setsid'];
      // When a session's leader ends, its terminal hangs up on what is left. So the holder leads that session.
      const peer = pty?.end.forChild();
      const [claiming, placing]: [Step[], Step[]] =
        peer === undefined
          ? [[], [lead]]
          : [
              [['ioctl', peer, C.TIOCSCTTY, 0]],
              [
                ['setpgid', 0, 0],
                ['ioctl', peer, TIOCSPGRP, board + PID],
              ],
            ];
      // A descriptor that the host was given could lead out of a sandbox.
      const sealing: Step[] = door ? [['syscall', SYS_CLOSE_RANGE, 3, LAST_DESCRIPTOR, CLOSE_RANGE_CLOEXEC]] : [];
      const leader = this.#leaderSteps(brief, board, program, moves, [...placing, ['fchdir', directory], ...sealing]);
      const first = brief.link(
        [
          ...RESET_SIGNALS,
          ['signal', SIGCHLD, SIG_IGN],
          lead,
          ...claiming,
          ['prctl', PR_SET_NAME, brief.text(youngHolderName())],
          ['prctl', PR_SET_CHILD_SUBREAPER, 1],
        ],
        this.#holderSteps(lasting, board, brief.cloneArguments(leader, LEADER_FLAGS), tag),
      );
      const cloning = brief.cloneArguments(first, HOLDER_FLAGS);
      const awaitLeader = (): void =>
        chains.awaitZero(
          board + STARTING,
          () => chains.readInt(board + YOUNG) !== 0 || chains.readInt(board + PIDFD) !== 0,
        );
      pid = door
        ? startInside(this.#libc, chains, brief, door, cloning, board + YOUNG)
        : chains.start(cloning, board + YOUNG, awaitLeader);
      if (door) awaitLeader();
      this.#young.set(board, lasting);
    } catch (error) {
      lasting.free();
      throw error;
    } finally {
      brief.free();
      if (directory !== undefined) closeSync(directory);
    }
    const [leader, pidfd, execErrno] = [PID, PIDFD, EXEC_ERRNO].map((offset) => chains.readInt(board + offset)) as [
      number,
      number,
      number,
    ];
    const holder: Holder = { pid, isAlive: () => isAlive(this.#libc, pid), release: () => this.#end(pid) };
    // In a sandbox it knows itself by another pid. If it has already gone, the holder's will do as its name.
    if (leader > 0 && execErrno === 0)
      return { pid: door ? (pidOf(this.#libc, pidfd) ?? pid) : leader, pidfd: own(this.#libc, pidfd), holder };
    if (leader > 0) this.#libc.close(pidfd);
    const errno = execErrno || chains.readInt(board + CLONE_ERRNO) || constants.errno.ESRCH;
    void holder.release();
    throw systemError(errno);
  }

  #leaderSteps(arena: Arena, board: number, { path, argv, env }: Program, moves: Moves, placing: Step[]): number {
    const exec: Step = ['execve', arena.text(path), arena.vector(argv), arena.vector(environmentList(env))];
    const steps: Step[] = [
      // The kernel has just put the leader's pid there.
      ['memcpy', board + PID, board + STARTING, 4],
      ['signal', SIGCHLD, SIG_DFL],
      ...placing,
      // Node marks even the standard descriptors close-on-exec.
      ...moves.map(([from, to]): Step => (from === to ? ['fcntl', to, C.F_SETFD, 0] : ['dup2', from, to])),
      exec,
      ['memcpy', board + EXEC_ERRNO, this.#chains.errno, 4],
      ['_exit', 127],
    ];
    return arena.link(steps, 0, exec);
  }

  /**
   * The holder's steps. All but the first run while the host's thread runs too, and share its `errno`. So none of them
   * may fail.
   */
  #holderSteps(arena: Arena, board: number, cloning: readonly number[], tag: string): number {
    const [argv, env] = [['cat', '-', tag], environmentList(enclosingMarks())];
    return arena.link([
      // The holder still shares the host's descriptors, so the leader's pidfd is the host's before the leader can end.
      ['clone', ...cloning, board + PIDFD, 0, board + STARTING],
      // If there is no leader, these tell the host why, and clear STARTING.
      ['memcpy', board + CLONE_ERRNO, this.#chains.errno, 4],
      ['syscall', ABI.futex, board + STARTING, FUTEX.WAKE_OP, 1, 0, board + STARTING, 0],
      // From here on it has descriptors of its own. Containers forbid unshare(2), but allow this.
      ['syscall', SYS_CLOSE_RANGE, LAST_DESCRIPTOR, LAST_DESCRIPTOR, CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC],
      ['dup2', this.lifeline()[0], 0],
      ['dup2', nullDescriptor(), 1],
      ['syscall', SYS_CLOSE_RANGE, 2, LAST_DESCRIPTOR, 0],
      ['syscall', ABI.nanosleep, arena.bytes(YOUTH), 0],
      ['chdir', arena.text('/')],
      ['execve', arena.text(this.#cat), arena.vector(argv), arena.vector(env)],
      ['_exit', 127],
    ]);
  }

  #freeUnused(): void {
    for (const [board, arena] of this.#young) {
      if (this.#chains.readInt(board + YOUNG) !== 0) continue;
      this.#young.delete(board);
      arena.free();
    }
  }

  async #end(pid: number): Promise<void> {
    // It cannot be signalled by a host that has since become another user.
    if (!sendSignal({ pid }, 'SIGKILL')) return;
    do await sleep(1);
    while (this.#libc.waitpid(pid, null, C.WNOHANG) === 0);
  }
}
