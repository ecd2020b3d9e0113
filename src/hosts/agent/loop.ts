import type { Exchange } from '../../index.ts';
import type { AgentCommand, AgentEvent, StopReason } from '../../machines/agent/machine.ts';
import { agentStep, idleAgent } from '../../machines/agent/step.ts';
import type { Reply } from '../tools/definitions.ts';
import type { Call, Response } from './provider.ts';
import type { Transcript } from './transcript.ts';

export interface Conclusion {
  readonly reason: StopReason;
  /** The answer, or why there is none. */
  readonly text: string;
}

/** What the loop needs of its agent. */
interface Driver {
  readonly id: string;
  readonly transcript: Transcript;
  readonly maxSteps: number;
  ask(onText: (text: string) => void): Promise<Response>;
  /** A result with `reply` ends the loop with that answer. */
  perform(call: Call): Promise<Reply & { reply?: string }>;
  onRetry(problem: string, delayMs: number): void;
}

const NOT_STARTED: Reply = { text: '[not started: cancelled]', isError: false };

/** Carries out the agent machine's commands for one prompt. The exchange's token is its only cancel. */
export function runLoop(driver: Driver, exchange: Exchange): Promise<Conclusion> {
  const { transcript } = driver;
  const { signal } = exchange;
  if (signal.aborted) return Promise.resolve({ reason: 'cancelled', text: '' });
  let state = idleAgent(driver.id);
  const mailbox: AgentEvent[] = [];
  let calls: Call[] = [];
  /** Their results wait for those of the running calls, since some servers match by position. */
  const skipped: Call[] = [];
  let text = '';
  let streaming = false;
  let retry: NodeJS.Timeout | undefined;

  return new Promise((resolve) => {
    function send(event: AgentEvent): void {
      if (mailbox.push(event) > 1) return;
      while (mailbox[0]) {
        const [after, commands] = agentStep(state, mailbox[0]);
        state = after;
        commands.forEach(execute);
        mailbox.shift();
      }
    }

    function onResponse(response: Response): void {
      if (signal.aborted) return;
      streaming = false;
      if (!response.ok) {
        text = response.problem;
        send({ type: 'requestFailed', retryable: response.retryable, retryAfterMs: response.retryAfterMs });
        return;
      }
      if (response.message) transcript.add(response.message);
      calls = response.calls;
      // By position, since a provider's ids need not be unique.
      send({
        type: 'responded',
        calls: calls.map(({ name }, index) => ({ id: String(index), concurrent: name === 'agent' })),
      });
    }

    function execute(command: AgentCommand): void {
      const call = 'call' in command ? (calls[Number(command.call)] as Call) : undefined;
      if (command.type === 'request') {
        [text, streaming] = ['', true];
        void driver
          .ask((piece) => {
            text += piece;
          })
          .then(onResponse);
      } else if (command.type === 'armRetry') {
        driver.onRetry(text, command.delayMs);
        retry = setTimeout(() => send({ type: 'retryDue' }), command.delayMs);
      } else if (command.type === 'disarmRetry') clearTimeout(retry);
      else if (command.type === 'skipCall') skipped.push(call as Call);
      else if (command.type === 'startCall') {
        void driver.perform(call as Call).then((result) => {
          transcript.addResult(call as Call, result);
          text = result.reply ?? text;
          send({ type: 'callFinished', call: command.call, replied: result.reply !== undefined });
        });
      } else {
        signal.removeEventListener('abort', cancel);
        for (const each of skipped) transcript.addResult(each, NOT_STARTED);
        // What the model had said by then is its own, and the user has read it.
        if (streaming && text.trim()) transcript.add({ role: 'assistant', content: text });
        resolve({ reason: command.reason, text });
      }
    }

    const cancel = (): void => send({ type: 'cancelled' });
    signal.addEventListener('abort', cancel);
    send({ type: 'prompted', maxSteps: driver.maxSteps });
  });
}
