import type { Connection, Wiring } from '../effects/backends/backend.ts';
import { type Channel, DescriptorChannel, MemoryChannel, writerTo } from '../effects/channels.ts';
import type { Launch } from '../effects/children/launch.ts';
import { parseStatuses, pipelineProgram } from '../effects/children/pipeline.ts';
import type { ChildIo } from '../effects/children/supervised.ts';
import { Grant } from '../effects/grants/grant.ts';
import { Feed } from '../effects/output/feed.ts';
import { Pump, type Sink, type Stream } from '../effects/output/pump.ts';
import {
  type Compiled,
  type Diagnostic,
  type Evaluation,
  type Job,
  type Prepared,
  type Program,
  type RunningChild,
  type Source,
  type Streams,
  type TaskPort,
  TurnError,
} from '../languages/port.ts';
import type { Id } from '../machines/ids.ts';
import type { Core } from './core.ts';
import type { Worker } from './worker.ts';

export interface TaskPlan extends Pick<TaskPort, 'foreground' | 'mergeStderr' | 'watch' | 'surface'> {
  readonly id: Id;
  compile(task: TaskPort): Promise<Compiled>;
  /** Asked for when the task starts, since relative paths depend on the turns before it. */
  grant(): Grant;
  readonly stdin: 'null' | 'pipe' | 0;
  readonly output: 'pipe' | 'inherit';
  readonly workerLifetimeMs: number | null;
  readonly sink: Sink;
}

const LABEL_LENGTH = 120;

/** The start of a source, on one line, to name it in the journal and in lists of workers. */
export function labelOf({ bytes, path }: Pick<Source, 'bytes'> & Partial<Source>): string {
  const text = path ?? bytes.toString('utf8', 0, 8 * LABEL_LENGTH);
  const characters = [...text.replace(/[\s\p{Cc}]+/gu, ' ').trim()];
  return characters.length > LABEL_LENGTH ? `${characters.slice(0, LABEL_LENGTH - 1).join('')}…` : characters.join('');
}

function failed(error: unknown): Evaluation {
  const status = error instanceof TurnError ? error.status : 1;
  return { result: { type: 'error', status, message: (error as Error).message }, signal: null };
}

function connectionTo(channel: Channel): Connection {
  if (channel instanceof DescriptorChannel) return channel.end.forChild();
  return channel === MemoryChannel.nothing ? 'null' : 'pipe';
}

/** The evaluation of one source. A turn may hand it to a worker while it runs. */
export class Task implements TaskPort {
  readonly pump: Pump;
  readonly feed = new Feed();
  readonly mergeStderr: boolean;
  readonly watch: TaskPort['watch'];
  readonly diagnostics: Diagnostic[] = [];
  /** The workers that it has spawned and that are still running. */
  readonly spawned = new Set<Worker>();
  grant = Grant.ambient;
  foreground: boolean;
  /** Where its next program goes, if the host has a terminal. */
  wantsTerminal: Wiring['terminal'] = false;
  /** The signal, while it is a stopped job. */
  stoppedBy: string | null = null;
  cancelled = false;
  compiled: Compiled | undefined;
  evaluation: Evaluation | undefined;

  readonly #core: Core;
  readonly #plan: TaskPlan;
  readonly #listeners: Record<'cancel' | 'pierce' | 'end', (() => void)[]> = { cancel: [], pierce: [], end: [] };

  constructor(core: Core, plan: TaskPlan) {
    this.#core = core;
    this.#plan = plan;
    this.foreground = plan.foreground;
    this.mergeStderr = plan.mergeStderr;
    this.watch = plan.watch;
    this.pump = new Pump(plan.sink);
  }

  get terminal(): boolean {
    return this.#terminalPlace() !== false;
  }

  get surface(): TaskPort['surface'] {
    return this.foreground ? this.#plan.surface : undefined;
  }

  /** What goes wrong around the source, such as a missing bash, is the result of a turn that ran. */
  async compile(): Promise<void> {
    const { id } = this.#plan;
    try {
      this.grant = this.#plan.grant();
      this.compiled = await this.#plan.compile(this);
    } catch (error) {
      this.compiled = { kind: 'program', singleCommand: false, evaluate: () => Promise.reject(error) };
    }
    const { compiled } = this;
    if (compiled.kind === 'static' && !this.cancelled) this.diagnostics.push(...compiled.diagnostics);
    if (compiled.kind === 'static') this.#core.engine.dispatch({ type: 'task.rejected', id });
    else this.#core.engine.dispatch({ type: 'task.compiled', id, ...(compiled.shields && { shields: true }) });
  }

  async evaluate(): Promise<void> {
    if (this.compiled?.kind === 'program') this.evaluation = await this.compiled.evaluate().catch(failed);
    this.#core.engine.dispatch({ type: 'task.evaluated', id: this.#plan.id });
  }

  cancel(): void {
    this.cancelled = true;
    this.#notify('cancel');
  }

  pierce(): void {
    this.#notify('pierce');
  }

  /** Its processes have been disowned. Whatever of it runs in the host stops, with no cleanups. */
  abandon(): void {
    this.feed.end();
    this.pierce();
    if (this.compiled?.kind === 'program' && this.compiled.shields) this.cancel();
  }

