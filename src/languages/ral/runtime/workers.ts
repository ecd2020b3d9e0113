import type { Evaluation, Streams, TaskPort, WorkerPort } from '../../port.ts';
import { diagnosticAt } from '../syntax/source.ts';
import { Call, Closure, PRINTS, type Site, type Steps } from './code.ts';
import { type Context, enterSandbox, Run } from './context.ts';
import { type Completion, Fiber } from './fiber.ts';
import { Cancelled, Exit, Failure, type Value } from './values.ts';

const BUFFERED_BYTES = 16 * 2 ** 20;
const LONGEST_WATCHED_LINE = 64 * 1024;
const CANCELLED_STATUS = 130;

let finishes = 0;

type Stream = 'stdout' | 'stderr';

/** How a turn or a worker ended, in the port's terms. `brief` leaves out the source line. */
export function evaluationOf(completion: Completion, brief = false): Evaluation {
  const { unwind } = completion;
  if (!unwind) return { result: { type: 'ok', value: null }, signal: null };
  if (unwind instanceof Exit) return { result: { type: 'exit', status: unwind.status }, signal: null };
  const { status, message, at, hint } =
    unwind instanceof Failure ? unwind : new Failure('cancelled', { status: CANCELLED_STATUS });
  if (at && !brief)
    return { result: { type: 'error', status, message }, signal: null, diagnostic: diagnosticAt(at, message, hint) };
  return { result: { type: 'error', status, message: hint ? `${message} (${hint})` : message }, signal: null };
}

/** Cuts a stream into whole lines for `watch`. Call it with nothing at the end. */
function lineSplitter(emit: (line: string) => void): (bytes?: Buffer) => void {
  const decoder = new TextDecoder();
  let rest = '';
  return (bytes) => {
    const lines = (rest + decoder.decode(bytes, { stream: bytes !== undefined })).split('\n');
    rest = lines.pop() as string;
    if (rest && (!bytes || rest.length > LONGEST_WATCHED_LINE)) [lines[lines.length], rest] = [rest, ''];
    for (const line of lines) emit(line);
  };
}

/** A block that runs under the durable root. Its result lives here, not in the engine's state. */
export class Handle {
  readonly settled: Promise<void>;
  readonly output: Record<Stream, { write(bytes: Buffer): void; bytes(): Buffer }>;
  /** Undefined while it runs. `order` tells which of two finished first. */
  outcome: { readonly value: Value; readonly failure: Failure | undefined; readonly order: number } | undefined;
  /** By `cancel` or `race`. */
  cancelled = false;
  readonly #port: WorkerPort;
  #settle!: () => void;

  /** With a label, its lines go to the host's `watch`. */
  constructor({ fiber, at }: Site, block: Value, label?: string) {
    const { run, env, grant, place } = fiber.context;
    const { system } = run;
    const { cwd } = place;
    this.output = { stdout: system.boundedBuffer(BUFFERED_BYTES), stderr: system.boundedBuffer(BUFFERED_BYTES) };
    this.settled = new Promise((resolve) => {
      this.#settle = resolve;
    });

    const evaluate = async (task: TaskPort): Promise<Evaluation> => {
      await enterSandbox(task, cwd);
      const own = new Run(system, task, run.basePath);
      const context: Context = {
        run: own,
        stop: own.cancel,
        place: { cwd },
        env,
        grant,
        ...this.#tee(own, await task.processes.streams(), label),
      };
      const completion = await new Fiber(context, new Call(block, [], PRINTS)).ended;
      const { unwind } = completion;
      if (unwind instanceof Exit)
        this.#finish(
          null,
          unwind.status
            ? new Failure(`the worker exited with status ${unwind.status}`, { status: unwind.status, at })
            : undefined,
        );
      else if (!(unwind instanceof Cancelled))
        this.#finish(unwind ? null : completion.value, unwind as Failure | undefined);
      return evaluationOf(completion);
    };
    const source = block instanceof Closure ? block.code.at : at;
    const name =
      label ??
      (!source || source.text.builtIn
        ? 'par'
        : source.text.content.slice(source.start, Math.min(source.end, source.start + 500)));
    this.#port = run.task.spawnWorker(name, grant, evaluate);
    void this.#port.ended.then((why) =>
      this.#finish(null, new Failure(`the worker was stopped: ${why}`, { status: CANCELLED_STATUS, at })),
    );
  }

  /** Resolves once its processes are dead. A finished worker is left alone. */
  cancel(): Promise<unknown> | undefined {
    if (this.outcome) return undefined;
    this.cancelled = true;
    this.#port.cancel();
    return this.#port.ended;
  }

  requireNotCancelled(): void {
    if (this.cancelled) throw new Failure('the worker was cancelled');
  }

  *result(): Steps {
    if (!this.outcome) yield { promise: this.settled };
    this.requireNotCancelled();
    if (this.outcome?.failure) throw this.outcome.failure;
    return new Map([['value', this.outcome?.value ?? null], ...this.captured()]);
  }

  captured(): [string, Value][] {
    return (['stdout', 'stderr'] as const).map((stream) => [stream, this.output[stream].bytes()]);
  }

  #finish(value: Value, failure: Failure | undefined): void {
    this.outcome ??= { value, failure, order: finishes++ };
    this.#settle();
  }

  /** Output goes to this handle, and to the engine's log of the worker. */
  #tee({ system, task }: Run, streams: Streams, label: string | undefined): Streams {
    const outlet = (stream: Stream) => {
      const prefix = `[${label}${stream === 'stderr' ? ':err' : ''}] `;
      const watch = label === undefined ? undefined : lineSplitter((line) => task.watch?.(prefix + line));
      if (watch) void this.settled.then(() => watch());
      return system.sink((bytes) => {
        if (watch) watch(bytes);
        else this.output[stream].write(bytes);
        streams[stream].tryWrite(bytes);
      });
    };
    return { stdin: streams.stdin, stdout: outlet('stdout'), stderr: outlet('stderr') };
  }
}
