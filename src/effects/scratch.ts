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
import { basename, dirname, resolve } from 'node:path';
import { atExit } from './at-exit.ts';
import { errorCode, failure, quietly } from './errors.ts';

/** Commands leave folders that cannot be written, as Go does with its modules. */
function unlock(path: string): void {
  quietly(() => chmodSync(path, 0o700));
  for (const entry of quietly(() => readdirSync(path, { withFileTypes: true })) ?? [])
    if (entry.isDirectory()) unlock(`${path}/${entry.name}`);
}

const MOST_SPARE_FOLDERS = 4;
/** Another host may remove the user's folder, when it is empty, just as we are about to use it. */
const MOST_TRIES = 5;
const WHOLLY = { recursive: true, force: true };

/** Removes what it can. */
function removeNow(path: string): void {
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

const isOurs = (path: string): boolean => {
  const stats = quietly(() => lstatSync(path, { throwIfNoEntry: false }));
  return stats?.isDirectory() === true && stats.uid === process.geteuid?.();
};

/** All of a user's shells keep their temporary folders in this one, so that a sandbox can hide them all at once. */
const userFolderIn = (place: string): string => `${place}/turnscope-${process.geteuid?.()}`;

/**
 * Makes a private folder inside the user's folder. If someone else has taken that name, it goes directly in the
 * temporary directory.
 */
function makeFolder(prefix: string): string {
  const parent = userFolderIn(dirname(prefix));
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    if (!existsSync(parent)) quietly(() => mkdirSync(parent, 0o700));
    if (!isOurs(parent)) continue;
    try {
      const folder = mkdtempSync(`${parent}/${basename(prefix)}`);
      if (isOurs(parent)) return folder;
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') break;
    }
  }
  return mkdtempSync(prefix);
}

/** For the guardian: removes what a Scratch with this prefix has made. */
export function removeScratch(prefix: string): void {
  const parent = userFolderIn(dirname(prefix));
  for (const place of [dirname(prefix), ...(isOurs(parent) ? [parent] : [])]) {
    const names = quietly(() => readdirSync(place)) ?? [];
    for (const name of names) if (name.startsWith(basename(prefix))) removeNow(`${place}/${name}`);
  }
  quietly(() => rmdirSync(parent));
}

class ScratchFile {
  readonly #place: string;
  #fd: number | undefined;

  /**
   * Fails if the file exists. Otherwise a command in the sandbox could leave a link there, and have the host write
   * through it.
   */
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
  readonly #spareFolders: string[] = [];
  #serial = 0;
  #forgetExitHook: (() => void) | undefined;

  constructor(mark: string) {
    this.prefix = resolve(tmpdir(), `turnscope-${mark}-`);
  }

  directory(): string {
    // If our folder was removed, another user may have made one with the same name, so its owner is checked each time.
    if (!this.#directory || !isOurs(this.#directory)) this.#directory = this.#make();
    return this.#directory;
  }

  /** What a sandbox must hide: this folder, and those of the user's other shells. */
  secluded(): string {
    const parent = dirname(this.directory());
    return parent === dirname(this.prefix) ? this.directory() : parent;
  }

  /** The one part of the folder that a sandbox lets its commands read. */
  shared(): string {
    const path = `${this.directory()}/output`;
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return path;
  }

  #make(): string {
    try {
      this.#forgetExitHook ??= atExit(() => this.destroy());
      return makeFolder(this.prefix);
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
    if (!this.#directory) return;
    removeNow(this.#directory);
    quietly(() => rmdirSync(userFolderIn(dirname(this.prefix))));
    this.#directory = undefined;
  }
}
