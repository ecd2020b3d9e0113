import { type AgentLink, type Exchange, linkAgent, type Shell } from '../../index.ts';
import type { AgentCommand, AgentEvent, Refusal, SkipReason, StopReason } from '../../machines/agent/context.ts';
import type { Reply } from '../tools/results.ts';
import type { Call, Response } from './provider.ts';
import type { Transcript } from './transcript.ts';

export interface Conclusion {
  readonly reason: StopReason;
  /** The answer, or why there is none. */
  readonly text: string;
  /** Something is yet to wake the agent, such as a background sub-agent's answer. */
  readonly more: boolean;
}

/** What the loop needs of its agent. */
export interface Driver {
  readonly transcript: Transcript;
  ask(signal: AbortSignal, onText: (text: string) => void): Promise<Response>;
  /** A result with `reply` ends the prompt with that answer. */
  perform(call: Call, exchange: Exchange): Promise<Reply & { reply?: string }>;
  /** It must change nothing once `signal` has aborted. */
  compact(signal: AbortSignal): Promise<void>;
  isFull(): boolean;
  /** What the model has not heard about its workers. */
  news(): string;
  warning(): string;
  onWake(): void;
  onRetry(problem: string, delayMs: number): void;
  onFinish(conclusion: Conclusion): void;
  onDismiss(): void;
  onClose(hasListener: boolean, expired: boolean): void;
}

type Opening = Omit<Extract<AgentEvent, { type: 'agent.opened' }>, 'type' | 'id' | 'shell'>;

const NOT_STARTED: Record<SkipReason, Reply> = {
  cancelled: { text: '[not started: cancelled]', isError: false },
  refused: { text: '[not started: the response was a refusal]', isError: true },
  cutOff: {
    text: '[not started: your response was cut off by the token limit. Send less at once, such as a long file in parts]',
    isError: true,
  },
};

/** Carries out the agent machine's commands, and reports what comes of them. The conversation's text stays here. */
export class Loop {
  readonly #shell: Shell;
  readonly #driver: Driver;
  readonly #link: AgentLink;
  /** The text of each message in the machine's inbox, by its name. */
  readonly #messages = new Map<string, string>();
  #serial = 0;
  #refusal: Refusal | undefined;
  #isOpen = true;
  #exchange!: Exchange;
  #calls: Call[] = [];
  #running = 0;
  /** Their results wait for those of the running calls, since some servers match by position. */
  readonly #skipped: [Call, Reply][] = [];
  #text = '';
  #streaming = false;

  constructor(shell: Shell, driver: Driver) {
    this.#shell = shell;
    this.#driver = driver;
    this.#link = linkAgent(shell, (command) => this.#execute(command));
  }

  get id(): string {
    return this.#link.id;
  }

  open(opening: Opening): Refusal | undefined {
    this.#report({ type: 'agent.opened', id: this.id, shell: this.#link.shell, ...opening });
    return this.#refusal;
  }

  receive(text: string, typed: boolean): void {
    const message = `m${++this.#serial}`;
    this.#messages.set(message, text);
    this.#report({ type: 'agent.received', id: this.id, message, typed });
  }

  /** The machine itself announces a background sub-agent's answer, under that agent's id. */
  keepAnswer(subAgent: string, text: string): void {
    this.#messages.set(subAgent, text);
  }

  compact(): void {
    this.#report({ type: 'agent.filled', id: this.id, asked: true });
  }

  /** While a call runs, its result carries the news instead. */
  takeNews(): void {
    const news = this.#running === 0 && this.#isOpen && this.#driver.news();
    if (news) this.receive(news, false);
  }

  #report(event: AgentEvent): void {
    if (this.#isOpen) this.#link.report(event);
  }

  #execute(command: AgentCommand): void {
    const [driver, { id }] = [this.#driver, this];
    switch (command.type) {
      case 'wake':
        [this.#exchange, this.#text] = [this.#shell.scope(), ''];
        driver.onWake();
        this.#report({ type: 'agent.prompted', id, exchange: this.#exchange.id });
        break;
      case 'deliver':
        for (const name of command.messages) {
          driver.transcript.add({ role: 'user', content: this.#messages.get(name) as string });
          this.#messages.delete(name);
        }
        break;
      case 'warnOfWorkers':
        driver.transcript.add({ role: 'user', content: driver.warning() });
        break;
      case 'request':
        void this.#request();
        break;
      case 'compact':
        void this.#compact();
        break;
      case 'backOff':
        driver.onRetry(this.#text, command.delayMs);
        break;
      case 'startCall':
        void this.#call(command.call);
        break;
      case 'skipCall':
        this.#skipped.push([this.#calls[command.call] as Call, NOT_STARTED[command.why]]);
        if (this.#running === 0) this.#answerSkipped();
        break;
      case 'finish':
        // What the model had said by then is its own, and the user has read it.
        if (this.#streaming) driver.transcript.add({ role: 'assistant', content: this.#text });
        this.#streaming = false;
        this.#exchange.cancel();
        driver.onFinish({ reason: command.reason, text: this.#text, more: command.more });
        break;
      case 'dismiss':
        driver.onDismiss();
        break;
      case 'refuseAgent':
        [this.#isOpen, this.#refusal] = [false, command.refusal];
        break;
      case 'closeAgent':
        this.#isOpen = false;
        driver.onClose(command.listener !== null, command.expired);
    }
  }

  async #request(): Promise<void> {
    const [{ signal }, { id }] = [this.#exchange, this];
    [this.#text, this.#streaming] = ['', true];
    const response = await this.#driver.ask(signal, (piece) => {
      this.#text += piece;
    });
    if (signal.aborted) return;
    this.#streaming = false;
    if (!response.ok) {
      this.#text = response.problem;
      this.#report({ type: 'agent.requestFailed', id, kind: response.kind, retryAfterMs: response.retryAfterMs });
      return;
    }
    if (response.message) this.#driver.transcript.add(response.message);
    this.#calls = response.calls;
    this.#checkRoom();
    const calls = response.calls.map(({ name }) => name === 'agent');
    this.#report({ type: 'agent.responded', id, calls, ending: response.ending });
  }

  async #compact(): Promise<void> {
    const { signal } = this.#exchange;
    await this.#driver.compact(signal);
    if (!signal.aborted) this.#report({ type: 'agent.compacted', id: this.id });
  }

  /** Calls go by position, since a provider's ids need not be unique. */
  async #call(position: number): Promise<void> {
    const call = this.#calls[position] as Call;
    this.#running++;
    // Once the engine has finished this step, so that what the call reports is decided at once.
    const result = await Promise.resolve().then(() => this.#driver.perform(call, this.#exchange));
    this.#driver.transcript.addResult(call, result);
    this.#text = result.reply ?? this.#text;
    if (--this.#running === 0) this.#answerSkipped();
    this.takeNews();
    this.#checkRoom();
    this.#report({ type: 'agent.callFinished', id: this.id, call: position, replied: result.reply !== undefined });
  }

  #answerSkipped(): void {
    for (const [call, reply] of this.#skipped.splice(0)) this.#driver.transcript.addResult(call, reply);
  }

  #checkRoom(): void {
    if (this.#driver.isFull()) this.#report({ type: 'agent.filled', id: this.id, asked: false });
  }
}
