import { fstatSync } from 'node:fs';
import { type Backend, closePipes, killedBy, type Leader, type LeaderEvents, sendSignal } from '../backend.ts';
import { C, type Libc, lastError, loadLibc } from './libc.ts';
import { ControlSocket, openPipe, PipeReader, PipeWriter } from './pipes.ts';
import { watchPid } from './poll.ts';
import { posixSpawn } from './spawn.ts';
import { ownsTerminal, TerminalLoan } from './terminal.ts';

const UNLIMITED = 2n ** 64n - 1n;
const CONTINUED = 0xffff;
const STOPPED = 0x7f;
const waitStatus = new Int32Array(1);

/**
 * Linux has not enforced this limit since 2.4.25, but every descendant inherits it and /proc shows it
 * to anyone. So it marks daemons that overwrite or hide their environment, as nginx and ssh-agent do.
 */
function leaveMark(libc: Libc, pid: number, mark: string): void {
  libc.prlimit(pid, C.RLIMIT_LOCKS, BigUint64Array.of(BigInt(mark), UNLIMITED), null);
}

/** Reports a change in a child, if there is one, and reaps it if it has ended. */
function reportChange(libc: Libc, pid: number, options: number, events: LeaderEvents): void {
  const changed = libc.waitpid(pid, waitStatus, options);
  if (changed === 0) return;
  // If something else in the host reaped it, its status is lost.
  const status = changed < 0 ? 0xff00 : (waitStatus[0] as number);
  const low = status & 0x7f;
  if (status === CONTINUED) events.continued?.();
  else if (low === STOPPED) events.stopped?.(killedBy(status >> 8).signal as string);
  else events.exited(low === 0 ? { status: status >> 8, signal: null } : killedBy(low));
}

export function createNativeBackend(): Backend {
  const libc = loadLibc();
  return {
    name: 'native',
    openPipe: async () => openPipe(libc),
    ownsTerminal: () => ownsTerminal(libc),

    watchExit(pid, onExit) {
      const watcher = watchPid(libc, pid, onExit);
      watcher?.keepAlive(true);
      return watcher?.close;
    },

    async spawn(program, wiring, events, mark) {
      const { pid, stdin, stdout, stderr, control } = posixSpawn(libc, program, wiring);
      if (mark) leaveMark(libc, pid, mark);

      const terminal = wiring.terminal ? new TerminalLoan(libc, pid, () => events.quit?.()) : undefined;
      if (wiring.terminal === 'foreground') terminal?.lend();
      const observed: LeaderEvents = {
        ...events,
        exited(exit) {
          watcher?.close();
          if (wiring.terminal) process.off('SIGCHLD', onChildSignal);
          if (exit.signal === null) terminal?.keepModes();
          events.exited(exit);
        },
      };
      // A pidfd reports only exits. Stops matter when they would leave the terminal dead.
      const onChildSignal = (): void => reportChange(libc, pid, C.WNOHANG | C.WUNTRACED | C.WCONTINUED, observed);
      const watcher = watchPid(libc, pid, () => reportChange(libc, pid, 0, observed));
      const watchError = watcher ? undefined : lastError(libc);

      const outputs = [stdout, stderr].filter((fd) => fd !== undefined);
      const leader: Leader = {
        pid,
        stdin: stdin === undefined ? undefined : new PipeWriter(libc, stdin),
        stdout: stdout === undefined ? undefined : new PipeReader(libc, stdout),
        stderr: stderr === undefined ? undefined : new PipeReader(libc, stderr),
        control: control === undefined ? undefined : new ControlSocket(libc, control),
        pipeLinks: outputs.map((fd) => `pipe:[${fstatSync(fd).ino}]`),
        keepAlive: (keep) => watcher?.keepAlive(keep),
        terminal,
      };
      if (watchError) {
        sendSignal({ group: pid }, 'SIGKILL');
        libc.waitpid(pid, waitStatus, 0);
        terminal?.takeBack();
        closePipes(leader);
        throw watchError;
      }
      if (wiring.terminal) process.on('SIGCHLD', onChildSignal);
      return leader;
    },
  };
}
