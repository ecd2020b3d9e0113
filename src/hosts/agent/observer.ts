import type { Reply } from '../tools/results.ts';
import type { Agent } from './agent.ts';
import type { Conclusion } from './loop.ts';
import type { Call, Usage } from './provider.ts';

/** What an agent tells whoever is watching. */
export interface Observer {
  text(agent: Agent, text: string): void;
  call(agent: Agent, call: Call): void;
  output(agent: Agent, text: string): void;
  result(agent: Agent, call: Call, result: Reply): void;
  note(agent: Agent, message: string): void;
  usage(agent: Agent, usage: Usage): void;
  end(agent: Agent, conclusion: Conclusion): void;
}

function emit(type: keyof Observer, { id }: Agent, fields: object): void {
  process.stdout.write(`${JSON.stringify({ type, agent: id, ...fields })}\n`);
}

/** One line of JSON on stdout for each event. */
export const jsonLines: Observer = {
  text: (agent, text) => emit('text', agent, { text }),
  call: (agent, { id, name, input }) => emit('call', agent, { id, name, input }),
  output: (agent, text) => emit('output', agent, { text }),
  result: (agent, { id }, { text, isError }) => emit('result', agent, { id, text, isError }),
  note: (agent, text) => emit('note', agent, { text }),
  usage: (agent, usage) => emit('usage', agent, usage),
  end: (agent, { reason, text }) => emit('end', agent, { reason, text }),
};
