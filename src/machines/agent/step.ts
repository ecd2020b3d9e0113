import type { AnyStateMachine } from 'xstate';
import type { Output } from '../commands.ts';
import type { Id } from '../ids.ts';
import type { Actor } from '../state.ts';
import { transitionOf } from '../transition.ts';
import { type AgentCommand, type AgentContext, type AgentEvent, agentMachine, newAgent } from './machine.ts';

export type AgentState = Actor<AgentContext>;
export type AgentStep = (state: AgentState, event: AgentEvent) => [AgentState, AgentCommand[]];

export const idleAgent = (id: Id): AgentState => ({ value: 'idle', context: newAgent(id) });

export function agentStepOf(machine: AnyStateMachine): AgentStep {
  const transition = transitionOf(machine);
  return (state, event) => {
    const commands: AgentCommand[] = [];
    return [transition(state, event, commands as unknown as Output[]) as AgentState, commands];
  };
}

/** The agent host and the model checker both call this. */
export const agentStep: AgentStep = agentStepOf(agentMachine);
