import type { LanguageModel } from 'ai';
import * as z from 'zod';
import type { Exchange, Worker } from '../../index.ts';
import { deferred } from '../../index.ts';
import { MOST_DEPTH, MOST_SUB_AGENTS, type Refusal } from '../../machines/agent/context.ts';
import { definitionOf, parseArguments } from '../tools/definitions.ts';
import type { Reply, ToolDefinition } from '../tools/results.ts';
import type { Toolset } from '../tools/toolset.ts';
import { withDeadline } from '../tools/wording.ts';
import { compacted, Gauge } from './compaction.ts';
import { type Conclusion, Loop } from './loop.ts';
import type { Observer } from './observer.ts';
import { ask, type Call, type Response } from './provider.ts';
import { Transcript } from './transcript.ts';

/** What an agent shares with all its sub-agents. `onWake` and `onFinish` are called for the topmost alone. */
export interface Team {
  readonly model: LanguageModel;
  readonly system: string;
  readonly maxSteps: number;
  readonly contextTokens: number;
  readonly observer: Observer;
  onWake(): void;
  onFinish(conclusion: Conclusion): void;
}

const SCHEMAS = {
  agent: z.strictObject({
    prompt: z.string().min(1).describe('The whole task. The sub-agent sees nothing of this conversation'),
    label: z.string().max(80).optional().describe('A few words that name the task, for the user'),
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

const SUB_AGENT_ROLE = 'You are a sub-agent. End with your answer, as plain text or through reply.';
const WORKERS_WILL_STOP =
  '[The program is about to exit, and will stop these workers. If the task needs one to finish, wait for it with worker. Otherwise just end your turn.]';

const REFUSALS: Record<Refusal, string> = {
  depth: `sub-agents may go only ${MOST_DEPTH} deep`,
  count: `at most ${MOST_SUB_AGENTS} sub-agents may work at once`,
  closed: 'the call was cancelled',
};

function report({ reason, text }: Conclusion, expired: boolean): string {
  if (reason === 'answered') return text || '[it ended with no answer]';
  if (expired) return '[it was stopped at the end of its lifetime, before it answered]';
  if (reason === 'cutOff') return `${text}\n[its answer was cut off there by the token limit]`;
  if (reason === 'cancelled') return '[cancelled before it answered]';
  const why = reason === 'failed' ? text : reason === 'refused' ? 'the model refused' : 'it used up its steps';
  return `[it ended with no answer: ${why}]`;
}

/** One agent on one shell. Sub-agents are on forks, so closing a shell reaps a whole subtree. */
export class Agent {
  readonly task: string;
  readonly tools: Toolset;
  readonly transcript: Transcript;
  readonly loop: Loop;
  readonly parent: Agent | undefined;
  readonly depth: number;
  readonly children = new Set<Agent>();
  readonly #team: Team;
  readonly #definitions: ToolDefinition[];
  readonly #gauge: Gauge;
  readonly #watched = new WeakSet<Worker>();
  /** Its answer, once it and all that it started are over. */
  readonly #closed = deferred<string>();
  #conclusion: Conclusion = { reason: 'cancelled', text: '', more: false };

  constructor(team: Team, tools: Toolset, transcript: Transcript, parent?: Agent, task = '') {
    this.#team = team;
    this.tools = tools;
    this.transcript = transcript;
    this.parent = parent;
    this.task = task;
    this.depth = parent ? parent.depth + 1 : 0;
    this.#gauge = new Gauge(team.contextTokens);
    this.#definitions = [
      ...tools.definitions,
      ...DEFINITIONS.filter(({ name }) => (name === 'reply' ? parent : this.depth < MOST_DEPTH)),
    ];
    this.loop = new Loop(tools.shell, {
      transcript,
      ask: (signal, onText) => this.#ask(signal, onText),
      perform: (call, exchange) => this.#performInView(call, exchange),
      compact: (signal) => this.#compact(signal),
      isFull: () => this.#gauge.isFull(transcript.size),
      news: () => tools.news(),
      warning: () => [WORKERS_WILL_STOP, ...tools.shell.workers().map(withDeadline)].join('\n'),
      onWake: () => parent ?? team.onWake(),
      onRetry: (problem, delayMs) =>
        team.observer.note(this, `${problem}; trying again in ${(delayMs / 1000).toFixed(1)} s`),
      onFinish: (conclusion) => {
        this.#conclusion = conclusion;
        team.observer.end(this, conclusion);
        if (!parent) team.onFinish(conclusion);
      },
      onDismiss: () => void tools.close(),
      onClose: (hasListener, expired) => this.#onClose(hasListener, expired),
    });
  }

  get id(): string {
    return this.loop.id;
  }

  /** Throws if the machine refuses it. */
  open(how: { label: string; background: boolean; warns: boolean }): void {
    const { workerLifetimeMs } = this.tools;
    const lifetimeMs = how.background && Number.isFinite(workerLifetimeMs) ? workerLifetimeMs : null;
    const refusal = this.loop.open({
      ...how,
      owner: this.parent?.id ?? null,
      maxSteps: this.#team.maxSteps,
      lifetimeMs,
    });
    if (refusal) {
      void this.tools.close();
      throw new Error(REFUSALS[refusal]);
    }
    this.parent?.children.add(this);
  }

  get descendants(): Agent[] {
    return [...this.children].flatMap((child) => [child, ...child.descendants]);
  }

  /** One line for each, indented by its depth. */
  describeDescendants(): string[] {
    return this.descendants.map(
      ({ id, depth, task }) =>
        `${'  '.repeat(depth - this.depth - 1)}${id}: ${task.replace(/\s+/g, ' ').slice(0, 80).toWellFormed()}`,
    );
  }

  async #ask(signal: AbortSignal, onText: (text: string) => void): Promise<Response> {
    const { model, system, observer } = this.#team;
    const { messages, size } = this.transcript;
    const response = await ask({
      model,
      system: this.parent ? `${system}\n\n${SUB_AGENT_ROLE}` : system,
      messages,
      tools: this.#definitions,
      signal,
      onText: (text) => {
        onText(text);
        observer.text(this, text);
      },
    });
    if (response.ok) {
      observer.usage(this, response.usage);
      this.#gauge.count(response.usage.inputTokens, size);
    } else if (response.kind === 'tooLong') this.#gauge.overflow(size);
    return response;
  }

  async #compact(signal: AbortSignal): Promise<void> {
    const { model, observer } = this.#team;
    observer.note(this, 'Compacting the conversation.');
    const alive = [...this.tools.shell.workers().map(withDeadline), ...this.describeDescendants()];
    const messages = await compacted(this.transcript.messages, alive, async (content) => {
      let summary = '';
      const response = await ask({
        model,
        system: 'You write notes for a coding agent.',
        messages: [{ role: 'user', content }],
        tools: [],
        signal,
        onText: (text) => {
          summary += text;
        },
      });
      if (response.ok) observer.usage(this, response.usage);
      return response.ok && response.ending !== 'refused' ? summary : '';
    });
    if (signal.aborted) return;
    this.transcript.replace(messages);
    this.#gauge.count(0, 0);
  }

  #onClose(hasListener: boolean, expired: boolean): void {
    const answer = report(this.#conclusion, expired);
    this.transcript.close();
    this.parent?.children.delete(this);
    this.#closed.resolve(answer);
    if (!hasListener || !this.parent) return;
    this.parent.loop.keepAnswer(this.id, `[The background sub-agent ${this.id} has finished.]\n${answer}`);
    this.#team.observer.note(this.parent, `${this.id} has finished`);
  }

  async #performInView(call: Call, exchange: Exchange): Promise<Reply> {
    const { observer } = this.#team;
    observer.call(this, call);
    const result = await this.#perform(call, exchange).catch((error: Error) => ({
      text: error.message,
      isError: true,
    }));
    observer.result(this, call, result);
    for (const worker of this.tools.shell.workers().filter((each) => !this.#watched.has(each))) {
      this.#watched.add(worker);
      void worker.wait().then(() => this.loop.takeNews());
    }
    return result;
  }

  async #perform({ name, input, malformed }: Call, scope: Exchange): Promise<Reply & { reply?: string }> {
    const { observer } = this.#team;
    const said = (text: string): Reply => ({ text, isError: false });
    if (!this.#definitions.some((definition) => definition.name === name)) {
      throw new Error(name === 'agent' ? REFUSALS.depth : `there is no tool '${name}'`);
    }
    if (malformed) throw new Error('invalid arguments: they are not a JSON object');
    if (name === 'agent') return said(await this.#delegate(parseArguments(SCHEMAS.agent, input), scope));
    if (name === 'agents') return said(this.describeDescendants().join('\n') || 'No sub-agent is working.');
    if (name === 'reply') return { ...said('[replied]'), reply: parseArguments(SCHEMAS.reply, input).answer };
    if (name === 'agent_cancel') {
      const { id } = parseArguments(SCHEMAS.agent_cancel, input);
      const target = this.descendants.find((agent) => agent.id === id);
      if (!target) throw new Error(`${id} is not a working sub-agent of yours`);
      await Promise.all([target.tools.close(), target.#closed.promise]);
      return said(`[${id} was stopped, with its sub-agents]`);
    }
    const onSurface = (value: unknown): void => observer.note(this, `surface: ${JSON.stringify(value)}`);
    return this.tools.call(name, input, { scope, onSurface, onOutput: (text) => observer.output(this, text) });
  }

  async #delegate(
    { prompt, label = 'sub-agent', background = false, read_only: readOnly }: z.infer<typeof SCHEMAS.agent>,
    scope: Exchange,
  ): Promise<string> {
    const capabilities = readOnly ? { fs: { read: ['/'] }, net: false } : undefined;
    const tools = this.tools.fork({ scope: background ? undefined : scope, capabilities });
    const child = new Agent(this.#team, tools, new Transcript(), this, prompt);
    child.open({ label, background, warns: false });
    child.loop.receive(prompt, true);
    return background ? `[started ${child.id}. Its answer will arrive as a message]` : child.#closed.promise;
  }
}
