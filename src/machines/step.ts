import type { AnyStateMachine } from 'xstate';
import { newAgent } from './agent/context.ts';
import { agentMachine } from './agent/machine.ts';
import { newChild } from './child/context.ts';
import { childMachine } from './child/machine.ts';
import type { Command, MachineName, Output } from './commands.ts';
import type { EngineEvent } from './events.ts';
import type { Id } from './ids.ts';
import { type Delivery, type Route, route } from './route.ts';
import { newScope, scopeMachine } from './scope/machine.ts';
import { newSession, sessionMachine } from './session/machine.ts';
import { type Actor, type EngineState, positionOf } from './state.ts';
import { type Transition, transitionOf } from './transition.ts';
import { newTurn, turnMachine } from './turn/machine.ts';
import { newWorker, workerMachine } from './worker/machine.ts';

export type Step = (state: EngineState, event: EngineEvent) => [EngineState, Command[]];

/** @internal */
export const machines = {
  session: sessionMachine,
  scope: scopeMachine,
  turn: turnMachine,
  worker: workerMachine,
  child: childMachine,
  agent: agentMachine,
};

/** The events that bring an actor into being. Any other event for a missing actor came too late. */
const BIRTHS: Readonly<Record<string, (id: Id) => { id: Id }>> = {
  'shell.opened': newSession,
  open: newScope,
  'turn.submitted': newTurn,
  'worker.spawned': newWorker,
  inherit: newWorker,
  create: newChild,
  'agent.opened': newAgent,
};

/** @internal */
export type Parts = Readonly<Record<MachineName, AnyStateMachine>> & {
  readonly route: Route;
  readonly interpret: (machine: AnyStateMachine) => Transition;
};

/** @internal */
export const productionParts: Parts = { ...machines, route, interpret: transitionOf };

/** @internal Composes machines into a `step`. The model checker swaps one part to put a bug back. */
export function createStep(parts: Parts): Step {
  // Each is made on first use, since most hosts never need the agent's.
  const transitions: Partial<Record<MachineName, Transition>> = {};

  return (state, event) => {
    const next: Record<MachineName, readonly Actor[]> = { ...state };
    const commands: Command[] = [];
    // Depth first: all that follows from one output happens before the next output does.
    const pending: (Delivery | Output)[] = parts.route(state, event).reverse();

    for (let item = pending.pop(); item; item = pending.pop()) {
      if (item.type !== 'message') {
        commands.push(item);
        continue;
      }
      const { to, id } = item;
      const position = positionOf(next[to], id);
      const existing = next[to][position]?.context.id === id ? next[to][position] : undefined;
      const context = existing?.context ?? BIRTHS[item.event.type]?.(id);
      if (!context) continue;

      const outputs: Output[] = [];
      const stamped = { at: event.at, graceMs: state.graceMs, ...item.event };
      transitions[to] ??= parts.interpret(parts[to]);
      const actor = transitions[to](existing ?? { value: 'new', context }, stamped, outputs);

      if (next[to] === state[to]) next[to] = next[to].slice();
      const actors = next[to] as Actor[];
      if (actor) actors.splice(position, existing ? 1 : 0, actor);
      else if (existing) actors.splice(position, 1);
      for (let output = outputs.pop(); output; output = outputs.pop()) pending.push(output);
    }
    return [next as unknown as EngineState, commands];
  };
}

/** The one place where engine state changes. Production, replay and the model checker all call it. */
export const step: Step = createStep(productionParts);
