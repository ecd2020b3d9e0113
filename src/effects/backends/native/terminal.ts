import { closeSync, fstatSync } from 'node:fs';
import { type Program, sendSignal } from '../backend.ts';
import { C, type Libc } from './libc.ts';
import { plumb } from './plumbing.ts';
import { watchPid } from './poll.ts';
import { posixSpawn } from './spawn.ts';

const STDIN = 0;
const STDOUT = 1;

/** With stdout in a pipe, the next command of the pipeline (a pager, say) shares the terminal with us. */
export function ownsTerminal(libc: Libc): boolean {
  return libc.tcgetpgrp(STDIN) === libc.getpgrp() && !fstatSync(STDOUT).isFIFO();
}

/** From the background, changing the terminal raises SIGTTOU unless that is blocked. */
function fromBackground(libc: Libc, change: () => void): void {
  const blocked = Buffer.alloc(C.OPAQUE_BYTES);
  const previous = Buffer.alloc(C.OPAQUE_BYTES);
  libc.sigaddset(blocked, C.SIGTTOU);
  libc.pthread_sigmask(C.SIG_BLOCK, blocked, previous);
  change();
  libc.pthread_sigmask(C.SIG_SETMASK, previous, null);
}

const QUIT_STATUS = 3;

/**
 * The terminal's signals go only to its foreground group, and bash ignores SIGQUIT. So a sentinel sits
 * in that group to hear Ctrl-\ for us. It ends when its stdin does.
 */
const SENTINEL: Program = {
  path: '/bin/sh',
  argv: [
    'sh',
    '-c',
    `trap '' HUP INT TERM TSTP TTIN TTOU; trap 'exit ${QUIT_STATUS}' QUIT; read -r _`,
    'turnscope-sentinel',
  ],
  env: {},
  cwd: '/',
  control: false,
};

function postSentinel(libc: Libc, group: number, onQuit: () => void): { pid: number; dismiss(): void } {
  const wiring = { stdin: 'pipe', stdout: 'null', stderr: 'null', terminal: 'background' } as const;
  const { pid, stdin } = plumb(libc, SENTINEL, wiring, (moves) => ({ pid: posixSpawn(libc, SENTINEL, moves, group) }));
  let posted = true;
  const dismiss = (): void => {
    if (!posted) return;
    posted = false;
    watcher?.close();
    closeSync(stdin as number);
    const status = new Int32Array(1);
    // SIGSTOP cannot be ignored, and a stopped sentinel would never see the end of its stdin.
    while (libc.waitpid(pid, status, C.WUNTRACED) === pid && ((status[0] as number) & 0xff) === 0x7f)
      sendSignal({ pid }, 'SIGKILL');
    if (status[0] === QUIT_STATUS << 8) onQuit();
  };
  const watcher = watchPid(libc, pid, dismiss);
  return { pid, dismiss };
}

/** The loans that are out, innermost last. A turn that says `fg` passes the terminal on, and gets it back afterwards. */
const loans: TerminalLoan[] = [];

/** The terminal, as lent to one process group and taken back, perhaps many times. */
export class TerminalLoan {
  readonly #libc: Libc;
  readonly #group: number;
  readonly #onQuit: () => void;
  #ourModes: Buffer | undefined;
  #theirModes: Buffer | undefined;
  #sentinel: ReturnType<typeof postSentinel> | undefined;

  constructor(libc: Libc, group: number, onQuit: () => void) {
    this.#libc = libc;
    this.#group = group;
    this.#onQuit = onQuit;
  }

  get sentinel(): number | undefined {
    return this.#sentinel?.pid;
  }

  lend(): void {
    if (loans.includes(this) || (loans.length === 0 && !ownsTerminal(this.#libc))) return;
    loans.push(this);
    this.#ourModes = this.#modes();
    this.#handTo(this.#group, this.#theirModes);
    // It may have touched the terminal, and been stopped for that, in the moment before it had it.
    sendSignal({ group: this.#group }, 'SIGCONT');
    try {
      this.#sentinel = postSentinel(this.#libc, this.#group, this.#onQuit);
    } catch {
      // With no process to spare, Ctrl-\ still reaches the program itself.
    }
  }

  /** As in any shell, the modes that a program chose (stty) stand if it ended by itself. */
  keepModes(): void {
    this.#ourModes = undefined;
  }

  takeBack(): void {
    const place = loans.indexOf(this);
    if (place < 0) return;
    loans.splice(place, 1);
    this.#theirModes = this.#modes();
    const outer = loans.at(-1);
    if (place === loans.length) this.#handTo(outer ? outer.#group : this.#libc.getpgrp(), this.#ourModes);
    this.#sentinel?.dismiss();
  }

  #modes(): Buffer {
    const modes = Buffer.alloc(C.OPAQUE_BYTES);
    this.#libc.tcgetattr(STDIN, modes);
    return modes;
  }

  #handTo(group: number, modes: Buffer | undefined): void {
    fromBackground(this.#libc, () => {
      if (modes) this.#libc.tcsetattr(STDIN, C.TCSANOW, modes);
      this.#libc.tcsetpgrp(STDIN, group);
    });
  }
}
