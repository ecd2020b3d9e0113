import { closeSync, constants, fstatSync, openSync, readSync, writeSync } from 'node:fs';
import type { PipeEnd, Writer } from './backends/backend.ts';
import { errorCode } from './errors.ts';

/** Something to wait for, and how to stop waiting. */
export interface Wait<Value> {
  readonly promise: Promise<Value>;
  abandon?(): void;
}

const CHUNK_BYTES = 256 * 1024;
const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);

/** Where a language's own bytes go or come from, and what its programs are wired to. No call blocks. */
export interface Channel {
  /** False for a terminal, say, which only a program can read without blocking the host. */
  readonly readable: boolean;
  /** Null at the end, and undefined when nothing is there yet. The bytes last until the next read. */
  tryRead(): Buffer | null | undefined;
  /** Gives how many bytes it took. */
  tryWrite(bytes: Buffer): number;
  ready(): Wait<void>;
  close(): void;
}

/** For what cannot be watched: ask again soon. */
export function soon(onReady: () => void): () => void {
  const timer = setTimeout(onReady, 1);
  return () => clearTimeout(timer);
}

export class MemoryChannel implements Channel {
  static readonly nothing = new MemoryChannel(() => {});

  readonly readable = true;
  readonly onData: (bytes: Buffer) => unknown;

  constructor(onData: (bytes: Buffer) => unknown) {
    this.onData = onData;
  }

  tryRead(): null {
    return null;
  }

  tryWrite(bytes: Buffer): number {
    const part = bytes.length > CHUNK_BYTES ? bytes.subarray(0, CHUNK_BYTES) : bytes;
    this.onData(part);
    return part.length;
  }

  ready(): Wait<void> {
    return { promise: Promise.resolve() };
  }

  close(): void {}
}

export class DescriptorChannel implements Channel {
  readonly end: PipeEnd;
  readonly readable: boolean;
  #open = true;
  /** Stages of one pipeline may share a stream, and wait for it together. */
  readonly #waiting = new Set<() => void>();
  #stopWatching: (() => void) | undefined;

  constructor(end: PipeEnd, readable = true) {
    this.end = end;
    this.readable = readable;
  }

  static ofFile(fd: number, close: () => void = () => closeSync(fd)): DescriptorChannel {
    return new DescriptorChannel(
      { forChild: () => fd, forHost: () => fd, whenReady: soon, close },
      fstatSync(fd).isFile(),
    );
  }

  /** One of the host's standard streams. Its own writes to a pipe go through a second, non-blocking opening. */
  static ofHost(fd: 0 | 1 | 2): DescriptorChannel {
    let own: number | undefined;
    const forHost = (): number => {
      try {
        own ??=
          fd > 0 && fstatSync(fd).isFIFO()
            ? openSync(`/proc/self/fd/${fd}`, constants.O_WRONLY | constants.O_NONBLOCK)
            : fd;
      } catch {
        own = fd;
      }
      return own;
    };
    const close = (): void => void (own !== undefined && own !== fd && closeSync(own));
    return new DescriptorChannel({ forChild: () => fd, forHost, whenReady: soon, close }, false);
  }

  tryRead(): Buffer | null | undefined {
    const count = this.#attempt((fd) => readSync(fd, chunk, 0, CHUNK_BYTES, null));
    return count === undefined ? undefined : count === 0 ? null : chunk.subarray(0, count);
  }

  tryWrite(bytes: Buffer): number {
    return this.#attempt((fd) => writeSync(fd, bytes, 0, Math.min(bytes.length, CHUNK_BYTES))) ?? 0;
  }

  ready(): Wait<void> {
    this.#stopWatching ??= this.end.whenReady(() => this.#wake());
    return { promise: new Promise((resolve) => this.#waiting.add(resolve)) };
  }

  #wake(): void {
    this.#stopWatching?.();
    this.#stopWatching = undefined;
    for (const resolve of this.#waiting) resolve();
    this.#waiting.clear();
  }

  close(): void {
    if (!this.#open) return;
    this.#open = false;
    this.#wake();
    this.end.close();
  }

  #attempt(transfer: (fd: number) => number): number | undefined {
    // Once closed, the descriptor's number may have been reused for another file.
    if (!this.#open) throw Object.assign(new Error('the stream is closed'), { code: 'EPIPE' });
    try {
      return transfer(this.end.forHost());
    } catch (error) {
      if (errorCode(error) === 'EAGAIN') return undefined;
      throw error;
    }
  }
}

/** Feeds a pipe in the background. */
export function writerTo(channel: Channel): Writer {
  let queue = Promise.resolve();
  const send = async (bytes: Buffer): Promise<void> => {
    for (let sent = channel.tryWrite(bytes); sent < bytes.length; sent += channel.tryWrite(bytes.subarray(sent))) {
      await channel.ready().promise;
    }
  };
  const close = (): void => channel.close();
  return {
    write(bytes) {
      queue = queue.then(() => send(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length))).catch(close);
    },
    end: () => void queue.then(close),
    close,
  };
}
