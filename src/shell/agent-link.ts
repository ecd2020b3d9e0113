import type { AgentCommand, AgentEvent } from '../machines/agent/context.ts';
import type { Id } from '../machines/ids.ts';
import { coreOf, type Shell } from './shell.ts';

/** How an agent's host reaches its machine. */
export interface AgentLink {
  readonly id: Id;
  readonly shell: Id;
  report(event: AgentEvent): void;
}

export function linkAgent(shell: Shell, perform: (command: AgentCommand) => void): AgentLink {
  const { engine, id: root } = coreOf(shell);
  const id = engine.mint('agent');
  engine.performers.set(id, {
    perform(command) {
      if (command.type === 'closeAgent' || command.type === 'refuseAgent') engine.performers.delete(id);
      perform(command as AgentCommand);
    },
  });
  return { id, shell: root, report: (event) => engine.dispatch(event) };
}
