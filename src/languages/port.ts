/** All that a language may ask of the engine, and all that it must offer. */

import { resolve } from 'node:path';
import type { Program } from '../effects/backends/backend.ts';
import type { Channel, Wait } from '../effects/channels.ts';
import type { Stage } from '../effects/children/pipeline.ts';
import type { Setting } from '../effects/enclosures/enclosure.ts';
import type { Files } from '../effects/files.ts';
import type { Grant } from '../effects/grants/grant.ts';
import type { Followed } from '../effects/processes/followed.ts';
import type { RegexResult, runRegex } from '../effects/regex.ts';
import type { View } from '../effects/sandbox/view.ts';

export type { Channel, Files, Followed, Grant, RegexResult, Setting, Wait };

export interface Diagnostic {
  /** An error made the turn static, or ended it. A warning is about something beside it, such as a callback. */
  readonly severity: 'error' | 'warning';
  readonly message: string;
  /** From 1, when it points into the source. */
  readonly line: number | null;
  readonly sourceLine: string | null;
  /** From 1, in characters, with the length of what is wrong. bash gives neither. */
  readonly column?: number;
  readonly length?: number;
  readonly hint?: string;
  /** The source ended too early, so more of it could mend this. */
  readonly unfinished?: boolean;
}

export interface Source {
  readonly bytes: Buffer;
  /** The file that these bytes are in, if they are to run as that file. */
  readonly path: string | undefined;
  readonly args: readonly string[];
  /** Variables for this source alone. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** The directory for this source alone, from the shell's. */
  readonly cwd?: string | undefined;
  /** One program with its arguments. `bytes` then has those words, quoted as for sh. */
  readonly argv?: readonly string[] | undefined;
  /** That of the shell's last turn. */
  readonly lastStatus?: number;
  readonly interactive?: Interactive | undefined;
}

/** For a source that a person typed. In bash, `set` options then last, and `fg`, `bg` and `%1` work. */
export interface Interactive {
  /** What `history` lists, oldest first. */
  readonly history?: readonly string[];
  /** A file to read in place of the source, as an interactive bash reads ~/.bashrc. */
  readonly startup?: string;
}

/** For a host that talks to a person. */
export interface Description {
  /** The value as it would be written, cut short if it is long. */
  readonly display?: string;
  /** After a check only: the source's type, and whether it parses but plainly has more to come. */
  readonly typeText?: string;
  readonly unfinished?: boolean;
}

export type TurnResult =
  | ({ readonly type: 'ok'; readonly value: unknown } & Description)
  | { readonly type: 'stopped'; readonly status: number; readonly signal: string }
  | { readonly type: 'error'; readonly status: number; readonly message: string }
  | { readonly type: 'exit'; readonly status: number };

export interface Evaluation {
  readonly result: TurnResult;
  /** The signal that ended the task's last leader. */
  readonly signal: string | null;
  /** Where in the source it failed. */
  readonly diagnostic?: Diagnostic | undefined;
  /** Makes the state that it left the shell's. Called for a turn, and never for a worker. */
  install?(): Diagnostic | undefined;
  /** How what it left running ended, where that is known. */
  leftoverStatus?(): number | null;
}

export type Compiled =
  | { readonly kind: 'static'; readonly diagnostics: Diagnostic[] }
  | {
      readonly kind: 'program';
      readonly singleCommand: boolean;
      /** Its leader is a shell that sets no trap, so a signal that is meant for its programs would only kill it. */
      readonly onlyWaits?: boolean;
      /** It may start shielded jobs. */
      readonly shields?: boolean;
      evaluate(): Promise<Evaluation>;
      /** In place of `evaluate`, when the source was only to be checked. */
      discard?(): Promise<void>;
      describe?(): Description;
    };

/** A process that has not been given to a task yet. */
export interface Prepared {
  /** Only for a process that waits on its control channel before it does anything. */
  startAhead(): void;
  /** Whether it is still waiting, and was started as a process in this setting would be. */
  serves(setting: Setting): boolean;
  send(text: string): void;
  /** The process ends each reply with a NUL. */
  receive(): Promise<{ text: string; complete: boolean }>;
  discard(): Promise<void>;
}

