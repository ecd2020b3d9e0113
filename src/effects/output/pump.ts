import { wholeLength } from './utf8.ts';

export type Stream = 'stdout' | 'stderr';

/** Takes whole characters. The bytes are valid only during the call. */
export type Sink = (stream: Stream, bytes: Buffer) => void;

/**
 * Carries a task's output to its present owner. It holds back the start of a split character, so
 * streams can be interleaved, decoded piecemeal, or handed to a worker at any moment.
 */
export class Pump {
  sink: Sink;
  readonly #held: Partial<Record<Stream, Buffer>> = {};

  readonly #onChunk: ((chunk: Buffer) => void) | undefined;

  /** `onChunk` hears of each as it comes, whoever the owner is. */
  constructor(sink: Sink, onChunk?: (chunk: Buffer) => void) {
    this.#onChunk = onChunk;
    this.sink = sink;
  }

  write(stream: Stream, chunk: Buffer): void {
    this.#onChunk?.(chunk);
    const held = this.#held[stream];
    const bytes = held ? Buffer.concat([held, chunk]) : chunk;
    const length = wholeLength(bytes);
    this.#held[stream] = length < bytes.length ? Buffer.from(bytes.subarray(length)) : undefined;
    if (length > 0) this.sink(stream, length < bytes.length ? bytes.subarray(0, length) : bytes);
  }

  /** No more is coming, so what is held will never be completed. */
  end(): void {
    for (const stream of ['stdout', 'stderr'] as const) {
      const held = this.#held[stream];
      this.#held[stream] = undefined;
      if (held) this.sink(stream, held);
    }
  }
}
