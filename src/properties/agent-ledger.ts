import type { Command } from '../machines/commands.ts';
import type { EngineEvent } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';

/** What the events and commands have said about one agent. */
export interface AgentRecord {
  readonly id: Id;
  readonly exchange: Id | null;
  /** A request is out, and no cancel has overtaken it. */
  readonly asking: boolean;
  /** Calls that have no result yet, and messages that the model has not been given. */
  readonly calls: readonly number[];
  readonly messages: readonly string[];
  /** Its exchange was cancelled while it worked, and the user has said nothing since. */
  readonly hushed: boolean;
  readonly working: boolean;
}

export type Agents = ReadonlyMap<Id, AgentRecord>;

function amend(agents: Agents, id: Id | null, change: (agent: AgentRecord) => Partial<AgentRecord>): Agents {
  const agent = agents.get(id ?? '');
  return agent ? new Map(agents).set(agent.id, { ...agent, ...change(agent) }) : agents;
}

const withResult = (agents: Agents, id: Id, call: number): Agents =>
  amend(agents, id, ({ calls }) => ({ calls: calls.filter((other) => other !== call) }));

export function noteAgentEvent(agents: Agents, event: EngineEvent): Agents {
  switch (event.type) {
    case 'agent.opened':
      return new Map(agents).set(event.id, {
        id: event.id,
        exchange: null,
        asking: false,
        calls: [],
        messages: [],
        hushed: false,
        working: false,
      });
    case 'agent.received':
      return amend(agents, event.id, ({ messages, hushed }) => ({
        messages: [...messages, event.message],
        hushed: hushed && !event.typed,
      }));
    case 'agent.filled':
      return amend(agents, event.id, ({ hushed }) => ({ hushed: hushed && !event.asked }));
    case 'agent.prompted':
      return amend(agents, event.id, () => ({ exchange: event.exchange, working: true }));
    case 'agent.responded':
      return amend(agents, event.id, ({ asking }) => (asking ? { asking: false, calls: [...event.calls.keys()] } : {}));
    case 'agent.callFinished':
      return withResult(agents, event.id, event.call);
    default:
      return agents;
  }
}

export function noteAgentCommand(agents: Agents, command: Command): Agents {
  const { id } = command;
  if (agents.size === 0) return agents;
  switch (command.type) {
    case 'announce': {
      const agent = [...agents.values()].find(({ exchange, working }) => exchange === id && working);
      return amend(agents, agent?.id ?? null, () => ({ hushed: true, asking: false, exchange: null }));
    }
    case 'request':
      return amend(agents, id, () => ({ asking: true }));
    case 'deliver':
      return amend(agents, id, ({ messages }) => ({
        messages: messages.filter((each) => !command.messages.includes(each)),
      }));
    case 'skipCall':
      return withResult(agents, id, command.call);
    case 'finish':
      return amend(agents, id, () => ({ working: false, asking: false }));
    case 'refuseAgent':
    case 'closeAgent': {
      const told = amend(agents, command.type === 'closeAgent' ? command.listener : null, ({ messages }) => ({
        messages: [...messages, id],
      }));
      return new Map([...told].filter(([other]) => other !== id));
    }
    default:
      return agents;
  }
}
