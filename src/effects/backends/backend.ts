import { constants } from 'node:os';
import type { Exit } from '../../machines/events.ts';
import type { TreeLabel } from '../processes/marks.ts';
import type { Door } from '../sandbox/door.ts';

export type BackendName = 'native' | 'portable';

export interface Program {
  /** Absolute. */
  readonly path: string;
  readonly argv: readonly [string, ...string[]];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string;
  /** Opens a two-way channel to the host, on the descriptor that `controlDescriptor` gives. */
  readonly control: boolean;
  /** The sandbox to start it in. Only for a backend with holders, and a process that gets one. */
  readonly door?: Door;
}

/** Nothing, a new pipe to the host, or one of the host's descriptors. */
export type Connection = 'null' | 'pipe' | number;

export interface Wiring {
  /** A reader gives the process the read end of another process's output. */
  readonly stdin: Connection | Reader;
  readonly stdout: Connection;
  readonly stderr: Connection | 'stdout';
  /** The host's descriptors above 2 that it gets too, under the same numbers. */
  readonly shared?: readonly number[] | undefined;
  /** Whether it keeps the host's controlling terminal, in the foreground or behind it. Otherwise it has none. */
  readonly terminal: false | 'foreground' | 'background';
  /** A pseudo-terminal that becomes its controlling terminal. */
  readonly pty?: Pty | undefined;
}

/** The lowest descriptors above 2 that a process has no other use for. */
export function spareDescriptors({ shared = [] }: Pick<Wiring, 'shared'>, count: number): number[] {
  const spare: number[] = [];
  for (let fd = 3; spare.length < count; fd++) if (!shared.includes(fd)) spare.push(fd);
  return spare;
}

export const controlDescriptor = (wiring: Pick<Wiring, 'shared'>): number => spareDescriptors(wiring, 1)[0] as number;

export interface Reader {
  readonly open: boolean;
  /** A chunk is valid only during the call that delivers it. */
  start(onData: (chunk: Buffer) => void, onEnd?: () => void): void;
  /** Delivers all that was written before this call, then calls `done`. */
  flush(done: () => void): void;
  close(): void;
}

export interface Writer {
  /** Some of what was written has not been passed on yet. */
  readonly backlog?: boolean;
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

export interface TerminalSize {
  readonly columns: number;
  readonly rows: number;
}

/** A pseudo-terminal. The host holds both of its ends, so it lasts from one process to the next. */
export interface Pty {
  /** What programs have written. */
  readonly output: Reader & { pause(paused: boolean): void };
  readonly input: Writer;
  /** The programs' end. */
  readonly end: PipeEnd;
  /**
   * Resolves once the previous tree on this terminal has been disposed of. A terminal can belong to only one session at
   * a time.
   */
  vacating?: Promise<unknown>;
  resize(size: TerminalSize): void;
  /** The process group in the foreground, or 0. */
  foreground(): number;
  /** Whether a program could read from it now. */
  hasInput(): boolean;
  /** Whether a program has turned off echo or line editing. */
  isTakenOver(): boolean;
  close(): void;
}

export interface LeaderEvents {
  exited(exit: Exit): void;
  stopped?(signal: string): void;
  continued?(): void;
  /** Ctrl-\ was pressed while it held the terminal. */
  quit?(): void;
}

/**
 * The parent of a leader. The kernel hands it every orphan below it, so its descendants are exactly the leader's tree,
 * whatever they have done to hide.
 */
export interface Holder {
  readonly pid: number;
  isAlive(): boolean;
  /** Ends it. Whatever it still holds is then nobody's. */
  release(): Promise<void>;
}

/** A process that leads a new process group. Its pipes never keep Node alive. */
export interface Leader {
  readonly pid: number;
  readonly stdin?: Writer;
  readonly stdout?: Reader;
  readonly stderr?: Reader;
  readonly control?: Reader & Pick<Writer, 'write'>;
  /** What /proc shows for a descriptor on one of its output pipes. */
  pipeLinks(): string[];
  readonly holder?: Holder | undefined;
  /** Whether waiting for its exit keeps Node alive. At first it does not. */
  keepAlive(keep: boolean): void;
  /** Only for one that keeps the host's terminal. */
  readonly terminal?: { lend(): void; takeBack(): void; readonly sentinel: number | undefined } | undefined;
}

export interface Backend {
  readonly name: BackendName;
  /**
   * Present where each tree gets a holder. A holder lives for as long as anyone has this descriptor open, so the guardian
   * is given it too.
   */
  readonly lifeline?: (() => number) | undefined;
  /** `label` is given for a tree that must be found again. The holder carries it, or else the processes get its mark. */
  spawn(program: Program, wiring: Wiring, events: LeaderEvents, label?: TreeLabel): Promise<Leader>;
  /** The read end, then the write end. `scratchPath` names a place for a FIFO, if one is needed. */
  openPipe(scratchPath: () => string): Promise<[PipeEnd, PipeEnd]>;
  /** Absent where there are none. `root` is the host's name for the `/` whose /dev is to have it. */
  openPty?(root: string, size: TerminalSize): Pty;
  /** Whether the host has a terminal that it can hand to a child now. */
  ownsTerminal(): boolean;
  /** Calls back when any process ends, ours or not. Gives undefined when it cannot watch that one. */
  watchExit(pid: number, onExit: () => void): (() => void) | undefined;
  /** Keeps hold of any process, so that the kernel can say how it ended after another has reaped it. */
  pin?(pid: number): { waitStatus(): number | undefined; close(): void } | undefined;
  /** Releases what it keeps for one engine. */
  close?(): Promise<void> | undefined;
}

export function killedBy(signalNumber: number): Exit {
  const name = Object.entries(constants.signals).find(([, number]) => number === signalNumber)?.[0];
  return { status: 128 + signalNumber, signal: name ?? `SIG${signalNumber}` };
}

/** From a status as wait(2) encodes it. */
export const exitOf = (status: number): Exit =>
  (status & 0x7f) === 0 ? { status: status >> 8, signal: null } : killedBy(status & 0x7f);

export function closePipes(leader: Leader): void {
  for (const pipe of [leader.stdin, leader.stdout, leader.stderr, leader.control]) pipe?.close();
}

/** False for a process that has gone, or is another user's. Neither is an error: the next survey tells which. */
export function sendSignal(target: { pid: number } | { group: number }, signal: NodeJS.Signals | 0): boolean {
  const id = 'pid' in target ? target.pid : target.group;
  if (!(id > 1) || id === process.pid) throw new Error(`turnscope bug: refusing to send ${signal} to ${id}`);
  try {
    return process.kill('pid' in target ? id : -id, signal);
  } catch {
    return false;
  }
}
