import type { AgentEvent } from './agent/context.ts';
import type { Surroundings } from './agent/machine.ts';
import type { MachineName } from './commands.ts';
import type { Birth, EngineEvent, InternalEvent, Timer, UntimedEvent } from './events.ts';
import { heirOf, type Id, isKind } from './ids.ts';
import { strongest } from './scope/cause.ts';
import { type EngineState, find } from './state.ts';

export interface Delivery {
  readonly type: 'message';
  readonly to: MachineName;
  readonly id: Id;
  readonly event: UntimedEvent | InternalEvent;
}

export type Route = (state: EngineState, event: EngineEvent) => Delivery[];

const TIMER_OWNERS: Readonly<Record<Timer, MachineName>> = {
  deadline: 'scope',
  shield: 'scope',
  yield: 'turn',
  patience: 'turn',
  kill: 'child',
  abandon: 'child',
  linger: 'child',
  retry: 'agent',
  lifetime: 'agent',
};

const deliver = (to: MachineName, id: Id, event: Delivery['event']): Delivery[] => [{ type: 'message', to, id, event }];

/**
 * Gives a new scope the cause of its parent. A parent that is missing from the state must have been cancelled, since
 * nothing else removes a shell or an exchange.
 */
function born<Event extends Birth>(state: EngineState, event: Event): Event {
  if (event.parent === null) return event;
  const parent = find(state.scope, event.parent);
  const cause = parent ? strongest(event.cause, parent.context.cause) : (event.cause ?? 'explicit');
  return { ...event, cause };
}

function surroundingsOf(state: EngineState, event: AgentEvent): Surroundings {
  const isCancelled = (scope: Id): boolean => find(state.scope, scope)?.context.cause !== null;
  if (event.type === 'agent.prompted') return { isCancelled: isCancelled(event.exchange) };
  if (event.type === 'agent.opened') {
    const depth = (find(state.agent, event.owner ?? '')?.context.depth ?? -1) + 1;
    return {
      depth,
      isCancelled: isCancelled(event.shell),
      subAgentCount: state.agent.filter(({ context }) => context.owner).length,
    };
  }
  const root = find(state.scope, find(state.agent, event.id)?.context.shell ?? '');
  return { hasWorkers: root?.context.children.some((child) => isKind(child, 'worker')) };
}

/** Picks the machines that hear an event. */
export const route: Route = (state, event) => {
  switch (event.type) {
    case 'shell.opened':
      return deliver('session', event.id, born(state, event));
    case 'exchange.opened':
      return deliver('scope', event.id, { ...born(state, event), type: 'open', deadlineAt: null });
    case 'turn.submitted':
      return deliver('turn', event.id, born(state, event));
    case 'worker.spawned':
      return deliver('worker', event.id, born(state, event));
    case 'scope.cancelled':
      // A cancelled exchange leaves the state once it is empty, but its handle can still raise its cause.
      return isKind(event.id, 'exchange') && !find(state.scope, event.id)
        ? deliver('scope', event.id, { ...event, type: 'open', parent: null, deadlineAt: null })
        : deliver('scope', event.id, { type: 'cancel', cause: event.cause });
    case 'signals.attached':
      return state.session.some(({ context }) => context.facesSignals) ? [] : deliver('session', event.id, event);
    case 'signal.received':
      return state.session.flatMap(({ context }) => deliver('session', context.id, event));
    case 'shell.interrupted':
    case 'signals.detached':
      return deliver('session', event.id, event);
    case 'worker.resumed':
    case 'worker.signalled':
    case 'worker.disowned':
      return deliver('worker', event.id, event);
    case 'turn.hookReturned':
    case 'turn.collected':
      return deliver('turn', event.id, event);
    case 'task.compiled':
    case 'task.rejected':
    case 'task.evaluated':
    case 'task.asked':
    case 'task.childRequested': {
      // A yielded turn's task goes on under its heir.
      const worker = heirOf(event.id);
      const isWorkers = isKind(event.id, 'worker') || find(state.worker, worker);
      return isWorkers ? deliver('worker', worker, event) : deliver('turn', event.id, event);
    }
    case 'agent.opened':
    case 'agent.prompted':
    case 'agent.responded':
      return deliver('agent', event.id, { ...event, ...surroundingsOf(state, event) });
    case 'timer.fired':
      return deliver(TIMER_OWNERS[event.timer], event.id, event);
    default:
      return deliver(isKind(event.id, 'agent') ? 'agent' : 'child', event.id, event);
  }
};
