import { closeSync, constants, mkdirSync, openSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, resolve } from 'node:path';
import { type Channel, DescriptorChannel, MemoryChannel } from './channels.ts';
import { errorCode, failure } from './errors.ts';
import type { Access, Grant } from './grants/grant.ts';
import type { View } from './sandbox/view.ts';

const { O_RDONLY, O_WRONLY, O_CREAT, O_TRUNC, O_APPEND, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants;
const FLAGS = { read: O_RDONLY, write: O_WRONLY | O_CREAT | O_TRUNC, append: O_WRONLY | O_CREAT | O_APPEND };

/** The one gate between a language and the file system. Every path is held against the grant. */
export class Files {
  readonly #grant: Grant;
  readonly #cwd: string;
  readonly #view: View;

  constructor(grant: Grant, cwd: string, view: View) {
    this.#view = view;
    this.#grant = grant;
    this.#cwd = cwd;
  }

  /** Undefined for what is not there. */
  stat(path: string): { kind: 'file' | 'directory' | 'other'; size: number } | undefined {
    const stats = this.#use('read', path, (target) => {
      try {
        return statSync(target, { throwIfNoEntry: false });
      } catch (error) {
        if (errorCode(error) === 'ENOTDIR') return undefined;
        throw error;
      }
    });
    return stats && { kind: stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : 'other', size: stats.size };
  }

  /** A link to a directory is not one here. */
  list(path: string): { name: string; isDirectory: boolean }[] {
    const entries = this.#use('read', path, (target) => readdirSync(target, { withFileTypes: true }));
    return entries.map((entry) => ({ name: entry.name, isDirectory: entry.isDirectory() }));
  }

  makeDirectory(path: string): void {
    this.#use('write', path, (target) => mkdirSync(target, { recursive: true }));
  }

  /** A link is removed itself, so it is the link's own place that must be writable. */
  async remove(path: string): Promise<void> {
    const name = basename(path);
    if (['', '.', '..'].includes(name)) throw new Error(`refusing to remove '${path}'`);
    const target = resolve(this.#view.physical(dirname(path), this.#cwd), name);
    this.#check('write', target, path);
    // Writing to /dev/null is always allowed, but that is no licence to remove it.
    if (target === '/dev/null') throw new Error('refusing to remove /dev/null');
    await process
      .getBuiltinModule('node:fs/promises')
      .rm(this.#view.hostName(target), { recursive: true })
      .catch((error: unknown) => {
        throw failure(`cannot remove ${path}`, error);
      });
  }

  /** Gives undefined for a FIFO that has no reader yet. */
  open(path: string, mode: keyof typeof FLAGS): Channel | undefined {
    if (path === '/dev/null') return MemoryChannel.nothing;
    return this.#use(mode === 'read' ? 'read' : 'write', path, (target) => {
      const stats = statSync(target, { throwIfNoEntry: false });
      if (stats?.isDirectory()) throw Object.assign(new Error('EISDIR'), { code: 'EISDIR' });
      // The path was checked with its links resolved, so one that appears now is a trick.
      const flags = FLAGS[mode] | O_NONBLOCK | O_NOCTTY | (this.#grant.fs ? O_NOFOLLOW : 0);
      try {
        return DescriptorChannel.ofFile(openSync(target, flags, 0o666));
      } catch (error) {
        if (stats?.isFIFO() && errorCode(error) === 'ENXIO') return undefined;
        throw error;
      }
    });
  }

  /** The absolute name of a directory that may be entered. It keeps the links that were written. */
  enter(path: string): string {
    const physical = this.#view.physical(path, this.#cwd);
    if (!this.#view.allows(this.#grant, 'write', physical)) this.#check('read', physical, path);
    try {
      closeSync(openSync(`${this.#view.hostName(physical)}/.`, O_RDONLY));
    } catch (error) {
      throw failure(`cannot enter ${path}`, error);
    }
    const logical = resolve(this.#cwd, path);
    return this.#view.physical(logical, '/') === physical ? logical : physical;
  }

  #check(access: Access, physical: string, path: string): void {
    if (!this.#view.allows(this.#grant, access, physical))
      throw new Error(`denied: the grant does not allow ${access} access to ${path}`);
  }

  #use<Result>(access: Access, path: string, action: (target: string) => Result): Result {
    if (path.includes('\0')) throw new Error('a path cannot contain NUL');
    const absolute = isAbsolute(path) || path === '' ? path : `${this.#cwd}/${path}`;
    const target = this.#grant.fs && absolute ? this.#view.physical(absolute, '/') : absolute;
    this.#check(access, target, path);
    try {
      return action(target && this.#view.hostName(target));
    } catch (error) {
      throw failure(`cannot ${access} ${path}`, error);
    }
  }
}
