import { dirname } from 'node:path';
import { look } from './layout.ts';

/**
 * File times advance in steps of up to this. A folder that changed more recently could change again and keep the same
 * time.
 */
const TICK_MS = 20;

/**
 * Watches many paths cheaply. Instead of each path it checks the change time of their folders, which moves whenever an
 * entry is made, removed or replaced.
 */
export class Sentry {
  readonly #paths: readonly string[];
  #times: Map<string, number | undefined> | undefined;

  constructor(paths: readonly string[]) {
    this.#paths = paths;
  }

  /** Whether any of the paths may have changed since the last call. When in doubt it says yes. */
  mayHaveChanged(): boolean {
    if (this.#times && [...this.#times].every(([folder, time]) => look(folder)?.ctimeMs === time)) return false;
    const times = new Map<string, number>();
    for (let folder of new Set(this.#paths.map((path) => dirname(path)))) {
      let stats = look(folder);
      for (; !stats?.isDirectory() && folder !== '/'; stats = look(folder)) folder = dirname(folder);
      times.set(folder, stats?.ctimeMs ?? 0);
    }
    this.#times = Date.now() - Math.max(...times.values()) > TICK_MS ? times : undefined;
    return true;
  }
}
