import { closeSync, fstatSync } from 'node:fs';
import { errorCode } from '../../errors.ts';
import { holderTag } from '../../processes/marks.ts';
import { childrenOf } from '../../processes/proc-files.ts';
import { type Backend, type Holder, type Program, sendSignal, type Wiring } from '../backend.ts';
import { Holders, waitStatusOf } from './holders.ts';
import { C, type Libc, lastError, openPidfd } from './libc.ts';
import { ControlSocket, openPipe, PipeReader, PipeWriter } from './pipes.ts';
import { type Moves, plumb } from './plumbing.ts';
import { watchPid } from './poll.ts';
import { openPty } from './pty.ts';
import { posixSpawn } from './spawn.ts';
import { followLeader, heldStatus, reap } from './statuses.ts';
import { ownsTerminal, TerminalLoan } from './terminal.ts';

const UNLIMITED = 2n ** 64n - 1n;

interface Started {
  readonly pid: number;
  readonly pidfd: number;
  readonly holder?: Holder;
}

/**
 * Linux has not enforced this limit since 2.4.25, but every descendant inherits it and /proc shows it to anyone. So it
 * marks daemons that overwrite or hide their environment, as nginx and ssh-agent do. The process is already running,
 * so whatever it has started by now is marked after it.
 */
function leaveMark(libc: Libc, pid: number, mark: string): void {
  libc.prlimit(pid, C.RLIMIT_LOCKS, BigUint64Array.of(BigInt(mark), UNLIMITED), null);
  for (const child of childrenOf(pid, 1)) leaveMark(libc, child, mark);
}

function startAsChild(libc: Libc, program: Program, moves: Moves, { terminal, pty }: Wiring, mark?: string): Started {
  const pid = posixSpawn(libc, program, moves, terminal ? 0 : undefined, pty?.end.forChild());
  try {
    if (mark) leaveMark(libc, pid, mark);
    const pidfd = openPidfd(libc, pid);
    if (pidfd < 0) throw lastError(libc);
    return { pid, pidfd };
  } catch (error) {
    sendSignal({ group: pid }, 'SIGKILL');
    reap(libc, pid);
    throw error;
  }
}

/** As `execvp` does, has `sh` run a file that the kernel does not know how to. */
function withScriptFallback(program: Program, start: (program: Program) => Started): Started {
  try {
    return start(program);
  } catch (error) {
    if (errorCode(error) !== 'ENOEXEC') throw error;
    return start({ ...program, path: '/bin/sh', argv: ['sh', program.path, ...program.argv.slice(1)] });
  }
}

export function createNativeBackend(libc: Libc, wantsHolders: boolean): Backend {
  const holders = wantsHolders ? Holders.open(libc) : undefined;
  return {
    name: 'native',
    lifeline: holders && (() => holders.lifeline()[1]),
    openPipe: async () => openPipe(libc),
    openPty: (root, size) => openPty(libc, root, size),
    ownsTerminal: () => ownsTerminal(libc),

    watchExit(pid, onExit) {
      const watch = watchPid(libc, pid, onExit);
      watch?.keepAlive(true);
      return watch?.close;
    },

    pin(pid) {
      const pidfd = openPidfd(libc, pid);
      return pidfd < 0 ? undefined : { waitStatus: () => waitStatusOf(libc, pidfd), close: () => closeSync(pidfd) };
    },

    async spawn(wanted, wiring, events, label) {
      const { pid, pidfd, holder, stdin, stdout, stderr, control } = plumb(libc, wanted, wiring, (moves) =>
        withScriptFallback(wanted, (program) =>
          holders && label
            ? holders.start(program, moves, wiring, holderTag(label))
            : startAsChild(libc, program, moves, wiring, label?.mark),
        ),
      );
      const terminal = wiring.terminal ? new TerminalLoan(libc, pid, () => events.quit?.()) : undefined;
      if (wiring.terminal === 'foreground') terminal?.lend();
      const { keepAlive } = followLeader(
        libc,
        { pid, pidfd, stops: terminal !== undefined },
        () => (holder ? heldStatus(libc, pid, pidfd) : reap(libc, pid)),
        {
          ...events,
          exited(exit) {
            if (exit.signal === null) terminal?.keepModes();
            events.exited(exit);
          },
        },
      );
      const outputs = [stdout, stderr].map((fd) => (fd === undefined ? undefined : new PipeReader(libc, fd)));
      return {
        pid,
        holder,
        stdin: stdin === undefined ? undefined : new PipeWriter(libc, stdin),
        stdout: outputs[0],
        stderr: outputs[1],
        control: control === undefined ? undefined : new ControlSocket(libc, control),
        pipeLinks: () => outputs.flatMap((reader) => (reader?.open ? `pipe:[${fstatSync(reader.fd).ino}]` : [])),
        keepAlive,
        terminal,
      };
    },
  };
}
