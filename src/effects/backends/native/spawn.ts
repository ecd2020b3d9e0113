import type { Program, Wiring } from '../backend.ts';
import { C, type Libc, lastError, systemError } from './libc.ts';
import type { PipeReader } from './pipes.ts';

/** The host's ends of a new process's pipes. */
interface Spawned {
  pid: number;
  stdin?: number;
  stdout?: number;
  stderr?: number;
  control?: number;
}

const CONTROL_FD = 3;

// Each buffer has memory of its own, so libc's pointers into it stay valid.
const actions = Buffer.alloc(C.OPAQUE_BYTES);
const attributes = Buffer.alloc(C.OPAQUE_BYTES);
const NO_SIGNALS = Buffer.alloc(C.OPAQUE_BYTES);
const ALL_SIGNALS = Buffer.alloc(C.OPAQUE_BYTES, 0xff);
const results = new Int32Array(2);

/** Node makes the descriptors that it uses non-blocking, which ordinary programs do not expect. */
function makeBlocking(libc: Libc, fd: number): void {
  const flags = libc.fcntl(fd, C.F_GETFL, 'int', 0);
  if (flags > 0 && flags & C.O_NONBLOCK) libc.fcntl(fd, C.F_SETFL, 'int', flags & ~C.O_NONBLOCK);
}

/** Starts a process without forking the host, so the cost does not grow with the host's memory. It leads a new group, unless one is given. */
export function posixSpawn(libc: Libc, program: Program, wiring: Wiring, group = 0): Spawned {
  const spawned: Spawned = { pid: 0 };
  const ours: number[] = [];
  const theirs: number[] = [];

  const connect = (fd: number, kind: 'input' | 'output' | 'socket'): number => {
    const status =
      kind === 'socket'
        ? libc.socketpair(C.AF_UNIX, C.SOCK_STREAM | C.O_CLOEXEC, 0, results)
        : libc.pipe2(results, C.O_CLOEXEC);
    if (status !== 0) throw lastError(libc);
    const [our, their] = (kind === 'input' ? [results[1], results[0]] : [results[0], results[1]]) as [number, number];
    ours.push(our);
    theirs.push(their);
    libc.posix_spawn_file_actions_adddup2(actions, their, fd);
    return our;
  };
  const silence = (fd: number): number => libc.posix_spawn_file_actions_addopen(actions, fd, '/dev/null', C.O_RDWR, 0);
  // Node marks even the standard descriptors close-on-exec, and a dup2 onto itself clears that.
  const share = (from: number, to: number): void => {
    makeBlocking(libc, from);
    // By the time that stderr is wired, the child's descriptor 1 may be something else.
    const source = from < to ? libc.fcntl(from, C.F_DUPFD_CLOEXEC, 'int', CONTROL_FD + 1) : from;
    if (source < 0) throw lastError(libc);
    if (source !== from) theirs.push(source);
    libc.posix_spawn_file_actions_adddup2(actions, source, to);
  };
  const wire = (fd: number, connection: Wiring['stdin' | 'stderr']): number | undefined => {
    if (connection === 'pipe') return connect(fd, fd === 0 ? 'input' : 'output');
    if (connection === 'null') silence(fd);
    else if (connection === 'stdout') libc.posix_spawn_file_actions_adddup2(actions, 1, fd);
    else share(typeof connection === 'number' ? connection : (connection as PipeReader).fd, fd);
    return undefined;
  };

  libc.posix_spawn_file_actions_init(actions);
  try {
    spawned.stdin = wire(0, wiring.stdin);
    spawned.stdout = wire(1, wiring.stdout);
    spawned.stderr = wire(2, wiring.stderr);
    if (program.control) spawned.control = connect(CONTROL_FD, 'socket');
    libc.posix_spawn_file_actions_addchdir_np(actions, program.cwd);

    // Node ignores SIGPIPE, and a child would inherit that.
    libc.posix_spawnattr_init(attributes);
    libc.posix_spawnattr_setsigdefault(attributes, ALL_SIGNALS);
    libc.posix_spawnattr_setsigmask(attributes, NO_SIGNALS);
    const grouping = wiring.terminal ? C.POSIX_SPAWN_SETPGROUP : C.POSIX_SPAWN_SETSID;
    libc.posix_spawnattr_setpgroup(attributes, group);
    libc.posix_spawnattr_setflags(attributes, grouping | C.POSIX_SPAWN_SETSIGDEF | C.POSIX_SPAWN_SETSIGMASK);

    const env: (string | null)[] = [];
    for (const name in program.env) env.push(`${name}=${program.env[name]}`);
    env.push(null);
    const errno = libc.posix_spawn(results, program.path, actions, attributes, [...program.argv, null], env);
    if (errno !== 0) throw systemError(errno);
    spawned.pid = results[0] as number;
    return spawned;
  } catch (error) {
    for (const fd of ours) libc.close(fd);
    throw error;
  } finally {
    for (const fd of theirs) libc.close(fd);
    libc.posix_spawn_file_actions_destroy(actions);
  }
}
