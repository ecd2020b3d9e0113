import type { ProcessRow } from './table.ts';

export interface Look {
  /** Without the leader. */
  readonly members: readonly ProcessRow[];
  /** Some process could not be placed yet, so the list may be short. */
  readonly unsure: boolean;
  /** A process has joined or left since the last look. */
  readonly changed: boolean;
}

/** A leader and everything that it started. The kinds differ in how the system tells us the members. */
export interface Tree {
  /** The shortest sensible pause between two looks. */
  readonly pauseMs: number;
  /** As of the last look. */
  readonly members: readonly ProcessRow[];
  /** Whether the leader's pid still names a group of ours. */
  readonly pinned: boolean;
  /** Throws or rejects when the system cannot be asked, which must never pass for "all dead". */
  look(): Look | Promise<Look>;
  leaderReaped(): void;
}

/** Stands for a process that is known to exist, and of which nothing more can be read. */
export const unreadRow = (pid: number, group = 0): ProcessRow => ({
  pid,
  parent: 0,
  group,
  sid: group,
  name: 'unknown',
  runnable: false,
  born: '',
});

export const isSameProcess = (one: ProcessRow | undefined, other: ProcessRow): boolean => one?.born === other.born;
