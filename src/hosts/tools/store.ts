import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { Shell } from '../../index.ts';
import { clean, isBinary, render } from './clean.ts';
import { cap, characterStart, type Line, PAGE_BYTES } from './text.ts';

const MOST_STORED_BYTES = 256 * 2 ** 20;
const MOST_OUTPUTS = 200;
const BINARY_SHOWN = 200;

let filesMade = 0;

/** Output as the model gets it. */
export interface Shown {
  readonly output: string;
  readonly outputFile: string | null;
  readonly remark?: Line;
}

interface Stored {
  readonly path: string;
  readonly size: number;
  readonly about: string;
}

/** Outputs that the model has not seen whole, in private files that its commands can search. The oldest give way. */
export class OutputStore {
  readonly #shell: Shell;
  readonly #outputs = new Map<string, Stored>();
  #bytes = 0;
  #serial = 0;

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  /** Cleans raw output, and cuts it to size. With `keep` it is stored even if it is short. */
  async show(
    raw: string,
    about: string,
    { columns, keep = false }: { columns?: number | undefined; keep?: boolean } = {},
  ): Promise<Shown> {
    if (isBinary(raw)) {
      const remark = '[the output is binary, and only its start is shown. Send it to a file, or through xxd]';
      return { output: clean(raw.slice(0, BINARY_SHOWN)), outputFile: null, remark };
    }
    const bytes = Buffer.from(await render(raw, columns));
    const remark =
      raw.includes('\uFFFD') && '[some of the output is not UTF-8, and shows as \uFFFD. iconv can convert it]';
    if (bytes.length <= PAGE_BYTES && !keep) return { output: bytes.toString(), outputFile: null, remark };
    try {
      const [id, path] = this.#add(bytes, about);
      const where = (cursor: number): string =>
        `All of it is in ${path}: grep that, or call worker with action "read", id "${id}", cursor ${cursor}`;
      return { output: cap(bytes, where), outputFile: path, remark };
    } catch (error) {
      return {
        output: cap(bytes, () => `It could not be stored: ${(error as Error).message}`),
        outputFile: null,
        remark,
      };
    }
  }

  page(id: string, cursor: number): (Shown & { remark: string }) | undefined {
    const path = this.#outputs.get(id)?.path;
    if (!path) return undefined;
    const bytes = readFileSync(path);
    const start = characterStart(bytes, Math.min(cursor, bytes.length));
    const end = characterStart(bytes, Math.min(start + PAGE_BYTES, bytes.length));
    const remark = `[${end < bytes.length ? `next cursor ${end}, of ${bytes.length} bytes` : `the end of ${id}`}]`;
    return { output: bytes.toString('utf8', start, end), outputFile: path, remark };
  }

  latest(count: number): string[] {
    return [...this.#outputs]
      .slice(-count)
      .map(([id, { size, about, path }]) => `${id} is stored output (${size} bytes) of ${about}, in ${path}`);
  }

  clear(): void {
    for (const id of this.#outputs.keys()) this.#drop(id);
  }

  #add(bytes: Buffer, about: string): [id: string, path: string] {
    const id = `o${++this.#serial}`;
    // A fork's tools count from 1 too, in the same folder.
    const path = `${this.#shell.sharedFolder()}/${id}-${++filesMade}`;
    writeFileSync(path, bytes, { mode: 0o600, flag: 'wx' });
    this.#outputs.set(id, { path, size: bytes.length, about });
    this.#bytes += bytes.length;
    for (const oldest of this.#outputs.keys()) {
      if (oldest === id || (this.#bytes <= MOST_STORED_BYTES && this.#outputs.size <= MOST_OUTPUTS)) break;
      this.#drop(oldest);
    }
    return [id, path];
  }

  #drop(id: string): void {
    const { path, size } = this.#outputs.get(id) as Stored;
    this.#outputs.delete(id);
    this.#bytes -= size;
    rmSync(path, { force: true });
  }
}
