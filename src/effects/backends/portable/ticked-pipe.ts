import { type Channel, DescriptorChannel, writerTo } from '../../channels.ts';
import type { Writer } from '../backend.ts';
import { onEachTick, type Watch } from '../ticker.ts';
import type { PortableReader } from './socket-pipe.ts';

/** No pipe holds more than this many reads' worth, so a flush that has made them has all that was there. */
const READS_PER_FLUSH = 4;

/** The host's end of a child's stream, in a worker thread. The descriptor must be non-blocking. */
export class TickedPipe implements PortableReader {
  readonly source: number;
  readonly #channel: Channel;
  #open = true;
  #watch: Watch | undefined;
  #onData: ((chunk: Buffer) => void) | undefined;
  #onEnd: (() => void) | undefined;

  private constructor(fd: number) {
    this.source = fd;
    this.#channel = DescriptorChannel.ofFile(fd);
  }

  static reading = (fd: number): TickedPipe => new TickedPipe(fd);

  static writing = (fd: number): Writer => writerTo(DescriptorChannel.ofFile(fd));

  get open(): boolean {
    return this.#open;
  }

  start(onData: (chunk: Buffer) => void, onEnd?: () => void): void {
    this.#onData = onData;
    this.#onEnd = onEnd;
    if (this.#open) this.#watch = onEachTick(() => this.#readOnce());
  }

  flush(done: () => void): void {
    for (let left = READS_PER_FLUSH; left > 0 && this.#readOnce(); ) left--;
    done();
  }

  close(): void {
    if (!this.#open) return;
    this.#open = false;
    this.#watch?.close();
    this.#channel.close();
    this.#onEnd?.();
  }

  #readOnce(): boolean {
    const bytes = this.#open ? this.#channel.tryRead() : undefined;
    if (bytes) this.#onData?.(bytes);
    else if (bytes === null) this.close();
    return Boolean(bytes);
  }
}
