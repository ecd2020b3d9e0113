import { appendFileSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { userFolder } from '../folders.ts';
import { say } from '../render.ts';

const KEPT = 5000;

function parseEntry(line: string): string[] {
  try {
    const entry: unknown = JSON.parse(line);
    return typeof entry === 'string' ? [entry] : [];
  } catch {
    return [];
  }
}

/** One JSON string a line, appended as it is entered, so that REPLs side by side lose nothing. */
export class History {
  /** Oldest first. */
  readonly entries: string[] = [];
  #path: string | undefined;

  constructor(name: string) {
    const folder = userFolder('XDG_STATE_HOME');
    this.#path = folder && join(folder, `history-${name}.jsonl`);
    this.#use((path) => {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      appendFileSync(path, '', { mode: 0o600 });
      const lines = readFileSync(path, 'utf8').split('\n');
      this.entries.push(...lines.slice(-KEPT).flatMap(parseEntry));
      if (lines.length < 2 * KEPT) return;
      writeFileSync(`${path}.${process.pid}`, lines.slice(-KEPT).join('\n'), { mode: 0o600 });
      renameSync(`${path}.${process.pid}`, path);
    });
  }

  /** As in other shells, a leading space keeps a line out. */
  add(entry: string): void {
    if (entry.trim() === '' || entry.startsWith(' ') || entry === this.entries.at(-1)) return;
    this.entries.push(entry);
    this.#use((path) => appendFileSync(path, `${JSON.stringify(entry)}\n`, { mode: 0o600 }));
  }

  #use(action: (path: string) => void): void {
    try {
      if (this.#path) action(this.#path);
    } catch (error) {
      this.#path = undefined;
      say(`history will not be saved: ${(error as Error).message}`);
    }
  }
}
