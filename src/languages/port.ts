/** All that a language may ask of the engine, and all that it must offer. */

export interface Diagnostic {
  /** An error made the turn static. A warning is about something beside it, such as a callback. */
  readonly severity: 'error' | 'warning';
  readonly message: string;
  /** From 1, when it points into the source. */
  readonly line: number | null;
  readonly sourceLine: string | null;
}

export interface Source {
  readonly bytes: Buffer;
  /** The file that these bytes are in, if they are to run as that file. */
  readonly path: string | undefined;
  readonly args: readonly string[];
}

export type TurnResult =
  | { readonly type: 'ok'; readonly value: unknown }
  | { readonly type: 'error'; readonly status: number; readonly message: string }
  | { readonly type: 'exit'; readonly status: number };

export interface Evaluation {
  readonly result: TurnResult;
  /** The signal that ended the task's last leader. */
  readonly signal: string | null;
  /** Makes the state that it left the session's. Called for a turn, and never for a worker. */
  install?(): Diagnostic | undefined;
}

export type Compiled =
  | { readonly kind: 'static'; readonly diagnostics: Diagnostic[] }
  | { readonly kind: 'program'; readonly singleCommand: boolean; evaluate(): Promise<Evaluation> };

export interface Program {
  readonly path: string;
  readonly argv: readonly [string, ...string[]];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string;
  /** Opens a two-way channel on descriptor 3. The process ends each reply with a NUL. */
  readonly control: boolean;
}

/** A process that has not been given to a task yet. */
export interface Prepared {
  /** Only for a process that waits on its control channel before it does anything. */
  startAhead(): void;
  send(text: string): void;
  receive(): Promise<{ text: string; complete: boolean }>;
  discard(): Promise<void>;
}

/** The order wait, drain, collect is a typestate: each method exists only on the result of the last. */
export interface RunningChild {
  connectStdin(): void;
  wait(): Promise<WaitedChild>;
}

export interface WaitedChild {
  drain(): Promise<DrainedChild>;
}

export interface DrainedChild {
  /** `exit` is null for a process that could not be started, or could not be killed. */
  collect(): { exit: { status: number; signal: string | null } | null; startError: Error | undefined };
}

/** One evaluation's view of the engine. Whatever it starts belongs to its turn or worker. */
export interface TaskPort {
  /** It is a turn's, as opposed to a worker's. */
  readonly foreground: boolean;
  /** Its processes get the terminal, and with it Ctrl-C. */
  readonly terminal: boolean;
  readonly mergeStderr: boolean;
  readonly cancelled: boolean;
  /** Runs before any process is signalled. */
  onCancel(listener: () => void): void;
  /** Runs once the task and all that it left running are over. */
  onEnd(listener: () => void): void;
  /** A process wired to streams like this task's. It may serve a later task that `accepts` it. */
  prepare(program: Program): Prepared;
  accepts(process: Prepared): boolean;
  start(process: Prepared): RunningChild;
}

/** Private temporary files. Failures throw errors that name the cause. */
export interface ScratchFiles {
  directory(): string;
  has(path: string): boolean;
  write(path: string, content: string | Uint8Array): void;
  /** Makes a file now, so that using it later costs one system call. */
  create(path: string): ScratchFile;
  remove(path: string): void;
}

export interface ScratchFile {
  append(content: Uint8Array): void;
  read(): Buffer;
  close(): void;
}

export interface SystemPort {
  readonly scratch: ScratchFiles;
  /** The engine sets this variable for each process, so a language must not carry it. */
  readonly marksVariable: string;
  findProgram(name: string, searchPath: string | undefined): string | undefined;
  nearestDirectory(path: string): string;
}

/** A language's state in one shell. */
export interface LanguageSession {
  readonly cwd: string;
  /** Runs nothing of the source. A rejection becomes the turn's error. */
  compile(source: Source, task: TaskPort): Promise<Compiled>;
  fork(): LanguageSession;
  close(): Promise<void>;
}

export type Language = (
  system: SystemPort,
  start: { readonly cwd: string; readonly env: Readonly<Record<string, string>> },
) => LanguageSession;

/** An operating error with the status that a shell would give for it. */
export class TurnError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}
