import { closeSync, fchmodSync, fstatSync, ftruncateSync, readSync, writeFileSync } from 'node:fs';
import { errorCode, failure } from '../errors.ts';
import { openLocked } from '../lock.ts';
import { HEADER_START, headerLine, type JournalEntry, type JournalSettings } from './format.ts';

const RING_ENTRIES = 1024;

/** An earlier journal is replaced, once its writer has finished. Any other file is somebody's data, named by mistake. */
function openJournalFile(path: string): number {
  const fd = openLocked(path, 'another shell is writing to it');
  try {
    if (!fstatSync(fd).isFile()) return fd;
    const start = Buffer.alloc(HEADER_START.length);
    const found = start.toString('utf8', 0, readSync(fd, start, 0, start.length, 0));
    if (!HEADER_START.startsWith(found)) throw new Error('it exists and is not a journal');
    fchmodSync(fd, 0o600);
    ftruncateSync(fd);
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** The latest entries in memory, and all of them in a file if one is named. */
export class Journal {
  readonly #ring: JournalEntry[] = [];
  readonly #path: string | undefined;
  readonly #onFailure: (error: Error) => void;
  #fd: number | undefined;
  #unwritten = '';
  #count = 0;

  /** Throws for a path that is wrong. Running out of space is reported instead, once. */
  constructor(path: string | undefined, settings: JournalSettings, onFailure: (error: Error) => void) {
    this.#path = path;
    this.#onFailure = onFailure;
    if (path === undefined) return;
    try {
      this.#fd = openJournalFile(path);
    } catch (error) {
      const failed = failure(`cannot open the journal ${path}`, error);
      if (errorCode(error) !== 'ENOSPC' && errorCode(error) !== 'EDQUOT') throw failed;
      onFailure(failed);
      return;
    }
    this.#unwritten = headerLine(settings);
  }

  append(entry: JournalEntry): void {
    this.#ring[this.#count++ % RING_ENTRIES] = entry;
    if (this.#fd !== undefined) this.#unwritten += `${JSON.stringify(entry)}\n`;
  }

  recent(): JournalEntry[] {
    const oldest = this.#count % RING_ENTRIES;
    return [...this.#ring.slice(oldest), ...this.#ring.slice(0, oldest)];
  }

  flush(): void {
    const text = this.#unwritten;
    this.#unwritten = '';
    if (this.#fd === undefined || text === '') return;
    try {
      writeFileSync(this.#fd, text);
    } catch (error) {
      // Writing on after a failure would leave a gap, and what is already there still replays.
      this.close();
      this.#onFailure(failure(`the journal ${this.#path} is incomplete`, error));
    }
  }

  close(): void {
    this.flush();
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}
