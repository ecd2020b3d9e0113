import { characterStart, PAGE_BYTES } from './text.ts';

const MOST_STORED_BYTES = 64 * 2 ** 20;
const MOST_OUTPUTS = 200;

/** Outputs that the model has not seen whole. It lives in memory, and the oldest give way. */
export class OutputStore {
  readonly #outputs = new Map<string, { readonly bytes: Buffer; readonly about: string }>();
  #bytes = 0;
  #serial = 0;

  get nextId(): string {
    return `o${this.#serial + 1}`;
  }

  add(text: string, about: string): void {
    const bytes = Buffer.from(text);
    this.#outputs.set(`o${++this.#serial}`, { bytes, about });
    this.#bytes += bytes.length;
    for (const [id, oldest] of this.#outputs) {
      if (this.#outputs.size === 1 || (this.#bytes <= MOST_STORED_BYTES && this.#outputs.size <= MOST_OUTPUTS)) break;
      this.#outputs.delete(id);
      this.#bytes -= oldest.bytes.length;
    }
  }

  page(id: string, cursor: number): string | undefined {
    const bytes = this.#outputs.get(id)?.bytes;
    if (!bytes) return undefined;
    const start = characterStart(bytes, Math.min(cursor, bytes.length));
    const end = characterStart(bytes, Math.min(start + PAGE_BYTES, bytes.length));
    return `${bytes.toString('utf8', start, end)}\n[${end < bytes.length ? `next cursor ${end}, of ${bytes.length} bytes` : `the end of ${id}`}]`;
  }

  latest(count: number): string[] {
    return [...this.#outputs]
      .slice(-count)
      .map(([id, { bytes, about }]) => `${id} is stored output (${bytes.length} bytes) of ${about}`);
  }

  clear(): void {
    this.#outputs.clear();
    this.#bytes = 0;
  }
}
