import { type Output, type Seat, tell } from './commands.ts';
import type { ProcessInfo, Seen } from './events.ts';
import { type Id, without } from './ids.ts';
import type { Cause } from './scope/cause.ts';
import { update } from './update.ts';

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
export const keepBooks: (args: OwnerArgs) => Partial<Owner> = update((owner: Owner, event: OwnerArgs['event']) => {
  const entry = event as OwnerEvent;
  if (entry.type === 'cancel') owner.cause = entry.cause;
  else if (entry.type === 'pierce') owner.shield = 'pierced';
  else if (entry.type === 'task.childRequested') owner.running.push(entry.child);
  else if (entry.type === 'childExited') owner.exited.push(entry.child);
  else if (entry.type === 'childDrained') {
    for (const list of ['running', 'exited', 'outlived'] as const) owner[list] = without(owner[list], entry.child);
    if (entry.outlived) owner.outlived.push(entry.child);
    owner.unstoppable.push(...entry.unstoppable);
  }
});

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
