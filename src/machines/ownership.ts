import { type Output, type Seat, tell } from './commands.ts';
import type { ProcessInfo, Seen } from './events.ts';
import { type Id, without } from './ids.ts';
import type { Cause } from './scope/cause.ts';

/** What turns and workers have in common: each owns children, and passes its scope's cause to them. */
export interface Owner {
  id: Id;
  cause: Cause | null;
  /** `up` while cleanups are spared, and `pierced` afterwards. */
  shield: 'none' | 'up' | 'pierced';
  /** Its programs may have the host's terminal. */
  terminal: boolean;
  deadlineAt: number | null;
  /** Children that are not drained yet. */
  running: Id[];
  /** Those of `running` whose leader has ended by itself. */
  exited: Id[];
  /** Drained children whose leader left processes behind. */
  outlived: Id[];
  unstoppable: ProcessInfo[];
}

export type OwnerEvent = Seen<
  | 'cancel'
  | 'pierce'
  | 'childStopped'
  | 'childExited'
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
  terminal: false,
  deadlineAt: null,
  running: [],
  exited: [],
  outlived: [],
  unstoppable: [],
});

export const childrenOf = (owner: Owner): Id[] => [...owner.running, ...owner.outlived];

/** The one assigner for the events that change what an owner holds. */
export function keepBooks({ context: owner, event }: OwnerArgs): Partial<Owner> {
  const entry = event as OwnerEvent;
  switch (entry.type) {
    case 'cancel':
      return { cause: entry.cause };
    case 'pierce':
      return { shield: 'pierced' };
    case 'task.childRequested':
      return { running: [...owner.running, entry.child] };
    case 'childExited':
      return { exited: [...owner.exited, entry.child] };
    case 'childDrained':
      return {
        running: without(owner.running, entry.child),
        exited: without(owner.exited, entry.child),
        outlived: without(owner.outlived, entry.child).concat(entry.outlived ? entry.child : []),
        unstoppable: owner.unstoppable.concat(entry.unstoppable),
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

export const seat = ({ id, terminal }: Owner, foreground: boolean, place: Seat['terminal']): Output[] => [
  { type: 'seat', id, foreground, terminal: terminal && place },
];

export const ownerActions = {
  compile: ({ context: { id } }: OwnerArgs): Output[] => [{ type: 'compile', id }],
  evaluate: ({ context: { id } }: OwnerArgs): Output[] => [{ type: 'evaluate', id }],
  halt: ({ context: { id } }: OwnerArgs): Output[] => [{ type: 'halt', id }],
  endCleanups: ({ context: { id, shield } }: OwnerArgs): Output[] => (shield === 'up' ? [{ type: 'pierce', id }] : []),
  // Once every leader has ended, the work may be over but for reading its output, and a deadline must not cancel that.
  mindDeadline: ({ context: { id, deadlineAt, running, exited } }: OwnerArgs): Output[] =>
    deadlineAt === null
      ? []
      : [tell('scope', id, { type: 'holdDeadline', held: running.length > 0 && exited.length === running.length })],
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
  suspendChild: ({ event }: OwnerArgs): Output[] => [
    tell('child', (event as Seen<'childStopped'>).child, { type: 'suspend' }),
  ],
  resumeChild: ({ event }: OwnerArgs): Output[] => [
    tell('child', (event as Seen<'childStopped'>).child, { type: 'resume', foreground: false }),
  ],
  releaseScope: ({ context: { id } }: OwnerArgs): Output[] => [tell('scope', id, { type: 'release' })],
};

/** Handled in every state of an owner. */
export const ownerTransitions = {
  cancel: { actions: ['keepBooks', 'cancelChildren'] },
  pierce: { actions: ['endCleanups', 'keepBooks', 'pierceChildren'] },
  childStopped: { actions: 'resumeChild' },
  childExited: { actions: ['keepBooks', 'mindDeadline'] },
  childDrained: { actions: ['keepBooks', 'mindDeadline'] },
  'task.childRequested': { actions: ['keepBooks', 'mindDeadline', 'createChild'] },
} as const;
