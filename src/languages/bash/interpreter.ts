import {
  type Compiled,
  type Diagnostic,
  directoryFor,
  type Evaluation,
  type Interpreter,
  type Language,
  lostDirectory,
  type Source,
  type SystemPort,
  type TaskPort,
  TurnError,
  type Vocabulary,
} from '../port.ts';
import { findNul, isUnfinished, parseErrors, unexplained } from './diagnostics.ts';
import { JobDesk } from './jobs/desk.ts';
import { JobTable } from './jobs/table.ts';
import { isPlain } from './plain.ts';
import { BashProcess, CANNOT_START, type CheckMode } from './process.ts';
import { toBytes, toText } from './quote.ts';
import { Standby } from './standby.ts';
import { Baseline, type BashState, initialState, nextState } from './state.ts';

const EXEC = Buffer.from('\\builtin exec -- ');

/**
 * The ways in which a source is parsed, in order and each in a fresh bash. Nearly every source passes the first with no
 * message. The second gets the messages in English, and the third is for a source that parses only without extglob.
 */
const CHECKS: readonly CheckMode[] = [
  { extglob: true, english: false },
  { extglob: true, english: true },
  { extglob: false, english: true },
];

const PLAIN: CheckMode = { plain: true, extglob: false, english: false };

const BUILTINS =
  'alias cd declare dirs eval exec export history popd pushd read readonly set shopt source trap type ulimit umask unalias unset wait'.split(
    ' ',
  );

