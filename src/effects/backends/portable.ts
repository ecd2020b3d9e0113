import type { ChildProcess } from 'node:child_process';
import { closeSync, constants as fsConstants, openSync, readlinkSync, rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import type { execa as Execa, Options } from 'execa';
import { soon } from '../channels.ts';
import { withExeca } from '../execa.ts';
import { findProgram } from '../paths.ts';
import { SYSTEM_PATH } from '../processes/ps-table.ts';
import {
  type Backend,
  killedBy,
  type Leader,
  type LeaderEvents,
  type PipeEnd,
  type Program,
  type Reader,
  type Wiring,
  type Writer,
} from './backend.ts';

/** Node gives a child sockets in place of pipes. */
class SocketPipe implements Reader, Writer {
  readonly socket: Socket;
  #onData: ((chunk: Buffer) => void) | undefined;
  #early: Buffer[] = [];

  constructor(socket: Socket) {
    this.socket = socket;
    socket.unref();
    // A peer that has gone shows as EPIPE or ECONNRESET, and then as 'close'.
    socket.on('error', () => {});
    socket.on('data', (chunk: Buffer) => (this.#onData ? this.#onData(chunk) : this.#early.push(chunk)));
  }

  get open(): boolean {
    return !this.socket.destroyed;
  }

  start(onData: (chunk: Buffer) => void, onEnd?: () => void): void {
    this.#onData = onData;
    for (const chunk of this.#early.splice(0)) onData(chunk);
    if (onEnd && this.socket.closed) onEnd();
    else if (onEnd) this.socket.once('close', onEnd);
  }

  // One poll phase reads up to 2 MiB from each socket, far more than a socket holds, and there is
  // always a whole poll phase between two nested immediates.
  flush(done: () => void): void {
    if (this.socket.readableEnded || this.socket.destroyed) done();
    else setImmediate(() => setImmediate(done));
  }

  write(bytes: Uint8Array): void {
    if (this.socket.writable) this.socket.write(bytes);
  }

  end(): void {
    this.socket.end();
  }

  close(): void {
    this.socket.destroy();
  }
}

function socketLinks(pid: number, fds: number[]): string[] {
  try {
    return fds.map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`)).filter((link) => link.startsWith('socket:'));
  } catch {
    return [];
  }
}

function stdioFor({ stdin, stdout, stderr }: Wiring, control: boolean): Options['stdio'] {
  const option = (end: Wiring['stdin' | 'stderr']) =>
    typeof end === 'object' ? (end as SocketPipe).socket : end === 'null' || end === 'stdout' ? 'ignore' : end;
  return [...[stdin, stdout, stderr].map(option), ...(control ? ['pipe'] : [])] as unknown as Options['stdio'];
}

/** Node cannot give two descriptors one socket, so `sh` joins them and then becomes the program. */
function joiningStreams(program: Program): Program {
  const [name, ...args] = program.argv;
  const onPath = findProgram(name, program.env.PATH) === program.path;
  return {
    ...program,
    path: '/bin/sh',
    argv: ['sh', '-c', 'exec "$0" "$@" 2>&1', onPath ? name : program.path, ...args],
  };
}

/** Node has no `pipe`. A FIFO is one, and each opening of it has its own blocking flag. */
async function openFifo(path: string): Promise<[PipeEnd, PipeEnd]> {
  await withExeca((execa) => execa('mkfifo', ['-m', '600', path], { env: { PATH: SYSTEM_PATH }, detached: true }));
  const fds: number[] = [];
  const end = (flag: number): PipeEnd => {
    const open = (): number => fds[fds.push(openSync(path, flag | fsConstants.O_NONBLOCK)) - 1] as number;
    const [ours, theirs] = [open(), open()];
    return {
      forChild: () => theirs,
      forHost: () => ours,
      whenReady: soon,
      close: () => [ours, theirs].forEach(closeSync),
    };
  };
  try {
    return [end(fsConstants.O_RDONLY), end(fsConstants.O_WRONLY)];
  } catch (error) {
    for (const fd of fds) closeSync(fd);
    throw error;
  } finally {
    rmSync(path, { force: true });
  }
}

async function spawn(execa: typeof Execa, program: Program, wiring: Wiring, events: LeaderEvents): Promise<Leader> {
  const [argv0, ...args] = program.argv;
  const running = execa(program.path, args, {
    argv0,
    cwd: program.cwd,
    env: program.env,
    extendEnv: false,
    stdio: stdioFor(wiring, program.control),
    detached: true,
    // Signals, waiting and buffering are the engine's.
    cleanup: false,
    buffer: false,
    reject: false,
  });
  const child = running as unknown as ChildProcess;
  const { pid } = child;
  if (pid === undefined) {
    const failed = await running;
    throw failed.cause ?? failed;
  }
  child.unref();
  child.once('exit', (code, signal) =>
    events.exited(signal ? killedBy(constants.signals[signal]) : { status: code ?? 0, signal: null }),
  );
  const [stdin, stdout, stderr, control] = child.stdio.map((socket) =>
    socket ? new SocketPipe(socket as Socket) : undefined,
  );
  return {
    pid,
    stdin,
    stdout,
    stderr,
    control,
    pipeLinks: socketLinks(
      pid,
      [stdout, stderr].flatMap((pipe, index) => (pipe ? [index + 1] : [])),
    ),
    keepAlive: (keep) => (keep ? child.ref() : child.unref()),
  };
}

export const portableBackend: Backend = {
  name: 'portable',
  ownsTerminal: () => false,
  watchExit: () => undefined,
  openPipe: (scratchPath) => openFifo(scratchPath()),
  spawn: (program, wiring, events) =>
    withExeca((execa) => spawn(execa, wiring.stderr === 'stdout' ? joiningStreams(program) : program, wiring, events)),
};
