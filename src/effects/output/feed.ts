import type { Writer } from '../backends/backend.ts';

const RESUME_MS = 10;

/** A task's stdin. It can be written to before there is a process to read it. */
export class Feed {
  #waiting: Uint8Array[] = [];
  #writer: Writer | undefined;
  #ended = false;

  get ended(): boolean {
    return this.#ended;
  }

  get backlog(): boolean {
    return this.#waiting.length > 0 || this.#writer?.backlog === true;
  }

  write(data: string | Uint8Array): void {
    // Always a copy: the caller may reuse its buffer before the process has read it.
    const bytes = Buffer.from(data);
    if (this.#writer) this.#writer.write(bytes);
    else this.#waiting.push(bytes);
  }

  end(): void {
    this.#ended = true;
    this.#writer?.end();
  }

  /** Passes on a stream, but no faster than it is read. Gives what stops that. */
  follow(stream: NodeJS.ReadableStream): () => void {
    const resuming = setInterval(() => this.backlog || stream.resume(), RESUME_MS).unref();
    const onData = (chunk: Buffer): void => {
      this.write(chunk);
      if (this.backlog) stream.pause();
    };
    const onEnd = (): void => this.end();
    stream.on('data', onData).on('end', onEnd);
    return () => {
      clearInterval(resuming);
      stream.off('data', onData).off('end', onEnd).pause();
    };
  }

  connect(writer: Writer): void {
    this.#writer = writer;
    for (const bytes of this.#waiting.splice(0)) writer.write(bytes);
    if (this.#ended) writer.end();
  }
}
