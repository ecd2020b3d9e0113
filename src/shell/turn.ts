import type { Grant } from '../effects/grants/grant.ts';
import { BoundedBuffer } from '../effects/output/bounded-buffer.ts';
import type { Stream } from '../effects/output/pump.ts';
import { layTripwire } from '../effects/sandbox/tripwire.ts';
import type { Compiled, Evaluation, Source } from '../languages/port.ts';
import type { OwnerCommand, ScopeCommand } from '../machines/commands.ts';
import type { Hook } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import { strongest } from '../machines/scope/cause.ts';
import type { Core } from './core.ts';
import type { Performer } from './engine.ts';
import {
  type CaptureOptions,
  type Command,
  captureFrame,
  checkFrame,
  type Frame,
  type HookContext,
  isHostStdin,
  sourceOf,
} from './frame.ts';
import { labelOf } from './label.ts';
import { duration, overlay, terminalSize } from './options.ts';
import {
  callSafely,
  endingOf,
  rejectionsOf,
  resultOf,
  statusOf,
  stoppedBy,
  type Turn,
  type TurnOutcome,
  threw,
  warning,
} from './outcome.ts';
import { Task } from './task.ts';
import { causeOf, onAbort, Token } from './token.ts';
import type { Worker } from './worker.ts';
import type { Place } from './workforce.ts';

/** The one evaluator. It submits a turn to the machines, and then only does as they command. */
export async function submitTurn(
  core: Core,
  source: Command | Uint8Array,
  frame: Frame,
  caller?: Place & { grant: Grant },
): Promise<TurnOutcome> {
  checkFrame(frame);
  const checked = sourceOf(source, frame);
  const place = caller ?? core.placeUnder(frame.scope);
  return new Promise((settle) => new TurnPerformer(core, checked, frame, caller?.grant, settle).submit(place));
}

/** A caller that shows only the streams must still learn why nothing ran, as it would from `bash -c`. */
export function plainTurn(outcome: TurnOutcome, { mergeStderr, encoding }: CaptureOptions): Turn {
  const {
    result: _result,
    evalStatus: _evalStatus,
    singleCommand: _singleCommand,
    ...turn
  } = outcome as Extract<TurnOutcome, { kind: 'runtime' }>;
  if (!turn.error || turn.cause || turn.stdout.length + turn.stderr.length > 0) return turn;
  const said = `${turn.error}\n`;
  return { ...turn, [mergeStderr ? 'stdout' : 'stderr']: encoding === 'buffer' ? Buffer.from(said) : said };
}

function withoutRunning(compiled: Compiled): Compiled {
  if (compiled.kind === 'static') return compiled;
  const evaluate = async (): Promise<Evaluation> => {
    await compiled.discard?.();
    return { result: { type: 'ok', value: null, ...compiled.describe?.() }, signal: null };
  };
  return { ...compiled, evaluate };
}

class TurnPerformer implements Performer {
  readonly #id: Id;
  readonly #core: Core;
  readonly #source: Source;
  readonly #frame: Frame;
  readonly #capture: CaptureOptions;
  readonly #settle: (outcome: TurnOutcome) => void;
  readonly #task: Task;
  readonly #token = new Token();
  readonly #buffers: Record<Stream, BoundedBuffer>;
  readonly #label: string;
  /** A hook's nested turn does not, as a prompt command does not change `$?`. */
  readonly #setsStatus: boolean;
  /** The workers that its source has spawned, and that are still running. */
  readonly #spawned = new Set<Worker>();
  #startCwd = '';
  #tripwire: (() => string[]) | undefined;
  #heir: Worker | undefined;
  #outcome: TurnOutcome | undefined;
  readonly #onText: CaptureOptions['onOutput'];
  #unfollow: (() => void) | undefined;

