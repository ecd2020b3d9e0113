import { constants } from 'node:os';
import type { Exit } from '../../machines/events.ts';

export type BackendName = 'native' | 'portable';

export interface Program {
  /** Absolute. */
  readonly path: string;
  readonly argv: readonly [string, ...string[]];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string;
  /** Opens a two-way channel to the host on descriptor 3. */
  readonly control: boolean;
}

/** Nothing, a new pipe to the host, or one of the host's descriptors. */
export type Connection = 'null' | 'pipe' | number;

export interface Wiring {
  /** A reader gives the process the read end of another process's output. */
  readonly stdin: Connection | Reader;
  readonly stdout: Connection;
  readonly stderr: Connection | 'stdout';
  /** Stay in the host's session, with its terminal or behind it. Otherwise the process gets a session of its own. */
  readonly terminal: false | 'foreground' | 'background';
}

export interface Reader {
  readonly open: boolean;
  /** A chunk is valid only during the call that delivers it. */
  start(onData: (chunk: Buffer) => void, onEnd?: () => void): void;
  /** Delivers all that was written before this call, then calls `done`. */
  flush(done: () => void): void;
  close(): void;
}

export interface Writer {
  /** Never blocks, and drops what a reader that has gone can no longer take. */
  write(bytes: Uint8Array): void;
  end(): void;
  close(): void;
}

/** One end of a pipe that programs and the host may use in turn. */
export interface PipeEnd {
  forChild(): number;
  /** Never blocks. */
  forHost(): number;
  /** Gives what stops the watching. */
  whenReady(onReady: () => void): () => void;
  close(): void;
}

export interface LeaderEvents {
  exited(exit: Exit): void;
  stopped?(signal: string): void;
  continued?(): void;
  /** Ctrl-\ was pressed while it held the terminal. */
  quit?(): void;
}

/** A process that leads a new process group. Its pipes never keep Node alive. */
export interface Leader {
  readonly pid: number;
  readonly stdin?: Writer;
  readonly stdout?: Reader;
  readonly stderr?: Reader;
  readonly control?: Reader & Pick<Writer, 'write'>;
  /** What /proc shows for a descriptor on one of its output pipes. */
  readonly pipeLinks: readonly string[];
  /** Whether waiting for its exit keeps Node alive. At first it does not. */
  keepAlive(keep: boolean): void;
  /** Only for one in the host's session. */
  readonly terminal?: { lend(): void; takeBack(): void; readonly sentinel: number | undefined } | undefined;
}

export interface Backend {
  readonly name: BackendName;
  /** `mark` is a number for the backend to leave on the whole tree, where it can. */
  spawn(program: Program, wiring: Wiring, events: LeaderEvents, mark?: string): Promise<Leader>;
  /** The read end, then the write end. `scratchPath` names a place for a FIFO, if one is needed. */
  openPipe(scratchPath: () => string): Promise<[PipeEnd, PipeEnd]>;
  /** Whether the host has a terminal that it can hand to a child now. */
  ownsTerminal(): boolean;
  /** Calls back when any process ends, ours or not. Gives undefined when it cannot watch that one. */
  watchExit(pid: number, onExit: () => void): (() => void) | undefined;
  /** Releases what it keeps for one engine. */
  close?(): Promise<void> | undefined;
}

export function killedBy(signalNumber: number): Exit {
  const name = Object.entries(constants.signals).find(([, number]) => number === signalNumber)?.[0];
  return { status: 128 + signalNumber, signal: name ?? `SIG${signalNumber}` };
}

export function closePipes(leader: Leader): void {
  for (const pipe of [leader.stdin, leader.stdout, leader.stderr, leader.control]) pipe?.close();
}

/** A process that has gone, or is another user's, is not an error: the next survey tells which. */
export function sendSignal(target: { pid: number } | { group: number }, signal: NodeJS.Signals): void {
  const id = 'pid' in target ? target.pid : target.group;
  if (!(id > 1) || id === process.pid) throw new Error(`turnscope bug: refusing to send ${signal} to ${id}`);
  try {
    process.kill('pid' in target ? id : -id, signal);
  } catch {}
}
