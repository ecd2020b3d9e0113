import { lstatSync, mkdtempSync, readFileSync, rmSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { atExit } from './at-exit.ts';
import { failure } from './errors.ts';

/** A private temporary folder, made on first use and made again if something removes it. */
export class Scratch {
  readonly prefix: string;
  #directory: string | undefined;
  #forgetExitHook: (() => void) | undefined;

  constructor(engineMark: string) {
    this.prefix = resolve(tmpdir(), `turnscope-${engineMark}-`);
  }

  directory(): string {
    try {
      const stats = this.#directory ? lstatSync(this.#directory, { throwIfNoEntry: false }) : undefined;
      // Once ours is gone, anyone could have made another of that name.
      if (!this.#directory || !stats?.isDirectory() || stats.uid !== process.geteuid?.()) {
        this.#directory = mkdtempSync(this.prefix);
        this.#forgetExitHook ??= atExit(() => this.destroy());
      }
      return this.#directory;
    } catch (error) {
      throw failure(`cannot make a temporary folder in ${dirname(this.prefix)}`, error);
    }
  }

  has(path: string): boolean {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  }

  /** Writes all of a new file, or leaves none. */
  write(path: string, content: string | Uint8Array): void {
    try {
      writeFileSync(path, content, { mode: 0o600 });
    } catch (error) {
      this.remove(path);
      throw failure(`cannot write a temporary file in ${dirname(this.prefix)}`, error);
    }
  }

  read(path: string): Buffer {
    try {
      return readFileSync(path);
    } catch (error) {
      throw failure(`cannot read a temporary file in ${dirname(this.prefix)}`, error);
    }
  }

  remove(path: string): void {
    try {
      unlinkSync(path);
    } catch {}
  }

  destroy(): void {
    this.#forgetExitHook?.();
    this.#forgetExitHook = undefined;
    try {
      if (this.#directory) rmSync(this.#directory, { recursive: true, force: true });
    } catch {}
    this.#directory = undefined;
  }
}
