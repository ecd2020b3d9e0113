import type { Writer } from '../backends/backend.ts';

/** A task's stdin. It can be written to before there is a process to read it. */
export class Feed {
  #waiting: Uint8Array[] = [];
  #writer: Writer | undefined;
  #ended = false;

  get ended(): boolean {
    return this.#ended;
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

  connect(writer: Writer): void {
    this.#writer = writer;
    for (const bytes of this.#waiting.splice(0)) writer.write(bytes);
    if (this.#ended) writer.end();
  }
}
