import { type Id, isKind } from '../../machines/ids.ts';
import { type Cause, outranks, strongest } from '../../machines/scope/cause.ts';
import { type Actor, type EngineState, find } from '../../machines/state.ts';
import { aimOf, lineage } from '../aims.ts';
import { type Invariant, type Observation, some } from '../invariant.ts';

const causeIn = (state: EngineState, id: Id | null): Cause | null =>
  id === null ? null : (find(state.scope, id)?.context.cause ?? null);

const show = (cause: Cause | null): string => cause ?? 'no cause';

/** `step` keeps the objects that it did not touch, so most of a large state needs no second look. */
function changed<Item extends Actor>(before: readonly Item[], after: readonly Item[]): Item[] {
  return before === after
    ? []
    : after.filter((actor, index) => actor !== before[index] && actor !== find(before, actor.context.id));
}

export const causesNeverFall: Invariant = {
  name: 'causes never fall',
  onStep: ({ before, after }) =>
    some(['scope', 'turn', 'worker', 'child'] as const, (kind) =>
      some(changed<Actor<{ id: Id; cause: Cause | null }>>(before[kind], after[kind]), ({ context: { id, cause } }) => {
        const earlier = find<Actor<{ id: Id; cause: Cause | null }>>(before[kind], id)?.context.cause ?? null;
        return outranks(earlier, cause) && `the ${kind} ${id} fell from ${earlier} to ${show(cause)}`;
      }),
    ),
};

/** The cause that a scope must have after this step. */
function dueCause(
  { before, after, event, ledger }: Observation,
  id: Id,
  aim = aimOf(before, event, ledger.facing),
): Cause | null {
  if (!find(before.scope, id)) {
    const given = 'parent' in event && event.id === id ? event.cause : null;
    const parent = find(after.scope, id)?.context.parent ?? null;
    const orphaned = parent !== null && !find(before.scope, parent);
    return orphaned ? (given ?? 'explicit') : strongest(given, causeIn(before, parent));
  }
  const reached = aim && lineage(before, id).some((ancestor) => aim.scopes.includes(ancestor));
  return strongest(causeIn(before, id), reached ? aim.cause : null);
}

/** A scope's token, its owner and the owner's children all have its cause. */
function layersAgree({ before, after, commands }: Observation, id: Id, cause: Cause | null): string | undefined {
  const rose = outranks(cause, causeIn(before, id));
  if (
    rose &&
    !commands.some((command) => command.type === 'announce' && command.id === id && command.cause === cause)
  ) {
    return `${id} was cancelled, but its token was not`;
  }
  const worker = find(after.worker, id)?.context;
  const owner = find(after.turn, id)?.context ?? (worker?.disowning ? undefined : worker);
  if (!owner) return undefined;
  if (owner.cause !== cause)
    return `the token of ${id} has ${show(cause)}, but its evaluation has ${show(owner.cause)}`;
  const deaf = [...owner.running, ...owner.outlived].find((child) => {
    const actor = find(after.child, child);
    return actor && actor.context.cause !== cause;
  });
  return deaf && `${id} has ${show(cause)}, but its child ${deaf} does not`;
}

export const cancelReachesItsSubtree: Invariant = {
  name: 'a cancel reaches exactly its subtree',
  onStep(observation) {
    const { before, after, event, ledger } = observation;
    const aim = aimOf(before, event, ledger.facing);
    return some(aim ? after.scope : changed(before.scope, after.scope), ({ context: { id, cause } }) => {
      const due = dueCause(observation, id, aim);
      return cause === due
        ? layersAgree(observation, id, cause)
        : `${id} should have ${show(due)}, but has ${show(cause)}`;
    });
  },
  onCommand(command, observation) {
    const { before, after, ledger } = observation;
    // A scope that retired in the same step is known only by what it announced.
    if (command.type === 'announce' && find(before.scope, command.id) && !find(after.scope, command.id)) {
      return outranks(command.cause, dueCause(observation, command.id)) && `${command.id} was cancelled by mistake`;
    }
    const child = command.type === 'signal' ? ledger.children.get(command.id) : undefined;
    if (command.type !== 'signal' || !child || command.signals[0] === 'SIGCONT') return undefined;
    const leader = child.pid === null || child.leaderDead ? [] : [{ pid: child.pid, grouped: true }];
    const missed = [...leader, ...child.members].find(
      ({ pid, grouped }) => !command.pids.includes(pid) && !(grouped && command.group === child.pid),
    );
    return missed && `${command.signals[0]} for ${child.id} left out pid ${missed.pid}`;
  },
};

export const foregroundSparesWorkers: Invariant = {
  name: 'a foreground cancel never signals a worker',
  onCommand(command, { before, after, event, ledger }) {
    if (command.type === 'signal' && command.signals[0] !== 'SIGCONT') {
      const owner = ledger.children.get(command.id)?.owner ?? '';
      return isKind(owner, 'worker') && !causeIn(after, owner) && `${owner} was signalled, though nothing cancelled it`;
    }
    if (command.type !== 'announce' || !isKind(command.id, 'worker') || !find(before.scope, command.id)) return;
    const scopes = lineage(before, command.id);
    const root = scopes.findIndex((id) => isKind(id, 'session'));
    const aimed = aimOf(before, event, ledger.facing)?.scopes ?? [];
    const allowed = [command.id, ...scopes.slice(root)];
    return !allowed.some((id) => aimed.includes(id)) && `the worker ${command.id} was cancelled with the foreground`;
  },
};

export const interruptNeverLatches: Invariant = {
  name: "an interrupt never latches the trunk's root or reaches a later turn",
  onCommand(command, { before, event, ledger }) {
    if (command.type !== 'announce' || command.cause !== 'interrupt') return undefined;
    if (ledger.trunks.has(command.id))
      return `the root of ${command.id} was interrupted, which would stop every later turn`;
    if (event.type !== 'turn.submitted') return undefined;
    const inherited = event.cause === 'interrupt' || causeIn(before, event.parent) === 'interrupt';
    return !inherited && `${event.id} was stopped by an interrupt from before it was submitted`;
  },
};

export const oneShellFacesSignals: Invariant = {
  name: 'one shell at most faces signals',
  onStep({ before, after }) {
    if (before.session === after.session) return undefined;
    const facing = after.session.map(({ context }) => context).filter(({ facesSignals }) => facesSignals);
    if (facing.length > 1) return `${facing.map(({ id }) => id).join(' and ')} both face signals`;
    return facing[0]?.fork && `the fork ${facing[0].id} faces signals`;
  },
};
