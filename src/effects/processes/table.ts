export interface ProcessRow {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** The id of its POSIX session. */
  readonly sid: number;
  readonly name: string;
  readonly runnable: boolean;
  /** Tells a process from a later one with the same pid. */
  readonly born: string;
}

/** What a process may carry that ties it to a tree, once it has left the leader's group and lost its parent. */
export interface Traces {
  readonly marks: readonly string[];
  readonly pipeLinks: readonly string[];
  /** For processes that were found to be the tree's before this search began. */
  knows?(row: ProcessRow): boolean;
  /** A helper of the host's own that sits in the tree's group. */
  bystander?(): number | undefined;
}

export interface Sighting {
  /** Live processes that may be new, and those asked for that still live. Zombies are dead. */
  readonly rows: readonly ProcessRow[];
  /** Pids may have been issued a second time since the last look. */
  readonly reused: boolean;
  /** Undefined when only a later look can tell: it is in mid-`exec`, has just died, or has a parent not yet seen. */
  carries(row: ProcessRow, traces: Traces): boolean | undefined;
}

/** Follows the processes that start after its creation, or with `fromTheStart` every process. */
export interface Scanner {
  /** Throws or rejects when the table cannot be read, which must never pass for "all dead". */
  look(known: Iterable<number>, leader: number): Sighting | Promise<Sighting>;
}

export interface ProcessTable {
  readonly name: 'proc' | 'ps';
  /** The shortest sensible pause between two looks. */
  readonly pauseMs: number;
  /** A look is synchronous, and reads only what is new since the last. */
  readonly incremental: boolean;
  scanner(fromTheStart?: boolean): Scanner;
  /** The host's unreaped children, if the table can use that to skip the processes of other trees. */
  readonly leaders?: Set<number>;
}
