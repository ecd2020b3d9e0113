import { closeSync } from 'node:fs';
import type { PipeEnd, Reader, Writer } from '../backend.ts';
import { expectNews, type Watch } from '../ticker.ts';
import { C, type Libc, makePipe } from './libc.ts';
import { poll } from './poll.ts';

const DEFAULT_PIPE_BYTES = 64 * 1024;
const FLOOD_PIPE_BYTES = 1024 * 1024;

/** How long one pipe may deliver before the event loop gets a turn. */
const FAIR_SHARE_MS = 1;
/** A writer is taken to be in full flow once this much has come at once, until it has been absent this often. */
const FLOOD_BYTES = 4096;
const MOST_MISSES = 32;

const shared = Buffer.allocUnsafeSlow(256 * 1024);
const available = new Int32Array(1);

export class PipeReader implements Reader {
  readonly #libc: Libc;
  readonly fd: number;
  readonly #held: number[];
  #open = true;
  #enlarged = false;
  /** A second pipe, for a flood only. It is empty between reads. */
  #relay: [number, number] | undefined;
  #lastCount = 0;
  #poll: Watch | undefined;
  #onData: (chunk: Buffer) => void = () => {};
  #onEnd: (() => void) | undefined;

  constructor(libc: Libc, fd: number) {
    this.#libc = libc;
    this.fd = fd;
    this.#held = [fd];
  }

  get open(): boolean {
    return this.#open;
  }

  start(onData: (chunk: Buffer) => void, onEnd?: () => void): void {
    this.#onData = onData;
    this.#onEnd = onEnd;
    if (this.#open) this.#poll = poll(this.#libc, this.fd, 'readable', () => this.#onReadable());
  }

  flush(done: () => void): void {
    if (this.#open && this.#libc.ioctl(this.fd, C.FIONREAD, available) === 0) {
      for (let left = available[0] as number, count = 1; left > 0 && count > 0; left -= count) count = this.#readOnce();
    }
    done();
  }

  close(): void {
    this.#end();
    for (const fd of this.#held.splice(0)) closeSync(fd);
  }

  /** The descriptors are left for `close`, which comes once the caller has its result. */
  #end(): void {
    if (!this.#open) return;
    this.#open = false;
    this.#poll?.close();
    this.#onEnd?.();
  }

  /** Gives how many bytes it delivered: none when the pipe is empty or has ended. */
  #readOnce(): number {
    if (!this.#open) return 0;
    const count = this.#readIntoShared();
    if (count > 0) this.#lastCount = count;
    if (count > 0) this.#onData(shared.subarray(0, count));
    else if (count === 0 || this.#libc.koffi.errno() !== C.EAGAIN) this.#end();
    return Math.max(count, 0);
  }

  /**
   * A pipe is locked while bytes are copied out of it, which stalls its writer. So a large amount is first moved,
   * uncopied, to a pipe that nobody else uses. For a small one, the second call would cost more than it saves.
   */
  #readIntoShared(): number {
    const libc = this.#libc;
    if (!this.#relay || this.#lastCount < DEFAULT_PIPE_BYTES) return libc.read(this.fd, shared, shared.length);
    const count = libc.splice(this.fd, null, this.#relay[1], null, shared.length, C.SPLICE_F_NONBLOCK);
    return count > 0 ? libc.read(this.#relay[0], shared, count) : count;
  }

  /**
   * During a flood the next write is only microseconds away, so an empty pipe is tried again a few times. Going back to
   * the event loop after each read would halve the speed.
   */
  #onReadable(): void {
    const endAt = performance.now() + FAIR_SHARE_MS;
    let total = 0;
    for (let misses = 0; this.#open; ) {
      const count = this.#readOnce();
      total += count;
      misses = count > 0 ? 0 : misses + 1;
      if (total >= DEFAULT_PIPE_BYTES) this.#enlarge();
      if (misses > (total >= FLOOD_BYTES ? MOST_MISSES : 0) || performance.now() > endAt) return;
      if (misses > 0) this.#libc.sched_yield();
    }
  }

  // Large pipes count against a per-user limit, so only a flood gets one.
  #enlarge(): void {
    if (this.#enlarged || !this.#open) return;
    this.#enlarged = true;
    this.#libc.fcntl(this.fd, C.F_SETPIPE_SZ, FLOOD_PIPE_BYTES);
    try {
      this.#relay = makePipe(this.#libc);
      this.#held.push(...this.#relay);
      this.#libc.fcntl(this.#relay[0], C.F_SETPIPE_SZ, shared.length);
    } catch {
      // With no descriptor to spare, the flood is only slower.
    }
  }
}

/** Messages to a process are a few bytes and each is answered, so a write always fits. */
export class ControlSocket extends PipeReader {
  readonly write: (bytes: Uint8Array) => void;

  constructor(libc: Libc, fd: number) {
    super(libc, fd);
    this.write = (bytes) => {
      if (this.open) libc.write(fd, bytes, bytes.length);
      expectNews();
    };
  }
}

export class PipeWriter implements Writer {
  readonly #libc: Libc;
  readonly #fd: number;
  #queue: Uint8Array[] = [];
  #state: 'open' | 'ending' | 'closed' = 'open';
  #poll: Watch | undefined;

  constructor(libc: Libc, fd: number) {
    this.#libc = libc;
    this.#fd = fd;
    libc.fcntl(fd, C.F_SETFL, C.O_NONBLOCK);
  }

  get backlog(): boolean {
    return this.#queue.length > 0;
  }

  write(bytes: Uint8Array): void {
    if (this.#state !== 'open') return;
    this.#queue.push(bytes);
    if (!this.#poll) this.#pump();
    expectNews();
  }

  end(): void {
    if (this.#state === 'open') this.#state = 'ending';
    if (this.#queue.length === 0) this.close();
  }

  close(): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    this.#queue = [];
    this.#poll?.close();
    closeSync(this.#fd);
  }

  #pump(): void {
    let sent = 0;
    for (const bytes of this.#queue) {
      const count = this.#libc.write(this.#fd, bytes, bytes.length);
      if (count < 0 && this.#libc.koffi.errno() !== C.EAGAIN) {
        this.close();
        return;
      }
      if (count < bytes.length) {
        this.#queue[sent] = bytes.subarray(Math.max(count, 0));
        break;
      }
      sent++;
    }
    this.#queue.splice(0, sent);
    if (this.#queue.length > 0) {
      this.#poll ??= poll(this.#libc, this.#fd, 'writable', () => this.#pump());
      return;
    }
    this.#poll?.close();
    this.#poll = undefined;
    if (this.#state === 'ending') this.close();
  }
}

export function openPipe(libc: Libc): [PipeEnd, PipeEnd] {
  const [reading, writing] = makePipe(libc);
  const end = (fd: number, readiness: 'readable' | 'writable'): PipeEnd => {
    // O_NONBLOCK is shared with any child that has this end, and is cleared for each child. So the host sets it again
    // before its own use.
    let blocking = true;
    return {
      forChild() {
        blocking = true;
        return fd;
      },
      forHost() {
        if (blocking) libc.fcntl(fd, C.F_SETFL, C.O_NONBLOCK);
        blocking = false;
        return fd;
      },
      whenReady(onReady) {
        const watcher = poll(libc, fd, readiness, onReady);
        watcher.keepAlive(true);
        return watcher.close;
      },
      close: () => closeSync(fd),
    };
  };
  return [end(reading, 'readable'), end(writing, 'writable')];
}
