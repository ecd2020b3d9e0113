import type { Program } from '../backend.ts';
import { C, type Libc, systemError } from './libc.ts';
import { environmentList, type Moves } from './plumbing.ts';

// Each buffer has memory of its own, so libc's pointers into it stay valid.
const actions = Buffer.alloc(C.OPAQUE_BYTES);
const attributes = Buffer.alloc(C.OPAQUE_BYTES);
const NO_SIGNALS = Buffer.alloc(C.OPAQUE_BYTES);
const ALL_SIGNALS = Buffer.alloc(C.OPAQUE_BYTES, 0xff);
/** No descriptor is moved here. */
const SPARE = 63;
const pid = new Int32Array(1);

/**
 * Starts a child of the host without forking the host, so the cost does not grow with the host's memory. With a
 * `group` it keeps the host's terminal and joins that process group, or leads a new one for 0. Otherwise it leads a
 * POSIX session, whose terminal is the descriptor `pty` if there is one.
 */
export function posixSpawn(libc: Libc, program: Program, moves: Moves, group?: number, pty?: number): number {
  libc.posix_spawn_file_actions_init(actions);
  try {
    // Node marks even the standard descriptors close-on-exec, and here a dup2 onto itself clears that.
    for (const [from, to] of moves) libc.posix_spawn_file_actions_adddup2(actions, from, to);
    // A session's leader gets the first terminal that it opens.
    if (pty !== undefined) {
      libc.posix_spawn_file_actions_addopen(actions, SPARE, `/proc/${process.pid}/fd/${pty}`, C.O_RDWR, 0);
      libc.posix_spawn_file_actions_addclose(actions, SPARE);
    }
    libc.posix_spawn_file_actions_addchdir_np(actions, program.cwd);

    // Node ignores SIGPIPE, and a child would inherit that.
    libc.posix_spawnattr_init(attributes);
    libc.posix_spawnattr_setsigdefault(attributes, ALL_SIGNALS);
    libc.posix_spawnattr_setsigmask(attributes, NO_SIGNALS);
    const grouping = group === undefined ? C.POSIX_SPAWN_SETSID : C.POSIX_SPAWN_SETPGROUP;
    libc.posix_spawnattr_setpgroup(attributes, group ?? 0);
    libc.posix_spawnattr_setflags(attributes, grouping | C.POSIX_SPAWN_SETSIGDEF | C.POSIX_SPAWN_SETSIGMASK);

    const [argv, env] = [
      [...program.argv, null],
      [...environmentList(program.env), null],
    ];
    const errno = libc.posix_spawn(pid, program.path, actions, attributes, argv, env);
    if (errno !== 0) throw systemError(errno);
    return pid[0] as number;
  } finally {
    libc.posix_spawn_file_actions_destroy(actions);
  }
}
