import { type Backend, closePipes, type Leader, sendSignal } from './backends/backend.ts';
import script from './guardian.sh?raw';
import { inheritedMarks, MARKS_VARIABLE } from './processes/marks.ts';
import { SYSTEM_PATH } from './processes/ps-table.ts';

interface GuardianSettings {
  readonly engineMark: string;
  readonly scratchPrefix: string;
  readonly table: string;
  readonly graceMs: number;
}

const nothing = (): void => {};

/** The host's side of guardian.sh: a process in a session of its own, blocked on a pipe from us. */
export class Guardian {
  readonly #backend: Backend;
  readonly #settings: GuardianSettings;
  /** All that a replacement would have to be told. */
  readonly #notes = new Set<string>();
  #starting: Promise<void> | undefined;
  #process: Leader | undefined;
  #onExit = nothing;

  constructor(backend: Backend, settings: GuardianSettings) {
    this.#backend = backend;
    this.#settings = settings;
  }

  /** Resolves once a guardian is running. Nothing else may be started before that. */
  ready(): Promise<void> {
    this.#starting ??= this.#start().catch((error: unknown) => {
      this.#starting = undefined;
      throw error;
    });
    return this.#starting;
  }

  watchSession(pid: number): void {
    this.#note(`+ ${pid}\n`);
  }

  forgetSession(pid: number): void {
    if (this.#notes.delete(`+ ${pid}\n`)) this.#send(`- ${pid}\n`);
  }

  spare(mark: string): void {
    this.#note(`! ${mark}\n`);
  }

  /** For when nothing is left to guard. */
  async dismiss(): Promise<void> {
    await this.#starting?.catch(nothing);
    const guardian = this.#process;
    if (!guardian) return;
    await new Promise<void>((resolve) => {
      this.#onExit = resolve;
      guardian.keepAlive(true);
      sendSignal({ pid: guardian.pid }, 'SIGKILL');
    });
  }

  #note(line: string): void {
    this.#notes.add(line);
    this.#send(line);
  }

  #send(line: string): void {
    this.#process?.stdin?.write(Buffer.from(line));
  }

  async #start(): Promise<void> {
    const { engineMark, scratchPrefix, table, graceMs } = this.#settings;
    const env = {
      // In the environment, the script stays out of process listings and of patterns that match them.
      GUARDIAN: script,
      ENGINE: engineMark,
      SCRATCH: scratchPrefix,
      TABLE: table,
      GRACE: (graceMs / 1000).toFixed(3),
      LC_ALL: 'C',
      PATH: `${SYSTEM_PATH}:${process.env.PATH ?? ''}`,
      [MARKS_VARIABLE]: inheritedMarks(),
    };
    const exited = (): void => {
      if (this.#process) closePipes(this.#process);
      this.#process = undefined;
      this.#starting = undefined;
      this.#onExit();
    };
    this.#process = await this.#backend.spawn(
      { path: '/bin/sh', argv: ['sh', '-c', 'eval "$GUARDIAN"', 'turnscope-guardian'], env, cwd: '/', control: false },
      { stdin: 'pipe', stdout: 'null', stderr: 'null', terminal: false },
      { exited },
    );
    for (const line of this.#notes) this.#send(line);
  }
}
