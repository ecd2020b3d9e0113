/**
 * A letter for the kind, then a serial number: `s1` a shell, `x2` an exchange, `t3` a turn,
 * `w4` a worker, `c5` a child, `a6` an agent. A scope has the id of its owner.
 */
export type Id = string;

const PREFIXES = { session: 's', exchange: 'x', turn: 't', worker: 'w', child: 'c', agent: 'a' } as const;

export type IdKind = keyof typeof PREFIXES;

export const makeId = (kind: IdKind, serial: number): Id => `${PREFIXES[kind]}${serial}`;

export const isKind = (id: Id, kind: IdKind): boolean => id[0] === PREFIXES[kind];

/** The worker that takes over what a turn leaves running. It shares the turn's serial number. */
export const heirOf = (turn: Id): Id => `${PREFIXES.worker}${turn.slice(1)}`;

/** A queue of turns, after one has joined it or ended. */
export const requeued = (queue: readonly Id[], { type, turn }: { type: 'turnQueued' | 'turnEnded'; turn: Id }): Id[] =>
  type === 'turnQueued' ? [...queue, turn] : without(queue, turn);

export const without = (ids: readonly Id[], id: Id): Id[] => ids.filter((other) => other !== id);
