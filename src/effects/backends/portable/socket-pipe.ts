import type { Socket } from 'node:net';
import type { Reader, Writer } from '../backend.ts';

export interface PortableReader extends Reader {
  /** What makes it another process's stdin. */
  readonly source: Socket | number;
}

const shared = Buffer.allocUnsafeSlow(64 * 1024);

/** How long one pipe may deliver before the event loop gets a turn. */
const FAIR_SHARE_MS = 1;

/** The host's end of a child's stream, be that a pipe or a socket. */
export class SocketPipe implements PortableReader, Writer {
  readonly socket: Socket;
  #onData: ((chunk: Buffer) => void) | undefined;
  /** What came before `start`, or after this turn of the event loop had had its share. */
  #waiting: Buffer[] = [];
  #shareEndsAt: number | undefined;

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

  /**
   * Node reads up to 32 times in a row, which with a slow consumer would hold up every timer for 32 of its calls. So
   * the later chunks wait, and go as one. Node pauses unless this gives true.
   */
  #receive(chunk: Buffer): true {
    if (this.#onData && this.#shareEndsAt === undefined) {
      this.#shareEndsAt = performance.now() + FAIR_SHARE_MS;
      setImmediate(() => this.#deliverWaiting());
    }
    if (this.#onData && performance.now() < (this.#shareEndsAt as number)) this.#onData(chunk);
    else this.#waiting.push(Buffer.from(chunk));
    return true;
  }

  #deliverWaiting(): void {
    this.#shareEndsAt = undefined;
    if (this.#onData && this.#waiting.length > 0) this.#onData(Buffer.concat(this.#waiting.splice(0)));
  }

  get backlog(): boolean {
    return this.socket.writableLength > 0;
  }

  get source(): Socket {
    return this.socket;
  }

  get open(): boolean {
    return !this.socket.destroyed;
  }

  start(onData: (chunk: Buffer) => void, onEnd?: () => void): void {
    this.#onData = onData;
    this.#deliverWaiting();
    const ended = (): void => {
      this.#deliverWaiting();
      onEnd?.();
    };
    if (this.socket.closed) ended();
    else this.socket.once('close', ended);
  }

  // One poll phase reads up to 2 MiB from each socket, far more than a socket holds, and there is
  // always a whole poll phase between two nested immediates.
  flush(done: () => void): void {
    const flushed = (): void => {
      this.#deliverWaiting();
      done();
    };
    if (this.socket.readableEnded || this.socket.destroyed) flushed();
    else setImmediate(() => setImmediate(flushed));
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
