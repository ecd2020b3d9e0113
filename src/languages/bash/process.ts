import {
  type Followed,
  type Prepared,
  type RunningChild,
  type Setting,
  type Source,
  type SystemPort,
  type TaskPort,
  TurnError,
} from '../port.ts';
import { TurnFiles } from './files.ts';
import { defineHooks, defineWrapper, trapDefence } from './hooks.ts';
import type { JobDesk } from './jobs/desk.ts';
import { openingFor } from './opening.ts';
import { quote } from './quote.ts';
import { parseReport, type Report } from './report.ts';
import type { Baseline, BashState } from './state.ts';

/** Without a terminal, an interactive bash complains before it reads anything. The prelude gets its stderr back. */
const AS_INTERACTIVE = ['-c', 'exec "$BASH" --rcfile ./bash -i 9>&2 2>/dev/null', 'bash'];
const ENTER = '\\builtin cd -- "$__turnscope_cwd" || \\builtin exit 1';
const NOT_FOUND = 127;
export const CANNOT_START = 126;

/** How the source is parsed. Messages are in English only on request, since changing locale takes time. */
export interface CheckMode {
  /** The source is known to parse, so bash only looks whether its directory is still there. */
  readonly plain?: boolean;
  readonly extglob: boolean;
  readonly english: boolean;
}

type Checked =
  { readonly answer: 'nowhere' } | { readonly answer: 'parsed' | 'rejected' | 'died'; readonly printed: string };

function readAnswer({ text, complete }: { text: string; complete: boolean }): Checked {
  if (!complete) return { answer: 'died', printed: text };
  const split = text.lastIndexOf('\x01');
  const status = text.slice(split + 1);
  if (status === 'nowhere') return { answer: 'nowhere' };
  return { answer: status === '0' ? 'parsed' : 'rejected', printed: text.slice(0, split) };
}

/** One bash, for one source. It waits in prelude.sh, so it can be started before the source is known. */
export class BashProcess {
  readonly prepared: Prepared;
  /** The state that it has been told to load. */
  state: BashState | undefined;
  /** Its answer to `check`. It runs nothing of the source before it has given that. */
  checked: Promise<Checked> | undefined;
  /** What its parser printed about a source that it accepted. */
  warnings = '';
  readonly #files: TurnFiles;
  readonly #terminal: boolean;
  /** The prelude's flag for where the script is: the user's own file, nowhere, or in our folder. */
  readonly #script: 'f' | 'r' | '';
  /** The source may set a trap. */
  wrapsTrap = false;
  #mayLoseHook = false;
  #child: RunningChild | undefined;
  /** The control channel stays open while the script runs, for questions about jobs. */
  #keepsChannel = false;

