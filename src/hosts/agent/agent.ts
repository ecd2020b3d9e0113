import type { LanguageModel } from 'ai';
import * as z from 'zod';
import type { Exchange } from '../../index.ts';
import { definitionOf, parseArguments, type Reply, type ToolDefinition } from '../tools/definitions.ts';
import type { Toolset } from '../tools/toolset.ts';
import { type Conclusion, runLoop } from './loop.ts';
import { ask, type Call } from './provider.ts';
import { Transcript } from './transcript.ts';

const MOST_DEPTH = 3;
const MOST_SUB_AGENTS = 16;

/** What an agent tells whoever is watching. */
export interface Observer {
  text(agent: Agent, text: string): void;
  call(agent: Agent, call: Call): void;
  output(agent: Agent, text: string): void;
  result(agent: Agent, call: Call, result: Reply): void;
  note(agent: Agent, message: string): void;
}

/** What an agent shares with all its sub-agents. */
export interface Team {
  readonly model: LanguageModel;
  readonly maxSteps: number;
  readonly observer: Observer;
  born: number;
}

const SCHEMAS = {
  agent: z.strictObject({
    prompt: z.string().min(1).describe('The whole task. The sub-agent sees nothing of this conversation'),
    background: z.boolean().optional().describe('Return at once. Its answer arrives later, as a message'),
    read_only: z.boolean().optional().describe('Deny it all writing and the network'),
  }),
  agents: z.strictObject({}),
  agent_cancel: z.strictObject({ id: z.string() }),
  reply: z.strictObject({ answer: z.string() }),
};

const DESCRIPTIONS: Record<keyof typeof SCHEMAS, string> = {
  agent:
    'Gives a task to a sub-agent, which has a copy of your shell and at most your permissions, and returns its answer. Several in a row run at once. Its workers end with it.',
  agents: 'Lists your sub-agents that are still working, and theirs.',
  agent_cancel: 'Stops a sub-agent, with its commands and its own sub-agents.',
  reply: 'Ends your task with an answer for the agent that gave it. Your workers and sub-agents are stopped.',
};

const DEFINITIONS = Object.entries(SCHEMAS).map(([name, schema]) =>
  definitionOf(name, DESCRIPTIONS[name as keyof typeof SCHEMAS], schema),
);

function report({ reason, text }: Conclusion): string {
  if (reason === 'answered') return text || '[it ended with no answer]';
  return reason === 'cancelled'
    ? '[cancelled before it answered]'
    : `[it ended with no answer: ${reason === 'failed' ? text : 'it used up its steps'}]`;
}

/** One agent on one shell. Sub-agents are on forks, so closing a shell reaps a whole subtree. */
export class Agent {
  readonly id: string;
  readonly task: string;
  readonly tools: Toolset;
  readonly transcript: Transcript;
  readonly parent: Agent | undefined;
  readonly depth: number;
  /** Each with the promise of its end. */
  readonly children = new Map<Agent, Promise<unknown>>();
  /** Answers of background sub-agents, which join the transcript before the next request. */
  readonly inbox: string[] = [];
  readonly #team: Team;
  readonly #definitions: ToolDefinition[];

