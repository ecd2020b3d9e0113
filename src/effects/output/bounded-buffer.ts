import { strayLength, wholeLength } from './utf8.ts';

export interface Excerpt {
  readonly text: string;
  /** Where the next read should start. */
  readonly cursor: number;
  /** Bytes that were dropped from the middle, where `text` has a marker. */
  readonly omittedBytes: number;
}

const EMPTY: Buffer = Buffer.alloc(0);

/** Keeps the first and the last half of its limit, however much is written. */
export class BoundedBuffer {
  readonly #headLimit: number;
  readonly #tailLimit: number;
  #head = EMPTY;
  /** A ring. Byte n of the stream lives at (n - headLimit) % tailLimit. */
  #tail = EMPTY;
  #total = 0;

  constructor(maxBytes: number) {
    this.#tailLimit = Math.floor(maxBytes / 2);
    this.#headLimit = maxBytes - this.#tailLimit;
  }

  write(bytes: Buffer): void {
    const forHead = Math.min(bytes.length, Math.max(this.#headLimit - this.#total, 0));
    if (forHead > 0) {
      this.#growHead(this.#total + forHead);
      bytes.copy(this.#head, this.#total, 0, forHead);
    }
    const forTail = Math.min(bytes.length - forHead, this.#tailLimit);
    this.#total += bytes.length;
    if (forTail === 0) return;
    if (this.#tail === EMPTY) this.#tail = Buffer.allocUnsafeSlow(this.#tailLimit);
    const start = bytes.length - forTail;
    const copied = bytes.copy(this.#tail, this.#ringIndex(this.#total - forTail), start);
    if (copied < forTail) bytes.copy(this.#tail, 0, start + copied);
  }

  /** All that is kept from byte `from` of the stream onwards. */
  read(from = 0): Excerpt {
    const { parts, omittedBytes } = this.#excerpt(from);
    const text = parts.length === 1 ? String(parts[0]) : omittedBytes ? parts.join('') : String(Buffer.concat(parts));
    return { text, cursor: this.#total, omittedBytes };
  }

  readBytes(): { text: Buffer; omittedBytes: number } {
    const { parts, omittedBytes } = this.#excerpt(0);
    return { text: Buffer.concat(parts), omittedBytes };
  }

  bytes(): Buffer {
    return this.readBytes().text;
  }

  #excerpt(from: number): { parts: Buffer[]; omittedBytes: number } {
    const head = this.#head.subarray(from, Math.min(this.#total, this.#headLimit));
    const wantedTail = Math.max(this.#total - Math.max(from, this.#headLimit), 0);
    if (wantedTail === 0) return { parts: [head], omittedBytes: 0 };
    const tail = this.#lastBytes(Math.min(wantedTail, this.#tailLimit));
    if (tail.length === wantedTail) return { parts: [head, tail], omittedBytes: 0 };

    const before = head.subarray(0, wholeLength(head));
    const after = tail.subarray(strayLength(tail));
    const omittedBytes = this.#total - from - before.length - after.length;
    return { parts: [before, Buffer.from(`\n[... ${omittedBytes} bytes omitted ...]\n`), after], omittedBytes };
  }

  #ringIndex(position: number): number {
    return (position - this.#headLimit) % this.#tailLimit;
  }

  #lastBytes(count: number): Buffer {
    if (count === 0) return EMPTY;
    const start = this.#ringIndex(this.#total - count);
    const first = this.#tail.subarray(start, start + count);
    return first.length === count ? first : Buffer.concat([first, this.#tail.subarray(0, count - first.length)]);
  }

  #growHead(needed: number): void {
    if (needed <= this.#head.length) return;
    const grown = Buffer.allocUnsafe(Math.min(Math.max(needed, this.#head.length * 4), this.#headLimit));
    this.#head.copy(grown, 0, 0, this.#total);
    this.#head = grown;
  }
}