  constructor(
    system: SystemPort,
    baseline: Baseline,
    task: TaskPort,
    setting: Setting,
    script?: Pick<Source, 'path' | 'args' | 'interactive'>,
  ) {
    const path = system.findProgram('bash', baseline.env.PATH);
    if (!path) throw new TurnError(NOT_FOUND, `bash was not found on PATH (${baseline.env.PATH ?? 'unset'})`);
    this.#terminal = setting.wiring.terminal !== false || setting.wiring.pty !== undefined;
    this.#script = script?.interactive?.startup ? 'r' : script?.path ? 'f' : '';
    this.#files = new TurnFiles(system.scratch, task.processes.folders());
    const { inside } = this.#files;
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
          TURNSCOPE_FILES: inside.files,
          TURNSCOPE_CONTROL: String(task.processes.controlDescriptor),
        },
        cwd: inside.directory,
        control: true,
      },
      setting,
    );
  }

  get intact(): boolean {
    return this.#files.intact;
  }

  restore(state: BashState): void {
    const { places } = this.#files;
    const { restore, finale, code, functions } = state.carried();
    const script = [
      defineHooks(places),
      `__turnscope_cwd=${quote(state.cwd)}`,
      `__turnscope_finale=${quote(`${ENTER}\n${finale}`)}`,
      restore,
      // The carried functions need the wrapper whatever the source is, so it is parsed before the source comes.
      trapDefence(code) === 'none' ? '' : defineWrapper(places, false),
    ];
    this.#files.write('state', script.join('\n'));
    if (functions.fingerprint) this.#files.write('fingerprint', functions.fingerprint);
    this.#files.reserveSource();
    this.state = state;
    // At a terminal, Ctrl-C is for the foreground program to handle, as in any shell.
    this.prepared.send(this.#terminal ? '\n' : 'i\n');
  }

  /** Hands the process to the task, and has it parse the source. */
  check(source: Source, task: TaskPort, jobs: JobDesk, { plain, extglob, english }: CheckMode): Promise<Checked> {
    const files = this.#files;
    const opening = openingFor(source, this.state as BashState, jobs, files.places);
    // An interactive bash would run what it is only asked to parse.
    if (this.#script !== 'r') files.writeSource(Buffer.concat([Buffer.from(opening.firstLine), source.bytes]));
    if (opening.extras) files.write('extras', opening.extras);
    this.#mayLoseHook = opening.mayLoseHook;
    this.wrapsTrap = opening.wrapsTrap;
    // To keep the channel, the prelude must know which descriptor bash copies it to. It cannot if the user passes
    // descriptors of their own.
    this.#keepsChannel = task.foreground && !this.#script && !task.processes.setting.wiring.shared?.length;
    const flags = [plain && 'p', extglob && 'x', english && 'c', opening.extras && 'e', opening.mayBePadded && 'b'];
    // Sent first, so that bash parses while the machines take it over.
    this.prepared.send(`${flags.filter(Boolean).join('')}${this.#keepsChannel ? 'k' : ''}\n`);
    this.#child = task.processes.start(this.prepared);
    if (opening.wrapsTrap) task.onCancel(() => files.remove('state'));
    task.onEnd(() => files.removeAll());
    files.closeSource();
    if (!task.foreground) files.report.close();
    this.checked = this.prepared.receive().then(readAnswer);
    return this.checked;
  }

  /** Lets the script run. It is given no input before it has answered, in case another bash has to take its place. */
  release(task: TaskPort, jobs: JobDesk): void {
    this.prepared.send(`${task.mergeStderr ? 'm' : ''}${this.#script}\n`);
    void this.checked?.then(({ answer }) => {
      if (answer !== 'parsed') return;
      this.#child?.connectStdin();
      if (this.#keepsChannel) void this.#serve(jobs);
    });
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
        this.#files.write(name, code);
        this.prepared.send('\n');
      };
      jobs
        .answer(words, this.follow)
        .then(reply)
        .catch(() => {});
    }
    jobs.close();
  }

  /** Resolves once the process has ended and its output is in. */
  async ended(): Promise<{ status: number; signal: string | null } | null> {
    const waited = await (this.#child as RunningChild).wait();
    const { exit, startError } = (await waited.drain()).collect();
    if (!startError) return exit;
    // At once, since the cause may be a lack of descriptors.
    this.#files.removeAll();
    throw new TurnError(CANNOT_START, startError.message);
  }

  /** Ends it without running anything. */
  async dismiss(): Promise<void> {
    try {
      this.prepared.send(this.#child ? 'q\n' : '');
      await (this.#child ? this.ended() : this.prepared.discard());
    } finally {
      this.#files.removeAll();
    }
  }

  /** Undefined when bash could not report, as after SIGKILL or `exec`. Throws when its report was lost. */
  readReport(reportIsDue: boolean): Report | undefined {
    const file = this.#files.report;
    const content = file.read();
    const report = parseReport(content);
    if (!report && !this.intact) throw new Error('its temporary folder was removed');
    // bash says nothing when its writes fail, so see whether ours would.
    if (!report) file.overwrite(Buffer.alloc(content.length + 8192));
    if (!report && this.#mayLoseHook && reportIsDue)
      throw new Error("bash's own `trap` builtin replaced the EXIT hook that saves it, or the script ended in `exec`");
    return report;
  }
}
