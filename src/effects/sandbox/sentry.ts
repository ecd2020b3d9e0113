import { dirname } from 'node:path';
import { look } from './layout.ts';

/** The clock of file times is this coarse, so a change that has just happened may be followed by another unseen. */
const TICK_MS = 20;

/** Tells cheaply that none of many paths has come, gone or been replaced, by the folders that they are in. */
export class Sentry {
  readonly #paths: readonly string[];
  #times: Map<string, number | undefined> | undefined;

  constructor(paths: readonly string[]) {
    this.#paths = paths;
  }

  /** Since the last call. It errs towards yes. */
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
