import { createRequire } from 'node:module';
import { getSystemErrorName } from 'node:util';
import type Koffi from 'koffi';

/** These values hold for Linux on x64 and arm64, with glibc or musl. */
export const C = {
  O_RDWR: 2,
  O_NONBLOCK: 0o4000,
  O_CLOEXEC: 0o2000000,
  F_GETFL: 3,
  F_SETFL: 4,
  F_DUPFD_CLOEXEC: 1030,
  F_SETPIPE_SZ: 1031,
  SPLICE_F_NONBLOCK: 2,
  FIONREAD: 0x541b,
  AF_UNIX: 1,
  SOCK_STREAM: 1,
  POSIX_SPAWN_SETPGROUP: 2,
  POSIX_SPAWN_SETSIGDEF: 4,
  POSIX_SPAWN_SETSIGMASK: 8,
  POSIX_SPAWN_SETSID: 0x80,
  WNOHANG: 1,
  WUNTRACED: 2,
  WCONTINUED: 8,
  SIG_BLOCK: 0,
  SIG_SETMASK: 2,
  SIGTTOU: 22,
  TCSANOW: 0,
  RLIMIT_LOCKS: 10,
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
  fcntl(fd: number, command: number, type: 'int', value: number): number;
  ioctl(fd: number, request: number, type: 'void *', value: Pointer): number;
  syscall(number: number, pidType: 'long', pid: number, flagsType: 'long', flags: number): number;
  waitpid(pid: number, status: Int32Array, options: number): number;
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
  posix_spawn_file_actions_addchdir_np(actions: Pointer, path: string): number;
}

type Strings = readonly (string | null)[];

const PROTOTYPES = [
  'int pipe2(void *, int)',
  'int socketpair(int, int, int, void *)',
  'long read(int, void *, size_t)',
  'long write(int, void *, size_t)',
  'long splice(int, void *, int, void *, size_t, unsigned int)',
  'int close(int)',
  'int fcntl(int, int, ...)',
  'int ioctl(int, unsigned long, ...)',
  'long syscall(long, ...)',
  'int waitpid(int, void *, int)',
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
  'int posix_spawn_file_actions_addopen(void *, int, const char *, int, unsigned int)',
  'int posix_spawn_file_actions_addchdir_np(void *, const char *)',
];

/** Throws, with the reason, wherever the native backend cannot work. */
export function loadLibc(): Libc {
  if (process.platform !== 'linux' || !['x64', 'arm64'].includes(process.arch)) {
    throw new Error(`it needs Linux on x64 or arm64, and this is ${process.platform} on ${process.arch}`);
  }
  const koffi: typeof Koffi = createRequire(import.meta.url)('koffi');
  const library = koffi.load(null);
  const functions = PROTOTYPES.map((prototype) => library.func(prototype));
  const libc = { koffi, ...Object.fromEntries(functions.map((call) => [call.info.name, call])) } as Libc;

  const probe = openPidfd(libc, process.pid);
  if (probe >= 0) libc.close(probe);
  else if (!['EMFILE', 'ENFILE'].includes(lastError(libc).code as string)) {
    throw new Error('it needs pidfd_open, from Linux 5.3');
  }
  return libc;
}

export const openPidfd = (libc: Libc, pid: number): number => libc.syscall(C.SYS_PIDFD_OPEN, 'long', pid, 'long', 0);

export function systemError(errno: number): NodeJS.ErrnoException {
  const code = getSystemErrorName(-errno);
  return Object.assign(new Error(code), { code });
}

export const lastError = (libc: Libc): NodeJS.ErrnoException => systemError(libc.koffi.errno());