  /** Tidying up can wait until the caller has its result. */
  end(): void {
    this.feed.end();
    if (this.#listeners.end.length > 0) setImmediate(() => this.#notify('end'));
  }

  onCancel(listener: () => void): void {
    this.#listeners.cancel.push(listener);
  }

  onPierce(listener: () => void): void {
    this.#listeners.pierce.push(listener);
  }

  onEnd(listener: () => void): void {
    this.#listeners.end.push(listener);
  }

  prepare(program: Program, files: { read: string[]; write: string[] }): Prepared {
    return this.#core.engine.supervisor.prepare(program.argv[0], program, this.#wiring(), this.grant, files);
  }

  accepts(process: Prepared): boolean {
    const { usable, wiring, identity } = process as Launch;
    const { stdin, stdout, terminal } = this.#wiring();
    const wired = wiring.stdin === stdin && wiring.stdout === stdout && wiring.terminal === terminal;
    return usable && wired && identity.sandboxKey === this.grant.sandboxKey;
  }

  start(process: Prepared): RunningChild {
    return this.#start(process as Launch, this, false);
  }

  async streams(): Promise<Streams> {
    const { stdin, output } = this.#plan;
    const owned = (channel: Channel): Channel => {
      this.onEnd(() => channel.close());
      return channel;
    };
    const outlet = (stream: Stream, fd: 1 | 2): Channel =>
      output === 'inherit'
        ? owned(DescriptorChannel.ofHost(fd))
        : new MemoryChannel((bytes) => this.pump.write(stream, bytes));
    const stdout = outlet('stdout', 1);
    const outputs = { stdout, stderr: this.mergeStderr ? stdout : outlet('stderr', 2) };
    if (stdin !== 'pipe')
      return { ...outputs, stdin: stdin === 0 ? DescriptorChannel.ofHost(0) : MemoryChannel.nothing };
    const [reader, writer] = await this.#core.engine.supervisor.openPipe();
    this.feed.connect(writerTo(owned(writer)));
    return { ...outputs, stdin: owned(reader) };
  }

  startJob(job: Job): ReturnType<TaskPort['startJob']> {
    const { stages, cwd, env } = job;
    const [first] = stages as [Job['stages'][number]];
    const program =
      stages.length > 1
        ? pipelineProgram(stages, { cwd, env })
        : { path: first.path as string, argv: first.argv, cwd, env, control: false };
    const [stdin, stdout, stderr] = [job.stdin, job.stdout, job.stderr].map(connectionTo) as [
      Connection,
      Connection,
      Connection,
    ];
    const joined = stderr === 'pipe' && job.stderr === job.stdout;
    const wiring: Wiring = {
      stdin: stdin === 'pipe' ? 'null' : stdin,
      stdout,
      stderr: joined ? 'stdout' : stderr,
      terminal: this.#terminalPlace(),
    };
    const name = stages.map(({ argv }) => argv[0]).join(' | ');
    const files = { read: stages.flatMap(({ path }) => path ?? []), write: [] };
    const launch = this.#core.engine.supervisor.prepare(name, program, wiring, job.grant as Grant, files);
    const pump: ChildIo['pump'] = { write: (stream, bytes) => (job[stream] as MemoryChannel).onData(bytes) };
    const child = this.#start(launch, { pump }, job.shielded);
    return Object.assign(child, { stageStatuses: async () => parseStatuses((await launch.receive()).text) });
  }

  spawnWorker(
    name: string,
    grant: Grant,
    evaluate: (task: TaskPort) => Promise<Evaluation>,
  ): ReturnType<TaskPort['spawnWorker']> {
    const { workerLifetimeMs, watch } = this.#plan;
    const worker = this.#core.spawn(labelOf({ bytes: Buffer.from(name) }), workerLifetimeMs, {
      compile: async (task) => ({
        kind: 'program',
        singleCommand: false,
        shields: true,
        evaluate: () => evaluate(task),
      }),
      grant: () => grant,
      stdin: 'null',
      mergeStderr: false,
      workerLifetimeMs,
      watch,
    });
    if (this.foreground) this.spawned.add(worker);
    const ended = worker.wait().then(({ error }) => {
      this.spawned.delete(worker);
      return error;
    });
    return { ended, cancel: () => void worker.cancel() };
  }

  #terminalPlace(): Wiring['terminal'] {
    const { backend } = this.#core.engine.settings;
    return this.wantsTerminal && !this.grant.confines && backend.ownsTerminal() && this.wantsTerminal;
  }

  #wiring(): Wiring {
    const { stdin, output } = this.#plan;
    const [stdout, stderr] = output === 'inherit' ? [1, 2] : [output, output];
    return { stdin, stdout, stderr, terminal: this.#terminalPlace() };
  }

  #start(launch: Launch, io: ChildIo, shielded: boolean): RunningChild {
    const { engine } = this.#core;
    const child = engine.mint('child');
    const running = engine.supervisor.enlist(child, launch, io);
    const { name } = launch.identity;
    engine.dispatch({ type: 'task.childRequested', id: this.#plan.id, child, name, ...(shielded && { shielded }) });
    return running;
  }

  #notify(moment: 'cancel' | 'pierce' | 'end'): void {
    for (const listener of this.#listeners[moment].splice(0)) listener();
  }
}
