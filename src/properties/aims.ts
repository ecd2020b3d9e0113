import type { EngineEvent } from '../machines/events.ts';
import { type Id, isKind } from '../machines/ids.ts';
import type { Cause } from '../machines/scope/cause.ts';
import { type EngineState, find } from '../machines/state.ts';

/** The scopes at which an event is aimed, and with what cause. */
interface Aim {
  readonly scopes: readonly Id[];
  readonly cause: Cause;
}

function foregroundOf(state: EngineState, shell: Id): Aim {
  const children = find(state.scope, shell)?.context.children ?? [];
  return { scopes: children.filter((id) => isKind(id, 'turn') || isKind(id, 'exchange')), cause: 'interrupt' };
}

/** The specification of what cancels what. It shares no code with the machines that it judges. */
export function aimOf(state: EngineState, event: EngineEvent, facing: Id | null): Aim | undefined {
  switch (event.type) {
    case 'scope.cancelled':
      return { scopes: [event.id], cause: event.cause };
    case 'shell.interrupted':
      return foregroundOf(state, event.id);
    case 'signal.received':
      if (facing === null) return undefined;
      if (event.signal === 'SIGINT') return foregroundOf(state, facing);
      return { scopes: [facing], cause: event.signal === 'SIGQUIT' ? 'rootAbort' : 'explicit' };
    case 'timer.fired':
      return event.timer === 'deadline' ? { scopes: [event.id], cause: 'deadline' } : undefined;
    case 'child.exited': {
      const child = find(state.child, event.id)?.context;
      const byCtrlC = child?.terminal && event.exit.signal === 'SIGINT';
      return byCtrlC ? { scopes: [child.owner], cause: 'interrupt' } : undefined;
    }
    default:
      return undefined;
  }
}

/** A scope and its ancestors, nearest first. */
export function lineage(state: EngineState, id: Id): Id[] {
  const ids: Id[] = [];
  for (let scope = find(state.scope, id); scope; scope = find(state.scope, scope.context.parent ?? '')) {
    ids.push(scope.context.id);
  }
  return ids;
}
