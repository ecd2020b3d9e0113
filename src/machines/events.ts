import type { AgentEvent } from './agent/context.ts';
import type { Id } from './ids.ts';
import type { Cause } from './scope/cause.ts';

export interface ProcessInfo {
  readonly pid: number;
  readonly name: string;
}

/** A live process, other than the leader, that a survey found in a child's tree. */
export interface Member extends ProcessInfo {
  /** It is still in the leader's process group. */
  readonly grouped: boolean;
}

/** How a leader ended. `status` is 128 + the signal's number when a signal ended it. */
export interface Exit {
  readonly status: number;
  readonly signal: string | null;
}

export type Limit = 'memory' | 'processes';
export type Hook = 'preExec' | 'postExec';
export type HostSignal = 'SIGINT' | 'SIGQUIT' | 'SIGTERM' | 'SIGHUP';
export type Timer = 'deadline' | 'shield' | 'yield' | 'patience' | 'kill' | 'abandon' | 'linger' | 'retry' | 'lifetime';

/** Where a new scope hangs, and the cause that it is born with, if any. */
export interface Birth {
  readonly id: Id;
  readonly parent: Id | null;
  readonly cause: Cause | null;
}

/** What a host asks for. */
export type HostEvent =
  | ({ type: 'shell.opened' } & Birth)
  | { type: 'shell.interrupted'; id: Id }
  | ({ type: 'exchange.opened' } & Birth)
  /** With `limit`, it is for having passed that. */
  | { type: 'scope.cancelled'; id: Id; cause: Cause; limit?: Limit | undefined }
  | { type: 'signals.attached'; id: Id }
  | { type: 'signals.detached'; id: Id }
  | { type: 'signal.received'; signal: HostSignal }
  | ({
      type: 'turn.submitted';
      shell: Id;
      label: string;
      hooks: boolean;
      /** A stop makes it a job. Otherwise a stopped turn is continued at once. */
      jobControl?: boolean | undefined;
      /** It asks for the host's terminal. */
      terminal?: boolean | undefined;
      /** It yields once it asks for input. */
      yieldOnInput?: boolean | undefined;
      timeoutMs: number | null;
      yieldAfterMs: number | null;
      workerLifetimeMs: number | null;
    } & Birth)
  | ({ type: 'worker.spawned'; label: string; lifetimeMs: number | null } & Birth)
  | { type: 'worker.disowned'; id: Id }
  /** Like a key press, and no cancel. */
  | { type: 'worker.signalled'; id: Id; signal: string }
  | { type: 'worker.resumed'; id: Id; foreground: boolean };

/** What the effects report. A task is the evaluation of one source, for a turn or a worker. */
export type EffectEvent =
  /** `shields` says that it may run cleanups which a cancel must wait for. */
  | { type: 'task.compiled'; id: Id; shields?: boolean | undefined }
  | { type: 'task.rejected'; id: Id }
  | { type: 'task.evaluated'; id: Id; status?: number | undefined }
  /** It has read all its input, and waits for more. It is a `guess` where the kernel would not say. */
  | { type: 'task.asked'; id: Id; guess: boolean }
  | { type: 'task.childRequested'; id: Id; child: Id; name: string; shielded?: boolean | undefined }
  | { type: 'turn.hookReturned'; id: Id; hook: Hook }
  | { type: 'turn.collected'; id: Id }
  | { type: 'child.spawned'; id: Id; pid: number; terminal: boolean }
  | { type: 'child.failed'; id: Id }
  | { type: 'child.stopped'; id: Id; signal?: string | undefined }
  | { type: 'child.continued'; id: Id }
  | { type: 'child.exited'; id: Id; exit: Exit }
  | { type: 'child.surveyed'; id: Id; members: Member[] }
  | { type: 'child.drained'; id: Id }
  | { type: 'timer.fired'; id: Id; timer: Timer };

export type UntimedEvent = HostEvent | EffectEvent | AgentEvent;

/** One entry of the journal. `at` is in milliseconds since the first shell was created. */
export type EngineEvent = UntimedEvent & { at: number };

/** What one machine tells another within a single step. These never reach the journal. */
export type InternalEvent =
  | ({ type: 'open'; deadlineAt: number | null } & Birth)
  | { type: 'attach'; scope: Id }
  | { type: 'detach'; scope: Id }
  | { type: 'setDeadline'; deadlineAt: number }
  | { type: 'holdDeadline'; held: boolean }
  | { type: 'raiseShield' }
  | { type: 'pierce' }
  | { type: 'interruptForeground' }
  | { type: 'release' }
  | { type: 'retired' }
  /** For an agent, it names the exchange, which may be that of an earlier prompt. */
  | { type: 'cancel'; cause: Cause; exchange?: Id }
  | { type: 'turnQueued'; turn: Id }
  | { type: 'turnEnded'; turn: Id }
  | { type: 'start' }
  | { type: 'bind'; agent: Id }
  | { type: 'subAgentOpened'; agent: Id }
  | { type: 'subAgentClosed'; agent: Id; answers: boolean }
  | { type: 'create'; id: Id; owner: Id; name: string; cause: Cause | null; shielded: boolean }
  | { type: 'adopted'; owner: Id }
  | { type: 'disown' }
  | { type: 'childStopped'; child: Id; signal: string }
  | { type: 'childExited'; child: Id }
  | { type: 'suspend' }
  | { type: 'resume'; foreground: boolean }
  | { type: 'childDrained'; child: Id; outlived: boolean; unstoppable: ProcessInfo[] }
  | {
      type: 'inherit';
      id: Id;
      parent: Id;
      evaluating: boolean;
      stopped: boolean;
      shields: boolean;
      terminal: boolean;
      running: Id[];
      exited: Id[];
      outlived: Id[];
      deadlineAt: number | null;
    };

/** Added to every event that a machine sees, since machines have no clock or settings. */
export interface Stamp {
  readonly at: number;
  readonly graceMs: number;
}

type AnyEvent = UntimedEvent | InternalEvent;

/** The events with these types, as a machine sees them. */
export type Seen<Type extends AnyEvent['type']> = Extract<AnyEvent, { type: Type }> & Stamp;