  constructor(
    core: Core,
    source: Source,
    frame: Frame,
    ceiling: Grant | undefined,
    settle: (outcome: TurnOutcome) => void,
  ) {
    const { engine } = core;
    const { maxOutputBytes } = engine.settings;
    this.#id = engine.mint('turn');
    this.#core = core;
    this.#source = source;
    this.#frame = frame;
    this.#settle = settle;
    this.#label = labelOf({ bytes: source.bytes, path: frame.interactive?.startup ?? source.path });
    this.#setsStatus = !ceiling && !frame.checkOnly;
    this.#buffers = { stdout: new BoundedBuffer(maxOutputBytes), stderr: new BoundedBuffer(maxOutputBytes) };

    const inherits = frame.io.regime === 'inherit';
    this.#capture = inherits ? { stdin: frame.io.emptyStdin ? undefined : { from: 'host' } } : frame.io;
    const { stdin, mergeStderr = false, onOutput, terminal, yieldOnInput } = this.#capture;
    const env = overlay(frame.env, terminal);
    this.#onText = onOutput && this.#guarded('onOutput', onOutput);
    const watch = frame.onWatch && this.#guarded('onWatch', frame.onWatch);
    this.#task = new Task(engine, this.#id, {
      compile: async (task) => {
        this.#startCwd = core.interpreter.cwd;
        this.#tripwire = layTripwire(task.grant);
        const compiled = await core.interpreter.compile(
          { env, lastStatus: core.lastStatus, interactive: frame.interactive, ...source },
          task,
        );
        return frame.checkOnly ? withoutRunning(compiled) : compiled;
      },
      grant: () => (ceiling ?? core.grant).narrow(frame.capabilities, core.interpreter.cwd),
      shellGrant: core.grant,
      spawnWorker: core.workforce.spawner(
        duration('workerLifetimeMs', frame.workerLifetimeMs),
        watch,
        frame.limits,
        this.#spawned,
      ),
      limits: frame.limits,
      terminal: terminalSize(terminal),
      watch,
      surface: this.#capture.onSurface && this.#guarded('onSurface', this.#capture.onSurface),
      // Tools such as ripgrep read stdin whenever it is a pipe, so empty means /dev/null.
      stdin: isHostStdin(stdin) ? 0 : stdin === undefined && !yieldOnInput ? 'null' : 'pipe',
      output: inherits ? 'inherit' : 'pipe',
      shared: frame.script?.descriptors,
      mergeStderr,
      sink: (stream, bytes) => this.#onOutput(mergeStderr ? 'stdout' : stream, bytes),
    });
    if (typeof stdin === 'string' || stdin instanceof Uint8Array) this.#task.processes.feed.write(stdin);
    if (terminal && isHostStdin(stdin)) this.#task.onEnd(this.#task.processes.feed.follow(process.stdin));
    else if (!yieldOnInput && !(terminal && stdin === undefined)) this.#task.processes.feed.end();
  }

  submit({ parent, cause }: Place): void {
    const id = this.#id;
    const { engine } = this.#core;
    const { io, signal, hooks, timeoutMs, workerLifetimeMs } = this.#frame;
    engine.performers.set(id, this);
    this.#unfollow =
      signal &&
      onAbort(signal, () => engine.dispatch({ type: 'scope.cancelled', id, cause: causeOf(signal) ?? 'explicit' }));
    engine.dispatch({
      type: 'turn.submitted',
      id,
      shell: this.#core.id,
      parent,
      cause: strongest(cause, causeOf(signal)),
      label: this.#label,
      hooks: hooks !== undefined,
      ...(io.regime === 'inherit' && io.jobControl && { jobControl: true }),
      ...(io.regime === 'inherit' && !this.#core.isFork && { terminal: true }),
      ...(this.#capture.yieldOnInput && { yieldOnInput: true }),
      timeoutMs: duration('timeoutMs', timeoutMs),
      yieldAfterMs: duration('yieldAfterMs', this.#capture.yieldAfterMs),
      workerLifetimeMs: duration('workerLifetimeMs', workerLifetimeMs),
    });
  }

  perform(command: OwnerCommand | ScopeCommand): void {
    const { engine, workforce } = this.#core;
    switch (command.type) {
      case 'announce':
        if (!this.#heir) this.#task.noteCause(command.cause);
        this.#token.raise(command.cause);
        break;
      case 'runHook':
        void this.#runHook(command.hook);
        break;
      case 'handOver':
        this.#heir = workforce.adopt(command.heir, this.#label, this.#task);
        break;
      case 'collect':
        this.#outcome = this.#collect(command);
        engine.dispatch({ type: 'turn.collected', id: this.#id });
        break;
      case 'settle':
        this.#finish(this.#outcome as TurnOutcome);
        break;
    }
  }

  #onOutput(stream: Stream, bytes: Buffer): void {
    this.#buffers[stream].write(bytes);
    this.#onText?.(bytes.toString(), stream);
  }

  /** The callback goes on being called after a throw, and only its first throw is reported. */
  #guarded<Args extends unknown[]>(name: string, callback: (...args: Args) => unknown): (...args: Args) => void {
    let reported = false;
    const onError = (error: unknown): void => {
      if (!reported) this.#task.warnings.push(threw(name, error));
      reported = true;
    };
    return (...args) => callSafely(() => callback(...args), onError);
  }

  #collect(verdict: Extract<OwnerCommand, { type: 'collect' }>): TurnOutcome {
    const task = this.#task;
    const kind = verdict.kind === 'stopped' ? 'runtime' : verdict.kind;
    const evaluation = verdict.stoppedBy
      ? stoppedBy(verdict.stoppedBy)
      : kind === 'runtime'
        ? task.evaluation
        : undefined;
    const problem = evaluation?.install?.();
    if (problem) task.warnings.push(problem);
    task.warnings.push(...(this.#tripwire?.() ?? []).map(warning));
    if (!this.#heir) task.processes.finish();

    const [stdout, stderr] = [this.#kept('stdout'), this.#kept('stderr')];
    const result = resultOf(verdict.cause, evaluation);
    const turn = {
      kind,
      ...endingOf(kind, verdict, evaluation, [...rejectionsOf(kind, task.compiled), ...task.warnings]),
      ...(verdict.cause && task.findings),
      stdout: stdout.text,
      stderr: stderr.text,
      omittedBytes: stdout.omittedBytes + stderr.omittedBytes,
      value: result?.type === 'ok' ? result.value : null,
      cwd: this.#core.interpreter.cwd,
      workers: [...(this.#heir ? [this.#heir] : []), ...this.#spawned].map((worker) => worker.info()),
    };
    if (kind !== 'skipped' && this.#setsStatus) this.#core.lastStatus = turn.status ?? 0;
    if (kind !== 'runtime' || !result) return turn as TurnOutcome;
    const singleCommand = task.compiled?.kind === 'program' && task.compiled.singleCommand;
    return { ...turn, result, evalStatus: statusOf(result), singleCommand } as TurnOutcome;
  }

  #kept(stream: Stream): { text: string | Buffer; omittedBytes: number } {
    const buffer = this.#buffers[stream];
    return this.#capture.encoding === 'buffer' ? buffer.readBytes() : buffer.read();
  }

  #finish(outcome: TurnOutcome): void {
    const { engine } = this.#core;
    engine.performers.delete(this.#id);
    this.#unfollow?.();
    if (!this.#heir) this.#task.end({ tidy: true });
    engine.journal.flush();
    this.#settle({
      ...outcome,
      diagnostics: [...new Set([...outcome.diagnostics, ...this.#task.warnings.splice(0), ...engine.takeWarnings()])],
    });
  }

  /** A nested turn ends before the callback counts as returned, awaited or not. */
  async #runHook(hook: Hook): Promise<void> {
    const nested: Promise<unknown>[] = [];
    let open = true;
    const evalTurn: HookContext['evalTurn'] = (source, frame) => {
      if (!open) return Promise.reject(new Error('a nested turn must be started before its callback returns'));
      const turn = submitTurn(this.#core, source, frame, {
        parent: this.#id,
        cause: this.#token.cause,
        grant: this.#task.grant,
      });
      nested.push(turn);
      return turn;
    };
    const context: HookContext = {
      source: this.#source.bytes.toString(),
      signal: this.#token.signal,
      evalTurn,
      run: async (source, options = {}) => plainTurn(await evalTurn(source, captureFrame(options)), options),
    };
    const call = async (name: string, callback: () => unknown): Promise<void> => {
      try {
        await callback();
      } catch (error) {
        this.#task.warnings.push(threw(name, error));
      }
      while (nested.length > 0) await Promise.allSettled(nested.splice(0));
    };

    const { hooks } = this.#frame;
    const outcome = this.#outcome as TurnOutcome;
    if (hook === 'preExec') await call('preExec', () => hooks?.preExec?.(context));
    else {
      const change = { from: this.#startCwd, to: outcome.cwd };
      if (change.from !== change.to) await call('chpwd', () => hooks?.chpwd?.(change, context));
      await call('postExec', () => hooks?.postExec?.(outcome, context));
    }
    open = false;
    this.#core.engine.dispatch({ type: 'turn.hookReturned', id: this.#id, hook });
  }
}
