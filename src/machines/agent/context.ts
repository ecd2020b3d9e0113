import type { Id } from '../ids.ts';

/** Why an agent stopped working on a prompt. `compacted` ends a compaction that the user asked for. */
export type StopReason = 'answered' | 'compacted' | 'cancelled' | 'failed' | 'stepCap' | 'cutOff' | 'refused';

/** Why a call was not started. */
export type SkipReason = 'cancelled' | 'cutOff' | 'refused';

export type Refusal = 'depth' | 'count' | 'closed';

export const MOST_DEPTH = 3;
export const MOST_SUB_AGENTS = 16;

/** What an agent's host reports. Calls are known by their position, and messages by a name: none of their text is here. */
export type AgentEvent =
  | {
      type: 'agent.opened';
      id: Id;
      shell: Id;
      /** The agent that started it. */
      owner: Id | null;
      label: string;
      background: boolean;
      maxSteps: number;
      lifetimeMs: number | null;
      /** Its workers are stopped once it has answered, so it is to be told that first. */
      warns: boolean;
    }
  /** A message for the model, from the user or about something that has ended. */
  | { type: 'agent.received'; id: Id; message: string; typed: boolean }
  | { type: 'agent.prompted'; id: Id; exchange: Id }
  /** `calls` says of each whether it may run beside others like it, as sub-agents do. */
  | { type: 'agent.responded'; id: Id; calls: boolean[]; ending: 'complete' | 'cutOff' | 'refused' }
  /** `retryAfterMs` is what the provider asked for, if it did. */
  | { type: 'agent.requestFailed'; id: Id; kind: 'passing' | 'tooLong' | 'final'; retryAfterMs: number | null }
  /** `replied` says that the call was a sub-agent's `reply`. */
  | { type: 'agent.callFinished'; id: Id; call: number; replied: boolean }
  /** The conversation is nearly too long, or the user has `asked` for it to be compacted. */
  | { type: 'agent.filled'; id: Id; asked: boolean }
  | { type: 'agent.compacted'; id: Id };

export type AgentCommand = { id: Id } & (
  | { type: 'refuseAgent'; refusal: Refusal }
  /** The host is to open an exchange, and prompt it under that. */
  | { type: 'wake' }
  | { type: 'deliver'; messages: string[] }
  | { type: 'warnOfWorkers' | 'request' | 'compact' }
  | { type: 'backOff'; delayMs: number }
  | { type: 'startCall'; call: number }
  | { type: 'skipCall'; call: number; why: SkipReason }
  /** With `more`, a message or a sub-agent's answer is yet to wake it. */
  | { type: 'finish'; reason: StopReason; more: boolean }
  /** The host is to close its shell. */
  | { type: 'dismiss' }
  /** It is over, with all that it started. If there is a `listener`, its answer is now a message for that agent. */
  | { type: 'closeAgent'; listener: Id | null; expired: boolean }
);

export interface AgentContext {
  id: Id;
  shell: Id;
  owner: Id | null;
  depth: number;
  background: boolean;
  subAgents: Id[];
  maxSteps: number;
  lifetimeMs: number | null;
  warns: boolean;

  /** That of its latest prompt. */
  exchange: Id | null;
  inbox: string[];
  /** Something is waiting that must wake the agent, even after Esc. */
  summoned: boolean;
  full: boolean;
  /** The model has something that it has not answered. */
  unanswered: boolean;
  stepsLeft: number;
  failures: number;
  /** Since the last response. */
  compactions: number;
  retryDelayMs: number;
  /** Of the last response, each call's `concurrent`. */
  calls: boolean[];
  started: number;
  running: number[];
  reason: StopReason | null;
  expired: boolean;
  shellClosed: boolean;
}

export const newAgent = (id: Id): AgentContext => ({
  id,
  shell: '',
  owner: null,
  depth: 0,
  background: false,
  subAgents: [],
  maxSteps: 0,
  lifetimeMs: null,
  warns: false,
  exchange: null,
  inbox: [],
  summoned: false,
  full: false,
  unanswered: false,
  stepsLeft: 0,
  failures: 0,
  compactions: 0,
  retryDelayMs: 0,
  calls: [],
  started: 0,
  running: [],
  reason: null,
  expired: false,
  shellClosed: false,
});
