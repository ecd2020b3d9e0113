import { type Output, tell } from './commands.ts';
import type { ProcessInfo, Seen } from './events.ts';
import { type Id, without } from './ids.ts';
import type { Cause } from './scope/cause.ts';

/** What turns and workers have in common: each owns children, and passes its scope's cause to them. */
export interface Owner {
  id: Id;
  cause: Cause | null;
  /** Children that are not drained yet. */
  running: Id[];
  /** Drained children whose leader left processes behind. */
  outlived: Id[];
  unstoppable: ProcessInfo[];
}

export type OwnerEvent = Seen<
  'cancel' | 'childDrained' | 'task.childRequested' | 'task.compiled' | 'task.rejected' | 'task.evaluated'
>;

export const newOwner = (id: Id): Owner => ({ id, cause: null, running: [], outlived: [], unstoppable: [] });

export const childrenOf = (owner: Owner): Id[] => [...owner.running, ...owner.outlived];

/** The one recipe for the events that change what an owner holds. */
export function keepBooks(owner: Owner, event: OwnerEvent | { type: string }): void {
  const entry = event as OwnerEvent;
  if (entry.type === 'cancel') owner.cause = entry.cause;
  else if (entry.type === 'task.childRequested') owner.running.push(entry.child);
  else if (entry.type === 'childDrained') {
    owner.running = without(owner.running, entry.child);
    owner.outlived = without(owner.outlived, entry.child);
    if (entry.outlived) owner.outlived.push(entry.child);
    owner.unstoppable.push(...entry.unstoppable);
  }
}

interface OwnerArgs {
  context: Owner;
  event: { type: string };
}

export const ownerActions = {
  compile: ({ context: { id } }: OwnerArgs): Output[] => [{ type: 'compile', id }],
  evaluate: ({ context: { id } }: OwnerArgs): Output[] => [{ type: 'evaluate', id }],
  createChild: ({ context: { id, cause }, event }: OwnerArgs): Output[] => {
    const { child, name } = event as Seen<'task.childRequested'>;
    return [tell('child', child, { type: 'create', id: child, owner: id, name, cause })];
  },
  cancelChildren: ({ context }: OwnerArgs): Output[] => {
    const { cause } = context;
    return cause ? childrenOf(context).map((child) => tell('child', child, { type: 'cancel', cause })) : [];
  },
  releaseScope: ({ context: { id } }: OwnerArgs): Output[] => [tell('scope', id, { type: 'release' })],
};

/** Handled in every state of an owner. */
export const ownerTransitions = {
  cancel: { actions: ['keepBooks', 'cancelChildren'] },
  childDrained: { actions: 'keepBooks' },
  'task.childRequested': { actions: ['keepBooks', 'createChild'] },
} as const;
