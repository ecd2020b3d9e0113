import {
  type Followed,
  type Prepared,
  type RunningChild,
  type ScratchFile,
  type Setting,
  type Source,
  type SystemPort,
  type TaskPort,
  TurnError,
} from '../port.ts';
import ask from './ask.sh?raw';
import { defineHooks, type Places } from './hooks.ts';
import type { JobDesk } from './jobs/desk.ts';
import { openingFor } from './opening.ts';
import prelude from './prelude.sh?raw';
import { quote, toBytes } from './quote.ts';
import { parseReport, type Report } from './report.ts';
import save from './save.sh?raw';
import type { Baseline, BashState } from './state.ts';
import trap from './trap.sh?raw';
import uncover from './uncover.sh?raw';

/** bash parses these at every turn, comments included. */
const SCRIPTS = Object.entries({
  bash: prelude,
  'save.sh': save,
  'trap.sh': trap,
  'uncover.sh': uncover,
  'ask.sh': ask,
}).map(([name, text]) => [name, text.replace(/^ *(?:#.*)?\n|^ +/gm, '')] as const);
const NEWLINE = Buffer.from('\n');
/** Without a terminal, an interactive bash complains before it reads anything. The prelude gets its stderr back. */
const AS_INTERACTIVE = ['-c', 'exec "$BASH" --rcfile ./bash -i 9>&2 2>/dev/null', 'bash'];
const ENTER = '\\builtin cd -- "$__turnscope_cwd" || \\builtin exit 1';
const NOT_FOUND = 127;
export const CANNOT_START = 126;

let serial = 0;

/** How the source is parsed. Messages are in English only on request, since changing locale takes time. */
export interface CheckMode {
  readonly extglob: boolean;
  readonly english: boolean;
}

type Checked =
  { readonly answer: 'nowhere' } | { readonly answer: 'parsed' | 'rejected' | 'died'; readonly printed: string };

/** One bash, for one source. It waits in prelude.sh, so it can be started before the source is known. */
export class BashProcess {
  readonly prepared: Prepared;
  /** The state that it has been told to load. */
  state: BashState | undefined;
  /** What its parser printed about a source that it accepted. */
  warnings = '';
  readonly #system: SystemPort;
  readonly #directory: string;
  readonly #files: string;
  readonly #reportPath: string;
  readonly #places: Places;
  readonly #terminal: boolean;
  /** The prelude's flag for where the script is: the user's own file, nowhere, or in our folder. */
  readonly #script: 'f' | 'r' | '';
  readonly #made = ['bash', 'state'];
  /** The source may set a trap. */
  wrapsTrap = false;
  #mayLoseHook = false;
  #child: RunningChild | undefined;
  #source: ScratchFile | undefined;
  readonly #report: ScratchFile;

  constructor(
    system: SystemPort,
    baseline: Baseline,
    task: TaskPort,
    setting: Setting,
    script?: Pick<Source, 'path' | 'args' | 'interactive'>,
  ) {
    const path = system.findProgram('bash', baseline.env.PATH);
    if (!path) throw new TurnError(NOT_FOUND, `bash was not found on PATH (${baseline.env.PATH ?? 'unset'})`);
    this.#system = system;
    this.#terminal = setting.wiring.terminal !== false || setting.wiring.pty !== undefined;
    this.#script = script?.interactive?.startup ? 'r' : script?.path ? 'f' : '';
    const { files, drop } = task.processes.folders();
    const name = ++serial;
    this.#directory = files.host;
    this.#files = `${files.host}/${name}`;
    // The drop is open to commands, which must not be able to take the name first.
    const reportName = `report-${Math.random().toString(36).slice(2)}`;
    this.#reportPath = `${drop.host}/${reportName}`;
    const inside = `${files.inside}/${name}`;
    this.#places = {
      directory: toBytes(files.inside),
      files: toBytes(inside),
      report: toBytes(`${drop.inside}/${reportName}`),
    };
    for (const [name, text] of SCRIPTS) {
      const file = `${this.#directory}/${name}`;
      if (!system.scratch.has(file)) system.scratch.write(file, text);
    }
    const [env, args] =
      this.#script === 'r'
        ? [{}, AS_INTERACTIVE]
        : [{ BASH_ENV: 'bash' }, ['--', script?.path ?? 'bash', ...(script?.args ?? [])]];
    this.prepared = task.processes.prepare(
      {
        path,
        argv: ['bash', ...args],
        env: {
          ...baseline.env,
          ...env,
          TURNSCOPE_FILES: inside,
          TURNSCOPE_CONTROL: String(task.processes.controlDescriptor),
        },
        cwd: files.inside,
        control: true,
      },
      setting,
    );
    system.scratch.makeFolder(this.#files);
    // Made here, so that its mode does not depend on the script's umask.
    this.#report = system.scratch.create(this.#reportPath);
  }

  /** False once a cleaner, or a command, has removed the files that it counts on. */
  get intact(): boolean {
    // A cleaner takes the oldest first.
    return this.#system.scratch.has(`${this.#directory}/save.sh`);
  }

  restore(state: BashState): void {
    const script = [
      defineHooks(this.#places),
      `__turnscope_cwd=${quote(state.cwd)}`,
      `__turnscope_finale=${quote(`${ENTER}\n${state.carried().finale}`)}`,
      state.carried().restore,
    ];
    this.#system.scratch.write(`${this.#files}/state`, Buffer.from(script.join('\n'), 'latin1'));
    this.#source ??= this.#system.scratch.create(`${this.#files}/bash`);
    // A file's first byte costs the most. The source will overwrite this one.
    this.#source.overwrite(NEWLINE);
    this.state = state;
    // At a terminal, Ctrl-C is for the foreground program to handle, as in any shell.
    this.prepared.send(this.#terminal ? '\n' : 'i\n');
  }

  /** Hands the process to the task, and has it parse the source. */
  async check(source: Source, task: TaskPort, jobs: JobDesk, { extglob, english }: CheckMode): Promise<Checked> {
    const opening = openingFor(source, this.state as BashState, jobs, this.#places);
    // An interactive bash would run what it is only asked to parse.
    if (this.#script !== 'r') this.#source?.overwrite(Buffer.concat([Buffer.from(opening.firstLine), source.bytes]));
    if (opening.extras) this.#write('extras', opening.extras);
    this.#mayLoseHook = opening.mayLoseHook;
    this.wrapsTrap = opening.wrapsTrap;
    // Sent first, so that bash parses while the machines take it over.
    this.prepared.send(`${extglob ? 'x' : ''}${english ? 'c' : ''}${opening.extras ? 'e' : ''}\n`);
    this.#child = task.processes.start(this.prepared);
    if (opening.wrapsTrap) task.onCancel(() => this.#system.scratch.remove(`${this.#files}/state`));
    task.onEnd(() => this.#removeFiles());
    this.#source?.close();
    if (!task.foreground) this.#report.close();
    const { text, complete } = await this.prepared.receive();
    if (!complete) return { answer: 'died', printed: text };
    const split = text.lastIndexOf('\x01');
    const status = text.slice(split + 1);
    if (status === 'nowhere') return { answer: 'nowhere' };
    return { answer: status === '0' ? 'parsed' : 'rejected', printed: text.slice(0, split) };
  }

  /** Lets the script run. */
  release(task: TaskPort, jobs: JobDesk): void {
    // With descriptors of the user's, the prelude cannot tell which one bash sets aside.
    const keepsChannel = task.foreground && !this.#script && !task.processes.setting.wiring.shared?.length;
    this.prepared.send(`${task.mergeStderr ? 'm' : ''}${keepsChannel ? 'k' : ''}${this.#script}\n`);
    this.#child?.connectStdin();
    if (keepsChannel) void this.#serve(jobs);
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  readonly follow = (pid: number): Followed | undefined => this.#child?.follow(pid);

  /** Answers ask.sh. A script can write anything to the channel, and then gets no answer. */
  async #serve(jobs: JobDesk): Promise<void> {
    for (let request = await this.prepared.receive(); request.complete; request = await this.prepared.receive()) {
      const [name = '', ...words] = request.text.split('\x01').slice(0, -1);
      if (!/^\d+\.\d+$/.test(name)) continue;
      const reply = (code: string): void => {
        this.#write(name, code);
        this.prepared.send('\n');
      };
      jobs
        .answer(words, this.follow)
        .then(reply)
        .catch(() => {});
    }
    jobs.close();
  }

  #write(name: string, code: string): void {
    this.#made.push(name);
    this.#system.scratch.write(`${this.#files}/${name}`, Buffer.from(code, 'latin1'));
  }

  /** Resolves once the process has ended and its output is in. */
  async ended(): Promise<{ status: number; signal: string | null } | null> {
    const waited = await (this.#child as RunningChild).wait();
    const { exit, startError } = (await waited.drain()).collect();
    if (startError) throw new TurnError(CANNOT_START, startError.message);
    return exit;
  }

  /** Ends it without running anything. */
  async dismiss(): Promise<void> {
    try {
      this.prepared.send(this.#child ? 'q\n' : '');
      await (this.#child ? this.ended() : this.prepared.discard());
    } finally {
      this.#removeFiles();
    }
  }

  /** Undefined when bash could not report, as after SIGKILL or `exec`. Throws when its report was lost. */
  readReport(reportIsDue: boolean): Report | undefined {
    const file = this.#report;
    const content = file.read();
    const report = parseReport(content);
    if (!report && !this.intact) throw new Error('its temporary folder was removed');
    // bash says nothing when its writes fail, so see whether ours would.
    if (!report) file.overwrite(Buffer.alloc(content.length + 8192));
    if (!report && this.#mayLoseHook && reportIsDue)
      throw new Error("bash's own `trap` builtin replaced the EXIT hook that saves it, or the script ended in `exec`");
    return report;
  }

  #removeFiles(): void {
    this.#source?.close();
    this.#report.close();
    for (const name of this.#made.splice(0)) this.#system.scratch.remove(`${this.#files}/${name}`);
    this.#system.scratch.remove(this.#reportPath);
    this.#system.scratch.removeFolder(this.#files);
  }
}
