import { type Output, tell } from './commands.ts';
import type { ProcessInfo, Seen } from './events.ts';
import { type Id, without } from './ids.ts';
import type { Cause } from './scope/cause.ts';

/** What turns and workers have in common: each owns children, and passes its scope's cause to them. */
export interface Owner {
  id: Id;
  cause: Cause | null;
  /** `up` while cleanups are spared, and `pierced` afterwards. */
  shield: 'none' | 'up' | 'pierced';
  /** Children that are not drained yet. */
  running: Id[];
  /** Drained children whose leader left processes behind. */
  outlived: Id[];
  unstoppable: ProcessInfo[];
}

export type OwnerEvent = Seen<
  | 'cancel'
  | 'pierce'
  | 'childStopped'
  | 'childDrained'
  | 'task.childRequested'
  | 'task.compiled'
  | 'task.rejected'
  | 'task.evaluated'
>;

export const newOwner = (id: Id): Owner => ({
  id,
  cause: null,
  shield: 'none',
  running: [],
  outlived: [],
  unstoppable: [],
});

export const childrenOf = (owner: Owner): Id[] => [...owner.running, ...owner.outlived];

/** The one assigner for the events that change what an owner holds. */
export function keepBooks({ context, event }: OwnerArgs): Partial<Owner> {
  const entry = event as OwnerEvent;
  switch (entry.type) {
    case 'cancel':
      return { cause: entry.cause };
    case 'pierce':
      return { shield: 'pierced' };
    case 'task.childRequested':
      return { running: [...context.running, entry.child] };
    case 'childDrained':
      return {
        running: without(context.running, entry.child),
        outlived: [...without(context.outlived, entry.child), ...(entry.outlived ? [entry.child] : [])],
        unstoppable: [...context.unstoppable, ...entry.unstoppable],
      };
    default:
      return {};
  }
}

/** The assigner for a task that has compiled, or has been inherited. */
export function takeShield({
  event,
}: {
  event: { type: string; shields?: boolean | undefined };
}): Pick<Owner, 'shield'> {
  return { shield: event.shields ? 'up' : 'none' };
}

interface OwnerArgs {
  context: Owner;
  event: { type: string };
}

export const ownerActions = {
  compile: ({ context: { id } }: OwnerArgs): Output[] => [{ type: 'compile', id }],
  evaluate: ({ context: { id } }: OwnerArgs): Output[] => [{ type: 'evaluate', id }],
  createChild: ({ context: { id, cause, shield }, event }: OwnerArgs): Output[] => {
    const { child, name, shielded = false } = event as Seen<'task.childRequested'>;
    return [
      tell('child', child, {
        type: 'create',
        id: child,
        owner: id,
        name,
        cause,
        shielded: shielded && shield === 'up',
      }),
    ];
  },
  cancelChildren: ({ context }: OwnerArgs): Output[] => {
    const { cause } = context;
    return cause ? childrenOf(context).map((child) => tell('child', child, { type: 'cancel', cause })) : [];
  },
  raiseShield: ({ context: { id, shield } }: OwnerArgs): Output[] =>
    shield === 'up' ? [tell('scope', id, { type: 'raiseShield' })] : [],
  pierceChildren: ({ context }: OwnerArgs): Output[] =>
    childrenOf(context).map((child) => tell('child', child, { type: 'pierce' })),
  suspendChild: ({ context: { id }, event }: OwnerArgs): Output[] => {
    const { child, signal } = event as Seen<'childStopped'>;
    return [tell('child', child, { type: 'suspend' }), { type: 'markStopped', id, signal }];
  },
  resumeChild: ({ event }: OwnerArgs): Output[] => [
    tell('child', (event as Seen<'childStopped'>).child, { type: 'resume', foreground: false }),
  ],
  releaseScope: ({ context: { id } }: OwnerArgs): Output[] => [tell('scope', id, { type: 'release' })],
};

/** Handled in every state of an owner. */
export const ownerTransitions = {
  cancel: { actions: ['keepBooks', 'cancelChildren'] },
  pierce: { actions: ['keepBooks', 'pierceChildren'] },
  childStopped: { actions: 'resumeChild' },
  childDrained: { actions: 'keepBooks' },
  'task.childRequested': { actions: ['keepBooks', 'createChild'] },
} as const;
