import { readlinkSync } from 'node:fs';
import { constants } from 'node:os';
import { quietly } from '../../errors.ts';
import { readProc } from '../../processes/proc-files.ts';
import type { Door } from '../../sandbox/door.ts';
import { KEPT_CAPABILITIES } from '../../sandbox/tools.ts';
import { sendSignal } from '../backend.ts';
import { ABI, type Arena, type Chains, CLONE, FUTEX, type Step } from './chain.ts';
import { C, type Libc, lastError, own } from './libc.ts';

const [PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS] = [24, 38];
const [SYS_OPENAT2, RESOLVE_IN_ROOT] = [437, 0x10n];
const KEPT = Object.values(KEPT_CAPABILITIES);
const KEPT_MASK = KEPT.reduce((mask, bit) => mask | (1n << BigInt(bit)), 0n);
/** A process that the host never lets through ends after this long. */
const PATIENCE = new Uint8Array(BigInt64Array.of(5n, 0n).buffer);
/** Offsets of the words through which the host and that process take turns, and of the pid that it leaves. */
const [JOINING, WAITING, STARTED] = [0, 4, 8];

let drops: Step[] | undefined;

/** Root gets its capabilities back at each `execve`, up to its bounding set. Any other user loses them there. */
function capabilityDrops(): Step[] {
  if (process.geteuid?.() !== 0) return [];
  drops ??= Array.from(
    { length: Number(readProc('sys/kernel/cap_last_cap')) + 1 },
    (_, bit): Step => ['prctl', PR_CAPBSET_DROP, bit],
  ).filter(([, , bit]) => !KEPT.includes(bit as number));
  return drops;
}

function isConfined(pid: number, { namespaces }: Door): boolean {
  const status = readProc(`${pid}/status`) ?? '';
  const maskOf = (name: string): bigint =>
    BigInt(`0x${new RegExp(`^${name}:\\s*(\\w+)`, 'm').exec(status)?.[1] ?? 'f'.repeat(16)}`);
  const capabilities = maskOf('CapInh') | maskOf('CapAmb') | (process.geteuid?.() === 0 ? maskOf('CapBnd') : 0n);
  const wanted = new Map(namespaces.map(({ type, link }) => [type === 'pid' ? 'pid_for_children' : type, link]));
  return (
    /^NoNewPrivs:\s*1/m.test(status) &&
    (capabilities & ~KEPT_MASK) === 0n &&
    [...wanted].every(([name, link]) => quietly(() => readlinkSync(`/proc/${pid}/ns/${name}`)) === link)
  );
}

/** A descriptor for a directory as the sandbox has it. No link on the way can lead out. */
export function openInside(libc: Libc, arena: Arena, { root }: Door, path: string): number {
  const how = new Uint8Array(BigUint64Array.of(BigInt(C.O_PATH | C.O_CLOEXEC), 0n, RESOLVE_IN_ROOT).buffer);
  for (;;) {
    const fd = libc.syscall(SYS_OPENAT2, root, arena.text(`${path}/.`), arena.bytes(how), how.length);
    if (fd >= 0) return own(libc, fd);
    // A rename anywhere during a step through `..` makes it give up.
    if (libc.koffi.errno() !== constants.errno.EAGAIN) throw lastError(libc);
  }
}

/**
 * Starts a child of the host inside a sandbox, and gives its pid. `cloning` is the call that would start it outside, but
 * for its last three arguments, of which `tid` is the last.
 *
 * Only the children of a process that has joined a pid namespace are in it, so a go-between joins and then starts it.
 * No step can check a result. So the go-between waits, and is given its last step only once /proc shows it confined.
 * Until its `execve`, the child has capabilities that nothing inside has, and so cannot be traced.
 */
export function startInside(
  libc: Libc,
  chains: Chains,
  arena: Arena,
  door: Door,
  cloning: readonly number[],
  tid: number,
): number {
  const board = arena.bytes(new Uint8Array(Int32Array.of(1, 1, 0).buffer));
  const clear = (word: number): Step => ['syscall', ABI.futex, board + word, FUTEX.WAKE_OP, 1, 0, board + word, 0];
  const last = arena.link([['_exit', 0]]);
  const gate = arena.link([['_exit', 1]]);
  const first = arena.link([
    ...door.namespaces.map(({ fd }): Step => ['setns', fd, 0]),
    ...capabilityDrops(),
    ['prctl', PR_SET_NO_NEW_PRIVS, 1],
    clear(JOINING),
    ['syscall', ABI.futex, board + WAITING, FUTEX.WAIT, 1, arena.bytes(PATIENCE)],
    ['setcontext', gate],
  ]);
  const [call, stack, flags, argument] = cloning as [number, number, number, number];
  let confined = false;
  chains.start(arena.cloneArguments(first, CLONE.FILES | CLONE.CHILD_CLEARTID), board + JOINING, (pid) => {
    chains.awaitZero(board + JOINING, () => true);
    confined = isConfined(pid, door);
    if (confined) {
      const asSibling = flags | CLONE.PARENT | CLONE.PARENT_SETTID;
      chains.replace(gate, ['clone', call, stack, asSibling, argument, board + STARTED, 0, tid], last);
      chains.clear(board + WAITING);
    } else sendSignal({ pid }, 'SIGKILL');
    libc.waitpid(pid, null, 0);
  });
  const started = chains.readInt(board + STARTED);
  if (started === 0)
    throw new Error(confined ? 'the sandbox can take no more processes' : 'it could not join the sandbox');
  return started;
}
