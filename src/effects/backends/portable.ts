import type { ChildProcess } from 'node:child_process';
import { readlinkSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import type { execa as Execa, Options } from 'execa';
import { withExeca } from '../execa.ts';
import {
  type Backend,
  killedBy,
  type Leader,
  type LeaderEvents,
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

function stdioFor({ stdin, output }: Wiring, control: boolean): Options['stdio'] {
  const option = (end: Wiring['stdin']) =>
    typeof end === 'object' ? (end as SocketPipe).socket : end === 'null' ? 'ignore' : end;
  const standard = [option(stdin), option(output), option(output)] as const;
  return control ? [...standard, 'pipe'] : standard;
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
    pipeLinks: socketLinks(pid, stdout ? [1, 2] : []),
    keepAlive: (keep) => (keep ? child.ref() : child.unref()),
    reclaimTerminal: () => {},
  };
}

export const portableBackend: Backend = {
  name: 'portable',
  ownsTerminal: () => false,
  watchExit: () => undefined,
  spawn: (program, wiring, events) => withExeca((execa) => spawn(execa, program, wiring, events)),
};