const SINGLE_COMMAND = /^\s*[^\n;&|()`]+\s*$/;

class BashInterpreter implements Interpreter {
  readonly #system: SystemPort;
  readonly #baseline: Baseline;
  readonly #standby: Standby;
  readonly #jobs = new JobTable();
  #state: BashState;
  #latestTask: TaskPort | undefined;

  constructor(system: SystemPort, baseline: Baseline, state: BashState) {
    this.#system = system;
    this.#baseline = baseline;
    this.#standby = new Standby(system, baseline);
    this.#state = state;
  }

  get cwd(): string {
    return toText(this.#state.cwd);
  }

  vocabulary(): Vocabulary {
    const { variables, aliases: listing, functions } = this.#state.carried();
    const aliases = Array.from(listing.matchAll(/^alias (?:-- )?([^=\s]+)=/gm), ([, name]) => name as string);
    const defined = [...functions.names, ...aliases].map(toText);
    const textOf = (name: string): string | undefined => {
      const assignment = variables.get(name)?.assignment;
      return assignment?.startsWith('="') ? toText(assignment.slice(2, -1).replace(/\\(.)/g, '$1')) : undefined;
    };
    return {
      commands: [...BUILTINS, ...defined],
      variables: [...variables.keys()],
      searchPath: textOf('PATH') ?? '',
      textOf,
    };
  }

  async isComplete({ bytes }: Source): Promise<boolean> {
    const path = this.#system.findProgram('bash', this.#baseline.env.PATH);
    const printed = path ? await this.#system.complaintsOf(path, ['-n', '-O', 'extglob'], bytes) : '';
    return !isUnfinished(printed, bytes);
  }

  fork(): Interpreter {
    return new BashInterpreter(this.#system, this.#baseline, this.#state);
  }

  close(): Promise<void> {
    return this.#standby.close();
  }

  /** With `wary`, even a plain source waits for bash's answer. */
  async compile(given: Source, task: TaskPort, wary = false): Promise<Compiled> {
    if (task.grant.limitsPrograms) {
      throw new TurnError(
        CANNOT_START,
        'an exec list cannot be enforced under bash, which starts programs itself; use ral, or only fs and net',
      );
    }
    this.#latestTask = task;
    // `exec` finds only programs, never a function or a builtin.
    let source = given.argv ? { ...given, argv: undefined, bytes: Buffer.concat([EXEC, given.bytes]) } : given;
    if (source.cwd) {
      const { cwd } = this;
      await task.processes.enter(cwd);
      source = { ...source, cwd: directoryFor(source.cwd, cwd, this.#system, task.processes.view) };
    }
    const nul = findNul(source);
    const jobs = new JobDesk(this.#jobs, task);
    const checked = nul ? [nul] : await this.#check(source, task, jobs, wary);
    if (Array.isArray(checked)) return { kind: 'static', diagnostics: checked };
    const singleCommand = source.bytes.length < 4096 && SINGLE_COMMAND.test(source.bytes.toString('latin1'));
    return {
      kind: 'program',
      singleCommand,
      onlyWaits: !checked.wrapsTrap,
      evaluate: () => this.#evaluate(checked, source, task, jobs),
      discard: () => checked.dismiss(),
      describe: () => ({ unfinished: isUnfinished(checked.warnings, source.bytes) }),
    };
  }

  /** A bash that has accepted the source and waits to run it, or why there is none. */
  async #check(source: Source, task: TaskPort, jobs: JobDesk, wary: boolean): Promise<BashProcess | Diagnostic[]> {
    if (!this.#standby.waiting) await this.#system.guarded();
    const state = this.#state;
    const entering = task.processes.enter(toText(state.cwd), source.path === undefined ? [] : [source.path]);
    if (entering) await entering;
    const reusable = source.path === undefined && source.args.length === 0 && !source.interactive?.startup;
    let diagnostics: Diagnostic[] = [];
    const plain = !wary && state.carried().aliases === '' && isPlain(source.bytes);
    for (const mode of plain ? [PLAIN] : CHECKS) {
      if (task.cancelled) break;
      const bash =
        (reusable && this.#standby.take(task, state)) ||
        new BashProcess(this.#system, this.#baseline, task, task.processes.setting, source);
      let accepted = false;
      try {
        if (!bash.state) bash.restore(state);
        const checking = bash.check(source, task, jobs, mode);
        accepted = plain;
        if (plain) return bash;
        const checked = await checking;
        if (checked.answer === 'nowhere') throw this.#leaveDirectory(state, task);
        const errors = mode.english ? parseErrors(source, checked.printed) : [];
        accepted =
          !task.cancelled &&
          checked.answer === 'parsed' &&
          (mode.english ? errors.length === 0 : checked.printed === '');
        bash.warnings = checked.printed;
        if (accepted) return bash;
        if (mode.english && mode.extglob) diagnostics = errors.length > 0 ? errors : [unexplained(checked.printed)];
      } finally {
        if (!accepted) await bash.dismiss();
      }
    }
    return diagnostics;
  }

  #leaveDirectory(state: BashState, task: TaskPort): TurnError {
    const gone = toText(state.cwd);
    const nearest = this.#system.nearestDirectory(gone, task.processes.view);
    if (this.#state === state && (task.carries || !task.foreground)) this.#state = { ...state, cwd: toBytes(nearest) };
    return lostDirectory(gone, nearest);
  }

  async #evaluateAfresh(source: Source, task: TaskPort): Promise<Evaluation> {
    const again = await this.compile(source, task, true);
    if (again.kind === 'program') return again.evaluate();
    throw new TurnError(1, again.diagnostics[0]?.message ?? 'cancelled');
  }

  async #evaluate(bash: BashProcess, source: Source, task: TaskPort, jobs: JobDesk): Promise<Evaluation> {
    const state = bash.state as BashState;
    if (task.foreground && state !== this.#state) {
      // A nested turn changed the state after this bash had loaded it.
      await bash.dismiss();
      return this.#evaluateAfresh(source, task);
    }
    // Read now, since the task may have passed to a worker by the time that its state is installed.
    const { carries } = task;
    bash.release(task, jobs);
    task.onHandOver((heir) => jobs.handOver(heir, { pid: bash.pid, text: heir.name, follow: bash.follow }));
    this.#standby.turnStarted(task, state);
    const { status, signal } = (await bash.ended()) ?? { status: 1, signal: null };
    const answer = (await bash.checked)?.answer;
    if (answer === 'nowhere') throw this.#leaveDirectory(state, task);
    // Something ended it while it was waiting for its turn.
    if (answer === 'died' && !task.cancelled) return this.#evaluateAfresh(source, task);
    const result = status === 0 ? ({ type: 'ok', value: null } as const) : ({ type: 'exit', status } as const);
    // A script file is run as a program, so nobody misses its state.
    const reportIsDue = signal === null && !task.cancelled && source.path === undefined;
    const install = (): Diagnostic | undefined => {
      this.#standby.turnEnded(task, () => (this.#latestTask === task ? this.#state : undefined));
      if (!carries) return undefined;
      try {
        const report = bash.readReport(reportIsDue);
        if (report) this.#state = nextState(this.#baseline, state, report, source);
        jobs.install(report?.endedJobs ?? '');
        return undefined;
      } catch (error) {
        const message = `the shell's state was not saved, so the earlier state stands: ${(error as Error).message}`;
        return { severity: 'warning', message, line: null, sourceLine: null };
      }
    };
    return { result, signal, install, leftoverStatus: () => jobs.leftoverStatus() };
  }
}

export const bash: Language = (system, { cwd, env }) => {
  const baseline = new Baseline(env, system.marksVariable);
  return new BashInterpreter(system, baseline, initialState(baseline, cwd));
};
