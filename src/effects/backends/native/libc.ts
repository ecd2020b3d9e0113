import { closeSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import { isMainThread } from 'node:worker_threads';
import type Koffi from 'koffi';

/** These values hold for Linux on x64 and arm64, with glibc or musl. */
export const C = {
  O_RDWR: 2,
  O_NOCTTY: 0o400,
  O_PATH: 0o10000000,
  O_NONBLOCK: 0o4000,
  O_CLOEXEC: 0o2000000,
  F_SETFD: 2,
  F_GETFL: 3,
  F_SETFL: 4,
  F_DUPFD_CLOEXEC: 1030,
  F_SETPIPE_SZ: 1031,
  SPLICE_F_NONBLOCK: 2,
  FIONREAD: 0x541b,
  TIOCSCTTY: 0x540e,
  AF_UNIX: 1,
  SOCK_STREAM: 1,
  POSIX_SPAWN_SETPGROUP: 2,
  POSIX_SPAWN_SETSIGDEF: 4,
  POSIX_SPAWN_SETSIGMASK: 8,
  POSIX_SPAWN_SETSID: 0x80,
  WNOHANG: 1,
  WUNTRACED: 2,
  WEXITED: 4,
  WNOWAIT: 0x1000000,
  P_PID: 1,
  SIG_BLOCK: 0,
  SIG_SETMASK: 2,
  SIGTTOU: 22,
  TCSANOW: 0,
  RLIMIT_LOCKS: 10,
  POLLIN: 1,
  POLLOUT: 4,
  SYS_PIDFD_OPEN: 434,
  EAGAIN: 11,
  /** Room for any of sigset_t, termios, posix_spawnattr_t and posix_spawn_file_actions_t. */
  OPAQUE_BYTES: 512,
} as const;

type Pointer = ArrayBufferView | null;

export interface Libc {
  readonly koffi: typeof Koffi;
  pipe2(fds: Int32Array, flags: number): number;
  socketpair(domain: number, type: number, protocol: number, fds: Int32Array): number;
  read(fd: number, into: Uint8Array, count: number): number;
  write(fd: number, from: Uint8Array, count: number): number;
  splice(from: number, fromOffset: null, to: number, toOffset: null, count: number, flags: number): number;
  close(fd: number): number;
  dup3(from: number, to: number, flags: number): number;
  poll(requests: Int32Array, count: number, timeoutMs: number): number;
  fcntl(fd: number, command: number, value: number): number;
  /** A number is passed as a BigInt. */
  ioctl(fd: number, request: number, value: Pointer | bigint): number;
  syscall(number: number, first: number, second: number, third: number, fourth: number): number;
  waitpid(pid: number, status: Int32Array | null, options: number): number;
  waitid(kind: number, id: number, info: Int32Array, options: number): number;
  prlimit(pid: number, resource: number, next: Pointer, previous: Pointer): number;
  sched_yield(): number;
  getpgrp(): number;
  tcgetpgrp(fd: number): number;
  tcsetpgrp(fd: number, group: number): number;
  tcgetattr(fd: number, modes: Pointer): number;
  tcsetattr(fd: number, when: number, modes: Pointer): number;
  sigaddset(set: Pointer, signal: number): number;
  pthread_sigmask(how: number, set: Pointer, previous: Pointer): number;
  posix_spawn(
    pid: Int32Array,
    path: string,
    actions: Pointer,
    attributes: Pointer,
    argv: Strings,
    env: Strings,
  ): number;
  posix_spawnattr_init(attributes: Pointer): number;
  posix_spawnattr_setpgroup(attributes: Pointer, group: number): number;
  posix_spawnattr_setflags(attributes: Pointer, flags: number): number;
  posix_spawnattr_setsigdefault(attributes: Pointer, set: Pointer): number;
  posix_spawnattr_setsigmask(attributes: Pointer, set: Pointer): number;
  posix_spawn_file_actions_init(actions: Pointer): number;
  posix_spawn_file_actions_destroy(actions: Pointer): number;
  posix_spawn_file_actions_adddup2(actions: Pointer, from: number, to: number): number;
  posix_spawn_file_actions_addopen(actions: Pointer, fd: number, path: string, flags: number, mode: number): number;
  posix_spawn_file_actions_addclose(actions: Pointer, fd: number): number;
  posix_spawn_file_actions_addchdir_np(actions: Pointer, path: string): number;
}

type Strings = readonly (string | null)[];

/**
 * None is declared as variadic, since koffi aborts the process if a thread is terminated during such a call. On Linux, x64 and
 * arm64 pass integers in the same way to both kinds.
 */
const PROTOTYPES = [
  'int pipe2(void *, int)',
  'int socketpair(int, int, int, void *)',
  'long read(int, void *, size_t)',
  'long write(int, void *, size_t)',
  'long splice(int, void *, int, void *, size_t, unsigned int)',
  'int close(int)',
  'int dup3(int, int, int)',
  'int poll(void *, unsigned long, int)',
  'int fcntl(int, int, long)',
  'int ioctl(int, unsigned long, void *)',
  'long syscall(long, long, long, long, long)',
  'int waitpid(int, void *, int)',
  'int waitid(int, int, void *, int)',
  'int prlimit(int, int, void *, void *)',
  'int sched_yield()',
  'int getpgrp()',
  'int tcgetpgrp(int)',
  'int tcsetpgrp(int, int)',
  'int tcgetattr(int, void *)',
  'int tcsetattr(int, int, void *)',
  'int sigaddset(void *, int)',
  'int pthread_sigmask(int, void *, void *)',
  'int posix_spawn(void *, const char *, void *, void *, const char **, const char **)',
  'int posix_spawnattr_init(void *)',
  'int posix_spawnattr_setpgroup(void *, int)',
  'int posix_spawnattr_setflags(void *, short)',
  'int posix_spawnattr_setsigdefault(void *, void *)',
  'int posix_spawnattr_setsigmask(void *, void *)',
  'int posix_spawn_file_actions_init(void *)',
  'int posix_spawn_file_actions_destroy(void *)',
  'int posix_spawn_file_actions_adddup2(void *, int, int)',
  'int posix_spawn_file_actions_addopen(void *, int, const char *, int, int)',
  'int posix_spawn_file_actions_addclose(void *, int)',
  'int posix_spawn_file_actions_addchdir_np(void *, const char *)',
];

/** Throws, with the reason, wherever the native backend cannot work. */
export function loadLibc(): Libc {
  if (process.platform !== 'linux' || !['x64', 'arm64'].includes(process.arch)) {
    throw new Error(`it needs Linux on x64 or arm64, and this is ${process.platform} on ${process.arch}`);
  }
  if (process.versions.deno) throw new Error('Deno cannot use descriptors that it did not open itself');
  const koffi: typeof Koffi = createRequire(import.meta.url)('koffi');
  const library = koffi.load(null);
  const functions = PROTOTYPES.map((prototype) => library.func(prototype));
  const libc = { koffi, ...Object.fromEntries(functions.map((call) => [call.info.name, call])) } as Libc;

  const probe = openPidfd(libc, process.pid);
  if (probe >= 0) closeSync(probe);
  else if (!['EMFILE', 'ENFILE'].includes(lastError(libc).code as string)) {
    throw new Error('it needs pidfd_open, from Linux 5.3');
  }
  return libc;
}

/**
 * Makes a descriptor from libc one of Node's own, to be closed with `closeSync`. Node closes those that a worker thread
 * still has when it ends, which is how the guardian learns of that.
 */
export function own(libc: Libc, fd: number): number {
  if (isMainThread || fd < 0) return fd;
  let tracked: number;
  try {
    tracked = openSync('/dev/null', 'r');
  } catch {
    return fd;
  }
  libc.dup3(fd, tracked, C.O_CLOEXEC);
  libc.close(fd);
  return tracked;
}

/** The read end, then the write end; or with `socket`, two ends that are both. */
export function makePipe(libc: Libc, kind: 'pipe' | 'socket' = 'pipe'): [number, number] {
  const fds = new Int32Array(2);
  const status =
    kind === 'pipe' ? libc.pipe2(fds, C.O_CLOEXEC) : libc.socketpair(C.AF_UNIX, C.SOCK_STREAM | C.O_CLOEXEC, 0, fds);
  if (status !== 0) throw lastError(libc);
  return [own(libc, fds[0] as number), own(libc, fds[1] as number)];
}

export const openPidfd = (libc: Libc, pid: number): number => own(libc, libc.syscall(C.SYS_PIDFD_OPEN, pid, 0, 0, 0));

export function systemError(errno: number): NodeJS.ErrnoException {
  // libuv has no name for some, such as ENOEXEC.
  const code = Object.entries(constants.errno).find(([, number]) => number === errno)?.[0] ?? `error ${errno}`;
  return Object.assign(new Error(code), { code });
}

export const lastError = (libc: Libc): NodeJS.ErrnoException => systemError(libc.koffi.errno());