  constructor(team: Team, tools: Toolset, transcript: Transcript, parent?: Agent, task = '') {
    this.id = `a${team.born++}`;
    this.#team = team;
    this.tools = tools;
    this.transcript = transcript;
    this.parent = parent;
    this.task = task;
    this.depth = parent ? parent.depth + 1 : 0;
    this.#definitions = [
      ...tools.definitions,
      ...DEFINITIONS.filter(({ name }) => (name === 'reply' ? parent : this.depth < MOST_DEPTH)),
    ];
  }

  get descendants(): Agent[] {
    return [...this.children.keys()].flatMap((child) => [child, ...child.descendants]);
  }

  /** One line for each, indented by its depth. */
  describeDescendants(): string[] {
    return this.descendants.map(
      ({ id, depth, task }) =>
        `${'  '.repeat(depth - this.depth - 1)}${id}: ${task.replace(/\s+/g, ' ').slice(0, 80).toWellFormed()}`,
    );
  }

  /** Runs until it answers. With no prompt, it goes on from its inbox. */
  async respond(prompt: string | undefined, exchange: Exchange): Promise<Conclusion> {
    const { model, maxSteps, observer } = this.#team;
    const { transcript } = this;
    if (prompt !== undefined) transcript.add({ role: 'user', content: prompt });
    const role = this.parent
      ? 'You are a sub-agent. End with your answer, as plain text or through reply.'
      : 'Be brief.';
    const system = `You are a coding agent with a shell on ${process.platform}, which starts in ${this.tools.shell.cwd}. ${role}`;
    return runLoop(
      {
        id: this.id,
        transcript,
        maxSteps,
        ask: (onText) => {
          for (const content of this.inbox.splice(0)) transcript.add({ role: 'user', content });
          const show = (text: string): void => {
            onText(text);
            observer.text(this, text);
          };
          return ask({
            model,
            system,
            messages: [...transcript.messages],
            tools: this.#definitions,
            signal: exchange.signal,
            onText: show,
          });
        },
        perform: async (call) => {
          observer.call(this, call);
          const result = await this.#perform(call, exchange).catch((error: Error) => ({
            text: error.message,
            isError: true,
          }));
          observer.result(this, call, result);
          return result;
        },
        onRetry: (problem, delayMs) =>
          observer.note(this, `${problem}; trying again in ${(delayMs / 1000).toFixed(1)} s`),
      },
      exchange,
    );
  }

  async #perform({ name, input, malformed }: Call, scope: Exchange): Promise<Reply & { reply?: string }> {
    const { observer } = this.#team;
    const said = (text: string): Reply => ({ text, isError: false });
    if (!this.#definitions.some((definition) => definition.name === name)) {
      throw new Error(name === 'agent' ? `sub-agents may go only ${MOST_DEPTH} deep` : `there is no tool '${name}'`);
    }
    if (malformed) throw new Error('invalid arguments: they are not a JSON object');
    if (name === 'agent') return said(await this.#delegate(parseArguments(SCHEMAS.agent, input), scope));
    if (name === 'agents') return said(this.describeDescendants().join('\n') || 'No sub-agent is working.');
    if (name === 'reply') return { ...said('[replied]'), reply: parseArguments(SCHEMAS.reply, input).answer };
    if (name === 'agent_cancel') {
      const { id } = parseArguments(SCHEMAS.agent_cancel, input);
      const target = this.descendants.find((agent) => agent.id === id);
      if (!target) throw new Error(`${id} is not a working sub-agent of yours`);
      await Promise.all([target.tools.close(), target.parent?.children.get(target)]);
      return said(`[${id} was stopped, with its sub-agents]`);
    }
    const onSurface = (value: unknown): void => observer.note(this, `surface: ${JSON.stringify(value)}`);
    return this.tools.call(name, input, { scope, onSurface, onOutput: (text) => observer.output(this, text) });
  }

  async #delegate(
    { prompt, background, read_only: readOnly }: z.infer<typeof SCHEMAS.agent>,
    scope: Exchange,
  ): Promise<string> {
    let trunk: Agent = this;
    while (trunk.parent) trunk = trunk.parent;
    if (trunk.descendants.length >= MOST_SUB_AGENTS)
      throw new Error(`at most ${MOST_SUB_AGENTS} sub-agents may work at once`);
    const capabilities = readOnly ? { fs: { read: ['/'] }, net: false } : undefined;
    const tools = this.tools.fork({ scope: background ? undefined : scope, capabilities });
    const child = new Agent(this.#team, tools, new Transcript(), this, prompt);
    // Its token is a view of a scope under its own root, so whatever closes the fork stops its loop too.
    const ended = child.respond(prompt, tools.shell.scope()).then(async (conclusion) => {
      await tools.close();
      this.children.delete(child);
      if (background && conclusion.reason !== 'cancelled') {
        this.inbox.push(`[The background sub-agent ${child.id} has finished.]\n${report(conclusion)}`);
        this.#team.observer.note(this, `${child.id} has finished`);
      }
      return report(conclusion);
    });
    this.children.set(child, ended);
    return background ? `[started ${child.id}. Its answer will arrive as a message]` : ended;
  }
}
