import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { errorCode, failure } from '../errors.ts';
import { SYSTEM_PATH } from '../paths.ts';
import { HEADER_START, headerLine, type JournalEntry, type JournalSettings } from './format.ts';

const RING_ENTRIES = 1024;

/** From BSD's fcntl.h. With O_NONBLOCK, an opening fails if another holds the lock. */
const O_EXLOCK = 0x20;
const IN_USE = 'another shell is writing to it';

/**
 * Node has no flock(2), and Linux no O_EXLOCK. A lock that flock(1) takes on our descriptor stays with that descriptor,
 * so the kernel drops it however the host ends.
 */
function lockOnLinux(fd: number): void {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { status, stderr } = spawnSync('flock', ['-n', '0'], {
    stdio: [fd, 'ignore', 'pipe'],
    env: { PATH: SYSTEM_PATH },
  });
  // It is silent about a lock that is taken, and complains of a file system that has none.
  if (status === 1 && stderr.length === 0) throw new Error(IN_USE);
}

function openLocked(path: string): number {
  const { O_RDWR, O_CREAT, O_APPEND, O_NONBLOCK } = constants;
  const locks = process.platform !== 'linux' && statSync(path, { throwIfNoEntry: false })?.isFile() !== false;
  try {
    return openSync(path, O_RDWR | O_CREAT | O_APPEND | (locks ? O_EXLOCK | O_NONBLOCK : 0), 0o600);
  } catch (error) {
    throw errorCode(error) === 'EAGAIN' ? new Error(IN_USE) : error;
  }
}

/** An earlier journal is replaced, once its writer has finished. Any other file is somebody's data, named by mistake. */
function openJournalFile(path: string): number {
  const fd = openLocked(path);
  try {
    if (!fstatSync(fd).isFile()) return fd;
    if (process.platform === 'linux') lockOnLinux(fd);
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
