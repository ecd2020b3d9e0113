import { homedir } from 'node:os';
import {
  createShell,
  evalTurn,
  type Hooks,
  printable,
  type Shell,
  type ShellOptions,
  type TurnOutcome,
  type Worker,
} from '../../index.ts';
import { faceSignals, stopLeftovers } from '../lifetime.ts';
import { say, sayProblems } from '../render.ts';
import { ABORTED_STATUS, INTERRUPTED_STATUS } from '../statuses.ts';
import { type Desk, describeWorker, Refusal, runOwnCommand, sayNoCtrlZ } from './commands.ts';
import { loadHooks } from './config.ts';
import { expandHistory } from './expansion.ts';
import { type Input, pipedInput, terminalInput } from './input.ts';

const EXIT = /^\s*exit(?:\s+(\d+))?\s*$/;

/** A frame supplier: it reads sources, evaluates each under Inherit, and renders the outcome. */
class Repl implements Desk {
  readonly shell: Shell;
  readonly language: string;
  readonly jobs = new Set<Worker>();
  readonly watched = new Set<Worker>();
  readonly #input: Input;
  readonly #hooks: Hooks | undefined;
  #status = 0;
  #warned = false;

  constructor(shell: Shell, language: string, input: Input, hooks: Hooks | undefined) {
    this.shell = shell;
    this.language = language;
    this.#input = input;
    this.#hooks = hooks;
  }

  /** Gives the exit status. */
  async loop(isClosing: () => boolean): Promise<number> {
    for (let earlier: string | undefined; !isClosing(); ) {
      if (earlier === undefined) this.#announceFinished();
      const entered = await this.#input.read(this.#status, earlier !== undefined);
      const unfinished = earlier;
      earlier = undefined;
      if (isClosing()) break;
      if (entered.kind === 'quit') return this.shell.abort().then(() => ABORTED_STATUS);
      if (entered.kind === 'end') {
        if (unfinished !== undefined) await this.#evaluate(unfinished);
        else if (this.#mayLeave()) break;
      }
      if (entered.kind !== 'text') continue;

      const source = unfinished === undefined ? entered.text : `${unfinished}\n${entered.text}`;
      if (source.trim() === '') continue;
      const exit = EXIT.exec(source);
      if (exit) {
        if (this.#mayLeave()) return exit[1] === undefined ? this.#status : Number(exit[1]);
        continue;
      }
      const next = await this.#take(source).catch((error: unknown) => this.#refuse(error));
      if (next === 'unfinished') earlier = source;
      else if (next === 'leave' && this.#mayLeave()) break;
    }
    return this.#status;
  }

  /** Reads ~/.bashrc, with the terminal, so that Ctrl-C can cut it short. */
  async startUp(): Promise<void> {
    const interactive = { startup: `${homedir()}/.bashrc` };
    this.#render(await evalTurn(this.shell, '', { io: { regime: 'inherit' }, interactive }));
  }

  async #take(typed: string): Promise<'unfinished' | 'leave' | 'done'> {
    const input = this.#input;
    const isOurs = /^\s*:[a-z]/.test(typed);
    if (!isOurs && !(await this.shell.isComplete(typed))) return 'unfinished';
    const source = this.language === 'bash' && input.interactive ? expandHistory(typed, input.history) : typed;
    if (source !== typed) console.log(source.split('\n').map(printable).join('\n'));
    input.remember(source);
    const own = await runOwnCommand(this, source);
    if (own !== undefined) this.#status = own;
    else if (await this.#evaluate(source)) return 'leave';
    else if (!/^\s*jobs\b/.test(source)) this.#warned = false;
    return 'done';
  }

  #refuse(error: unknown): void {
    if (!(error instanceof Refusal)) throw error;
    say(error.message);
    this.#status = 1;
  }

  #mayLeave(): boolean {
    const workers = this.shell.workers();
    if (this.#warned || workers.length === 0 || !this.#input.interactive) return true;
    this.#warned = true;
    say('work is still running. Exit again to stop it, or disown it first:');
    for (const worker of workers) console.error(describeWorker(worker));
    return false;
  }

  /** True when the source asked to leave. */
  async #evaluate(source: string): Promise<boolean> {
    const { interactive, history } = this.#input;
    const outcome = await evalTurn(this.shell, source, {
      io: { regime: 'inherit', jobControl: interactive, emptyStdin: !interactive },
      hooks: this.#hooks,
      interactive: { history },
      onWatch: (line) => this.#input.printAbove(printable(line)),
    });
    this.#render(outcome);
    // Each bash turn is a script of its own, so only in ral does `exit` mean the REPL.
    return this.language === 'ral' && outcome.kind === 'runtime' && outcome.result.type === 'exit';
  }

  #render(outcome: TurnOutcome): void {
    const result = outcome.kind === 'runtime' ? outcome.result : undefined;
    const left = outcome.workers.flatMap(({ id }) => this.shell.worker(id) ?? []);
    this.#status = outcome.status ?? 0;
    if (outcome.cause === 'interrupt' || result?.type === 'stopped') console.error();
    sayProblems(undefined, outcome);
    if (result?.type === 'ok' && result.display) console.log(result.display.split('\n').map(printable).join('\n'));
    if (result?.type === 'stopped') this.jobs.add(left[0] as Worker);
    for (const worker of left) this.watched.add(worker);

    const survivors = this.#status === INTERRUPTED_STATUS && outcome.cause === 'interrupt' ? this.shell.workers() : [];
    if (survivors.length > 0) say('interrupted. These are still running, and Ctrl-\\ kills everything:');
    if (!this.#input.interactive) return;
    for (const worker of survivors.length > 0 ? survivors : left) console.error(describeWorker(worker));
  }

  #announceFinished(): void {
    for (const worker of this.shell.workers()) this.watched.add(worker);
    for (const worker of this.watched) {
      if (!worker.poll().done) continue;
      this.watched.delete(worker);
      this.jobs.delete(worker);
      if (this.#input.interactive) console.error(describeWorker(worker));
    }
  }
}

export async function runRepl(
  { rc, ...options }: ShellOptions & { rc: boolean },
  onShell?: (shell: Shell) => void,
): Promise<number> {
  const language = options.language ?? 'bash';
  const shell = createShell(options);
  onShell?.(shell);
  const hooks = await loadHooks();
  const input = process.stdin.isTTY && process.stdout.isTTY ? terminalInput(shell, language) : pipedInput();
  // With piped lines there is no prompt to come back to, so Ctrl-C ends the run.
  const shutdown = faceSignals(shell, (signal) => signal !== 'SIGINT' || !input.interactive);
  shutdown.signal.addEventListener('abort', () => input.close());
  // Between programs the terminal is ours, and Ctrl-Z would stop the REPL itself.
  if (input.interactive) process.on('SIGTSTP', () => shell.backend === 'portable' && sayNoCtrlZ());

  const repl = new Repl(shell, language, input, hooks);
  if (rc && language === 'bash' && input.interactive) await repl.startUp();
  const status = await repl.loop(() => shutdown.signal.aborted);
  input.close();
  await stopLeftovers(shell);
  return shutdown.status ?? status;
}
