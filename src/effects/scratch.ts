import {
  chmodSync,
  closeSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  unlinkSync,
  writeSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { atExit } from './at-exit.ts';
import { failure, quietly } from './errors.ts';

/** Commands leave folders that cannot be written, as Go does with its modules. */
function unlock(path: string): void {
  quietly(() => chmodSync(path, 0o700));
  for (const entry of quietly(() => readdirSync(path, { withFileTypes: true })) ?? [])
    if (entry.isDirectory()) unlock(`${path}/${entry.name}`);
}

const SHARED_INFIX = 'output-';
const MOST_SPARE_FOLDERS = 4;
const WHOLLY = { recursive: true, force: true };

/** Removes what it can. */
export function removeNow(path: string): void {
  quietly(() => rmSync(path, WHOLLY));
  if (!existsSync(path)) return;
  unlock(path);
  quietly(() => rmSync(path, WHOLLY));
}

export const removeTree = (path: string): Promise<void> =>
  process
    .getBuiltinModule('node:fs/promises')
    .rm(path, WHOLLY)
    .catch(() => removeNow(path));

class ScratchFile {
  readonly #place: string;
  #fd: number | undefined;

  /** It must be new, since a confined command could have left a link there. */
  constructor(path: string, place: string) {
    this.#place = place;
    this.#fd = this.#use(() => openSync(path, 'wx+', 0o600));
  }

  overwrite(content: Uint8Array): void {
    this.#use((fd) => {
      for (let done = 0; done < content.length; ) done += writeSync(fd, content, done, content.length - done, done);
    });
  }

  read(): Buffer {
    return this.#use((fd) => readFileSync(fd));
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  #use<Result>(action: (fd: number) => Result): Result {
    try {
      return action(this.#fd as number);
    } catch (error) {
      throw failure(`cannot write a temporary file in ${this.#place}`, error);
    }
  }
}

/** A private temporary folder, made on first use and made again if something removes it. */
export class Scratch {
  readonly prefix: string;
  #directory: string | undefined;
  #shared: string | undefined;
  readonly #spareFolders: string[] = [];
  #serial = 0;
  #forgetExitHook: (() => void) | undefined;

  constructor(mark: string) {
    this.prefix = resolve(tmpdir(), `turnscope-${mark}-`);
  }

  directory(): string {
    const stats = this.#directory && this.has(this.#directory) ? lstatSync(this.#directory) : undefined;
    // Once ours is gone, anyone could have made another of that name.
    if (!this.#directory || !stats?.isDirectory() || stats.uid !== process.geteuid?.()) this.#directory = this.#make();
    return this.#directory;
  }

  /** A second private folder. Unlike the first, a sandbox lets its commands read it. */
  shared(): string {
    if (!this.#shared || !this.has(this.#shared)) this.#shared = this.#make(SHARED_INFIX);
    return this.#shared;
  }

  #make(infix = ''): string {
    try {
      this.#forgetExitHook ??= atExit(() => this.destroy());
      return mkdtempSync(this.prefix + infix);
    } catch (error) {
      throw failure(`cannot make a temporary folder in ${dirname(this.prefix)}`, error);
    }
  }

  has(path: string): boolean {
    return existsSync(path);
  }

  /** Writes all of a new file, or leaves none. */
  write(path: string, content: string | Uint8Array): void {
    const file = this.create(path);
    try {
      file.overwrite(Buffer.from(content));
    } catch (error) {
      this.remove(path);
      throw error;
    } finally {
      file.close();
    }
  }

  create(path: string): ScratchFile {
    return new ScratchFile(path, dirname(this.prefix));
  }

  remove(path: string): void {
    try {
      unlinkSync(path);
    } catch {}
  }

  /** Making and removing a folder cost a tenth of a small turn on ext4, so a few empty ones are kept for reuse. */
  borrowFolder(parent: string): string {
    const index = this.#spareFolders.findIndex((path) => dirname(path) === parent);
    const [spare] = index < 0 ? [] : this.#spareFolders.splice(index, 1);
    if (spare && this.has(spare)) return spare;
    const path = `${parent}/${++this.#serial}`;
    try {
      mkdirSync(path, 0o700);
      return path;
    } catch (error) {
      throw failure(`cannot make a temporary folder in ${dirname(this.prefix)}`, error);
    }
  }

  returnFolder(path: string): void {
    if (this.#spareFolders.push(path) > MOST_SPARE_FOLDERS)
      quietly(() => rmdirSync(this.#spareFolders.shift() as string));
  }

  destroy(): void {
    this.#forgetExitHook?.();
    this.#forgetExitHook = undefined;
    for (const folder of [this.#directory, this.#shared]) if (folder) removeNow(folder);
    this.#directory = undefined;
  }
}
