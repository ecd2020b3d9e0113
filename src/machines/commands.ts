import type { AgentCommand } from './agent/context.ts';
import type { Exit, Hook, InternalEvent, ProcessInfo, Timer } from './events.ts';
import type { Id } from './ids.ts';
import type { Cause } from './scope/cause.ts';

export type Signal = 'SIGINT' | 'SIGTERM' | 'SIGKILL' | 'SIGCONT';
export type TurnKind = 'runtime' | 'static' | 'yielded' | 'stopped' | 'skipped';

/**
 * When a survey reports: at once, when nothing in the tree is runnable, or when a member has ended.
 * A child has one survey at a time; a new one replaces the last.
 */
export type SurveyTime = 'now' | 'quiet' | 'shrunk';

export type TimerCommand =
  { type: 'arm'; id: Id; timer: Timer; dueAt: number } | { type: 'disarm'; id: Id; timer: Timer };

export type ChildCommand =
  | { type: 'spawn'; id: Id }
  | { type: 'survey'; id: Id; when: SurveyTime }
  /** Each signal goes to the group, if one is named, and then to each pid. */
  | { type: 'signal'; id: Id; signals: Signal[]; group: number | null; pids: number[] }
  /** `exit` is null for a leader that never started or never died. */
  | { type: 'classify'; id: Id; exit: Exit | null }
  | { type: 'drain'; id: Id }
  | { type: 'takeTerminal' | 'lendTerminal'; id: Id }
  | { type: 'dispose'; id: Id }
  | { type: 'letGo'; id: Id };

export interface Verdict {
  readonly cause: Cause | null;
  readonly unstoppable: ProcessInfo[];
}

/**
 * Whether a task is in the foreground, and whether it has the terminal. This changes when a turn hands it to a worker,
 * and with Ctrl-Z, `fg` and `bg`.
 */
export interface Seat {
  /** A turn owns it, so it may change the shell's state. */
  readonly foreground: boolean;
  /** Where the next program that it starts stands towards the host's terminal. */
  readonly terminal: false | 'foreground' | 'background';
}

/** For the evaluation of one source. `id` is the turn or the worker that owns it at that moment. */
export type TaskCommand =
  | ({ type: 'seat'; id: Id } & Seat)
  | { type: 'compile'; id: Id }
  | { type: 'evaluate'; id: Id }
  /** It is to say when it asks for input. */
  | { type: 'awaitAsking'; id: Id }
  /** It is to start no later step, other than a cleanup. */
  | { type: 'halt'; id: Id }
  /** The time for cleanups is over. */
  | { type: 'pierce'; id: Id };

/** `leftovers` is what a finished turn left running, so that turn's status is not the worker's. */
export type WorkerKind = 'runtime' | 'static' | 'leftovers';

/** For the handle of a turn or a worker. */
export type OwnerCommand =
  | { type: 'runHook'; id: Id; hook: Hook }
  | { type: 'handOver'; id: Id; heir: Id; evaluating: boolean }
  | ({ type: 'collect'; id: Id; kind: TurnKind; stoppedBy: string | null } & Verdict)
  | { type: 'settle'; id: Id }
  | { type: 'reportStop'; id: Id }
  | { type: 'reportAsking'; id: Id; guess: boolean }
  | { type: 'passOn'; id: Id; signal: string }
  | ({ type: 'finishWorker'; id: Id; kind: WorkerKind; disowned: boolean } & Verdict);

export type ScopeCommand =
  /** The scope's cause rose. Tokens (`AbortSignal`s) are driven by this and nothing else. */
  { type: 'announce'; id: Id; cause: Cause } | { type: 'forget'; id: Id } | { type: 'closeShell'; id: Id };

/** Work for the effects. */
export type Command = TimerCommand | ChildCommand | TaskCommand | OwnerCommand | ScopeCommand | AgentCommand;

const CHILD_COMMANDS: ReadonlySet<string> = new Set<ChildCommand['type']>([
  'spawn',
  'survey',
  'signal',
  'classify',
  'drain',
  'takeTerminal',
  'lendTerminal',
  'dispose',
  'letGo',
]);

export const isChildCommand = (command: Command): command is ChildCommand => CHILD_COMMANDS.has(command.type);

const TASK_COMMANDS: ReadonlySet<string> = new Set<TaskCommand['type']>([
  'seat',
  'compile',
  'evaluate',
  'awaitAsking',
  'halt',
  'pierce',
]);

export const isTaskCommand = (command: Command): command is TaskCommand => TASK_COMMANDS.has(command.type);

/** The turn's evaluation goes on, under its heir. */
export const goesOn = (kind: TurnKind): boolean => kind === 'yielded' || kind === 'stopped';

export type MachineName = 'scope' | 'turn' | 'child' | 'worker' | 'session' | 'agent';

/** An event for another machine, delivered within the same step. */
export interface Message {
  readonly type: 'message';
  readonly to: MachineName;
  readonly id: Id;
  readonly event: InternalEvent;
}

/** What a named action returns. Actions compute their output and do nothing else. */
export type Output = Command | Message;

export function tell(to: MachineName, id: Id, event: InternalEvent): Message {
  return { type: 'message', to, id, event };
}
