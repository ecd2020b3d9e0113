import type { Socket } from 'node:net';
import type { Reader, Writer } from '../backend.ts';

const shared = Buffer.allocUnsafeSlow(64 * 1024);

/** The host's end of a child's stream, be that a pipe or a socket. */
export class SocketPipe implements Reader, Writer {
  readonly socket: Socket;
  #onData: ((chunk: Buffer) => void) | undefined;
  #early: Buffer[] = [];

  constructor(socket: Socket) {
    this.socket = socket;
    socket.unref();
    // A peer that has gone shows as EPIPE or ECONNRESET, and then as 'close'.
    socket.on('error', () => {});
    socket.on('data', (chunk: Buffer) => this.#receive(chunk));
  }

  /** Every such reader shares one buffer, so a flood makes no garbage. */
  static reading(fd: number): SocketPipe {
    const { Socket } = process.getBuiltinModule('node:net');
    const onread = { buffer: shared, callback: (count: number) => pipe.#receive(shared.subarray(0, count)) };
    const options = { fd, writable: false, onread };
    const pipe: SocketPipe = new SocketPipe(new Socket(options));
    return pipe;
  }

  static writing(fd: number): SocketPipe {
    const { Socket } = process.getBuiltinModule('node:net');
    return new SocketPipe(new Socket({ fd, readable: false }));
  }

  /** Node pauses unless this gives true. */
  #receive(chunk: Buffer): true {
    if (this.#onData) this.#onData(chunk);
    else this.#early.push(Buffer.from(chunk));
    return true;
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