/** The order wait, drain, collect is a typestate: each method exists only on the result of the last. */
export interface RunningChild {
  /** As its own processes know it. */
  readonly pid: number | undefined;
  /** For one of its descendants, by the pid that they know. Undefined when that has already gone. */
  follow(pid: number): Followed | undefined;
  connectStdin(): void;
  wait(): Promise<WaitedChild>;
}

export interface WaitedChild {
  drain(): Promise<DrainedChild>;
}

interface DrainedChild {
  /** `exit` is null for a process that could not be started, or could not be killed. */
  collect(): { exit: { status: number; signal: string | null } | null; startError: Error | undefined };
}

export type Streams = Readonly<Record<'stdin' | 'stdout' | 'stderr', Channel>>;

/** Programs joined by pipes, in one process group. */
export interface Job extends Streams {
  readonly stages: readonly Stage[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly grant: Grant;
  readonly shielded: boolean;
}

export interface WorkerPort {
  /** Resolves once it, and all that it left running, is over, with why it was cancelled or failed. */
  readonly ended: Promise<string | null>;
  cancel(): void;
}

/** The worker that a turn's processes passed to. */
export interface Heir {
  readonly name: string;
  state(): 'running' | 'stopped' | 'finished' | 'disowned';
  /** In the foreground, it resolves when the worker ends or stops again. */
  resume(foreground: boolean): Promise<unknown>;
  disown(): Promise<void>;
}

/** One folder, by the host's name for it and by a process's. */
export interface SharedFolder {
  readonly host: string;
  readonly inside: string;
}

/** How one evaluation starts processes. */
export interface ProcessPort {
  /**
   * Joins the sandbox that the task's grant calls for, if any, in which `files` must be readable. It rejects when the grant
   * cannot be enforced. All but `startJob` and `streams` depend on it.
   */
  enter(cwd: string, files?: readonly string[]): Promise<void> | undefined;
  /** The files as its processes see them. */
  readonly view: View;
  /**
   * Two folders shared with its processes: `files` for the language to write and them to read, and `drop` for them to
   * write.
   */
  folders(): { readonly files: SharedFolder; readonly drop: SharedFolder };
  /** What a process that is prepared now would be connected to, and allowed. */
  readonly setting: Setting;
  /** Like `setting`, but for a process that is started early, to serve the next task of this kind. */
  readonly nextSetting: Setting;
  /** The descriptor on which such a process has its control channel. */
  readonly controlDescriptor: number;
  /** It may serve a later task, if that has the same setting. */
  prepare(program: Program, setting: Setting): Prepared;
  start(process: Prepared): RunningChild;
  /** Throws when the job's grant cannot be enforced. */
  startJob(job: Job): RunningChild & { stageStatuses(): Promise<(number | undefined)[]> };
  /** The task's own streams, for a language that runs in the host. */
  streams(): Promise<Streams>;
}

/** One evaluation's view of the engine. Whatever it starts belongs to its turn or worker. */
export interface TaskPort {
  /** It is a turn's, as opposed to a worker's. */
  readonly foreground: boolean;
  /** What it does to the state lasts: it is a turn's, and is confined no more than its shell. */
  readonly carries: boolean;
  readonly mergeStderr: boolean;
  readonly cancelled: boolean;
  /** Runs before any process is signalled. */
  onCancel(listener: () => void): void;
  /** Runs once the task and all that it left running are over. */
  onEnd(listener: () => void): void;
  /** Runs if its turn leaves a worker. It gives the numbers of the jobs that the worker stands for. */
  onHandOver(listener: (heir: Heir) => readonly number[]): void;
  readonly processes: ProcessPort;
  readonly grant: Grant;
  /** Runs when the time for cleanups is over. */
  onPierce(listener: () => void): void;
  /** A worker under the durable root, with the lifetime that this task gives its workers. */
  spawnWorker(name: string, grant: Grant, evaluate: (task: TaskPort) => Promise<Evaluation>): WorkerPort;
  /** Each is there only if the host installed it. */
  readonly watch: ((line: string) => void) | undefined;
  readonly surface: ((value: unknown) => void) | undefined;
}

/** Private temporary files. Failures throw errors that name the cause. */
export interface ScratchFiles {
  has(path: string): boolean;
  write(path: string, content: string | Uint8Array): void;
  /** Makes a file now, so that using it later costs one system call. */
  create(path: string): ScratchFile;
  remove(path: string): void;
  /** An empty folder inside that one. */
  borrowFolder(parent: string): string;
  /** It must be empty again. */
  returnFolder(path: string): void;
}

export interface ScratchFile {
  /** Writes from the start, and leaves whatever lies beyond. */
  overwrite(content: Uint8Array): void;
  read(): Buffer;
  close(): void;
}

export interface SystemPort {
  /** Await it before the first scratch file, so that a killed host leaves none. */
  guarded(): Promise<void>;
  readonly scratch: ScratchFiles;
  /** The engine sets this variable for each process, so a language must not carry it. */
  readonly marksVariable: string;
  findProgram(name: string, searchPath: string | undefined): string | undefined;
  nearestDirectory(path: string, view: View): string;
  /** The stderr, in English, of a program that only checks its input and starts nothing. */
  complaintsOf(path: string, args: readonly string[], input: Buffer): Promise<string>;
  /** Undefined when there is none. Throws if the grant denies it. `basePath` is the shell's own PATH. */
  resolveProgram(
    argv: readonly [string, ...string[]],
    place: Pick<Job, 'cwd' | 'env' | 'grant'>,
    basePath: string | undefined,
    view: View,
  ): string | undefined;
  /** For the language's own helpers, never for the user's programs. */
  readonly ambientGrant: Grant;
  files(grant: Grant, cwd: string, view: View): Files;
  /** The read end, then the write end. */
  openPipe(): Promise<[Channel, Channel]>;
  /** The bytes last only during the call. Giving false closes a program's pipe. */
  sink(onData: (bytes: Buffer) => unknown): Channel;
  /** Keeps the head and tail of what is written. */
  boundedBuffer(maxBytes: number): { write(bytes: Buffer): void; bytes(): Buffer };
  readonly regex: typeof runRegex;
}

/** The names that a shell knows, for completion. */
export interface Vocabulary {
  /** Besides programs. */
  readonly commands: string[];
  readonly variables: string[];
  readonly searchPath: string;
  /** Of a bash variable that holds plain text. */
  textOf(name: string): string | undefined;
}

/** A language's state in one shell. */
export interface Interpreter {
  readonly cwd: string;
  /** Runs nothing of the source. A rejection becomes the turn's error. */
  compile(source: Source, task: TaskPort): Promise<Compiled>;
  /** False when the source plainly has more lines to come. */
  isComplete(source: Source): Promise<boolean>;
  vocabulary(): Vocabulary;
  fork(): Interpreter;
  close(): Promise<void>;
}

export type Language = (
  system: SystemPort,
  start: { readonly cwd: string; readonly env: Readonly<Record<string, string>> },
) => Interpreter;

/** An operating error with the status that a shell would give for it. */
export class TurnError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Where a source with a `cwd` of its own runs. */
export function directoryFor(cwd: string, from: string, system: SystemPort, view: View): string {
  const path = resolve(from, cwd);
  if (system.nearestDirectory(path, view) !== path)
    throw new TurnError(1, `the directory ${path} does not exist or cannot be entered, so nothing ran`);
  return path;
}

/** For a shell whose directory has gone. It then moves to `nearest`. */
export const lostDirectory = (gone: string, nearest: string): TurnError =>
  new TurnError(1, `the directory ${gone} is gone or cannot be entered, so nothing ran; now in ${nearest}`);
