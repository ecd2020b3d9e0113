import type { ProcessRow, ProcessTable } from '../processes/table.ts';

/** How to find a tree again without the host. Its mark is the note's key. */
export interface TreeNote {
  readonly graceMs: number;
  readonly table: ProcessTable['name'];
  /** The leader's pid while that names a group of ours, and otherwise 0. */
  readonly sid: number;
  readonly pipeLinks: readonly string[];
  /** Members that were seen outside that. */
  readonly strays: readonly Pick<ProcessRow, 'pid' | 'born'>[];
}

type Packed = [number, TreeNote['table'], number, string[], [number, string][]];

/** A note becomes an environment variable, and one of those can have only 128 KiB. */
const MOST_STRAYS = 2000;

/** Short, since the guardian's shell reads a byte at a time. */
export const treeNote = ({ graceMs, table, sid, pipeLinks, strays }: TreeNote): string =>
  JSON.stringify([graceMs, table, sid, pipeLinks, strays.slice(0, MOST_STRAYS).map(({ pid, born }) => [pid, born])]);

/** For temporary folders whose paths start with `prefix`. */
export const foldersNote = (prefix: string): string => encodeURIComponent(prefix);

interface Notes {
  readonly trees: (TreeNote & { readonly mark: string })[];
  readonly folders: string[];
  /** Any one of the host's marks. */
  mark: string;
}

export function readNotes(env: NodeJS.ProcessEnv): Notes {
  const notes: Notes = { trees: [], folders: [], mark: '' };
  for (const [name, text = ''] of Object.entries(env)) {
    if (!name.startsWith('NOTE_')) continue;
    notes.mark = name.slice('NOTE_'.length);
    if (!text.startsWith('[')) notes.folders.push(decodeURIComponent(text));
    else {
      const [graceMs, table, sid, pipeLinks, pairs] = JSON.parse(text) as Packed;
      const strays = pairs.map(([pid, born]) => ({ pid, born }));
      notes.trees.push({ mark: notes.mark, graceMs, table, sid, pipeLinks, strays });
    }
  }
  return notes;
}
