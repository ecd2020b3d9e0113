import {
  type Connection,
  controlDescriptor,
  type Program,
  type Pty,
  type TerminalSize,
  type Wiring,
} from '../effects/backends/backend.ts';
import { type Channel, DescriptorChannel, MemoryChannel, writerTo } from '../effects/channels.ts';
import type { Launch } from '../effects/children/launch.ts';
import { parseStatuses, pipelineProgram, type Stage } from '../effects/children/pipeline.ts';
import type { ChildIo, Supervised } from '../effects/children/supervised.ts';
import type { Setting } from '../effects/enclosures/enclosure.ts';
import type { Grant } from '../effects/grants/grant.ts';
import { Feed } from '../effects/output/feed.ts';
import { Pump, type Sink, type Stream } from '../effects/output/pump.ts';
import { shownPid } from '../effects/processes/inner-pids.ts';
import { OUR_FILES } from '../effects/sandbox/layout.ts';
import type { Sandbox } from '../effects/sandbox/sandbox.ts';
import { View } from '../effects/sandbox/view.ts';
import { Terminal } from '../effects/terminal/terminal.ts';
import { offerFirst } from '../effects/watching/limits.ts';
import type { Job, Prepared, ProcessPort, RunningChild, Streams } from '../languages/port.ts';
import type { Seat } from '../machines/commands.ts';
import type { ProcessInfo } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import type { Engine } from './engine.ts';
import { Observer, type Watcher } from './observer.ts';

/** Where a task's input comes from, and where its output goes. */
export interface StreamPlan {
  readonly stdin: 'null' | 'pipe' | 0;
  readonly output: 'pipe' | 'inherit';
  readonly shared?: readonly number[] | undefined;
  readonly mergeStderr: boolean;
  /** A pseudo-terminal takes the place of all three streams. */
  readonly terminal?: TerminalSize | undefined;
  readonly sink: Sink;
}

interface Starter {
  readonly id: Id;
  readonly seat: Seat;
  readonly grant: Grant;
  onEnd(listener: () => void): void;
}

/**
 * A new process shares the host's memory until its `execve`, and until then its out-of-memory score is the host's too.
 * So the score is raised only after this long.
 */
const SETTLING_MS = 10;

function connectionTo(channel: Channel): Connection {
  if (channel instanceof DescriptorChannel) return channel.end.forChild();
  return channel === MemoryChannel.nothing ? 'null' : 'pipe';
}

/** One task's streams, and the processes that it starts on them. */
export class TaskProcesses implements ProcessPort {
  readonly pump: Pump;
  readonly feed = new Feed();
  readonly terminal: Terminal | undefined;
  readonly observer: Watcher;
  #children: Supervised[] = [];
  readonly #engine: Engine;
  readonly #task: Starter;
  readonly #plan: StreamPlan;
  #sandbox: Sandbox | undefined;
  view = View.host;

  constructor(engine: Engine, task: Starter, plan: StreamPlan) {
    this.#engine = engine;
    this.#task = task;
    this.#plan = plan;
    this.observer = engine.settings.simulation?.watch(() => this.pids()) ?? new Observer(this);
    this.pump = new Pump(plan.sink, (bytes) => this.observer.stir(bytes));
    this.terminal = plan.terminal && new Terminal(plan.terminal);
  }

  get hasStdinPipe(): boolean {
    return this.#plan.stdin === 'pipe' && !this.terminal;
  }

  pids(): number[] {
    return this.#children.flatMap((child) => child.pids());
  }

  /** Delivers what its processes have written so far. */
  flush(): void {
    this.terminal?.pty?.output.flush(() => {});
    for (const child of this.#children) child.flush();
  }

  /** No more output is coming. */
  finish(): void {
    this.observer.close();
    this.terminal?.close();
    this.pump.end();
  }

  get setting(): Setting {
    return this.#settingOn(this.#pty());
  }

  get nextSetting(): Setting {
    const { terminal } = this.#plan;
    return this.#settingOn(terminal && this.#engine.supervisor.ptys.peek(this.view.root, terminal));
  }

  #pty(): Pty | undefined {
    const { terminal } = this;
    if (!terminal || terminal.pty) return terminal?.pty;
    const pty = this.#engine.supervisor.ptys.take(this.view.root, terminal.size);
    this.feed.connect(terminal.attach(pty, (chunk) => this.pump.write('stdout', chunk)));
    return pty;
  }

  #settingOn(pty: Pty | undefined): Setting {
    const peer = pty?.end.forChild();
    if (peer !== undefined)
      return {
        sandbox: this.#sandbox,
        wiring: { stdin: peer, stdout: peer, stderr: peer, shared: this.#plan.shared, terminal: false, pty },
      };
    const { stdin, output, shared } = this.#plan;
    const { grant } = this.#task;
    const [stdout, stderr] = output === 'inherit' ? [1, 2] : [output, output];
    return { sandbox: this.#sandbox, wiring: { stdin, stdout, stderr, shared, terminal: this.#terminalUnder(grant) } };
  }

  get controlDescriptor(): number {
    return controlDescriptor(this.#plan);
  }

  enter(cwd: string, files?: readonly string[]): Promise<void> | undefined {
    return this.#task.grant.confines ? this.#join(cwd, files) : undefined;
  }

  folders(): ReturnType<ProcessPort['folders']> {
    const host = this.#sandbox?.plan.folder ?? this.#engine.supervisor.scratch.directory();
    const files = { host, inside: this.#sandbox?.plan.grant.fs ? OUR_FILES : host };
    return { files, drop: this.#sandbox ? { host: `${host}/drop`, inside: `${files.inside}/drop` } : files };
  }

  /** By the pids that its commands can use. */
  shown(processes: readonly ProcessInfo[]): ProcessInfo[] {
    if (!this.#task.grant.confines) return [...processes];
    const byPid = new Map(processes.map((each) => [shownPid(each.pid), each]));
    return [...byPid].flatMap(([pid, each]) => (pid ? { ...each, pid } : []));
  }

  prepare(program: Program, setting: Setting): Prepared {
    return this.#engine.supervisor.prepare({ ...setting, name: program.argv[0], program });
  }

  start(process: Prepared): RunningChild {
    return this.#request(process as Launch, this, false);
  }

  async streams(): Promise<Streams> {
    const { stdin, output, mergeStderr } = this.#plan;
    const pty = this.#pty();
    if (pty) {
      const channel = new DescriptorChannel(pty.end, false);
      return { stdin: channel, stdout: channel, stderr: channel };
    }
    const owned = (channel: Channel): Channel => {
      this.#task.onEnd(() => channel.close());
      return channel;
    };
    const outlet = (stream: Stream, fd: 1 | 2): Channel =>
      output === 'inherit'
        ? owned(DescriptorChannel.ofHost(fd))
        : new MemoryChannel((bytes) => this.pump.write(stream, bytes));
    const stdout = outlet('stdout', 1);
    const outputs = { stdout, stderr: mergeStderr ? stdout : outlet('stderr', 2) };
    if (stdin !== 'pipe')
      return { ...outputs, stdin: stdin === 0 ? DescriptorChannel.ofHost(0) : MemoryChannel.nothing };
    const [reader, writer] = await this.#engine.supervisor.openPipe();
    this.feed.connect(writerTo(owned(writer)));
    return { ...outputs, stdin: owned(reader) };
  }

  startJob(job: Job): ReturnType<ProcessPort['startJob']> {
    const { stages, cwd, env, grant } = job;
    const stdin = connectionTo(job.stdin);
    const stderr = connectionTo(job.stderr);
    const wiring: Wiring = {
      stdin: stdin === 'pipe' ? 'null' : stdin,
      stdout: connectionTo(job.stdout),
      stderr: stderr === 'pipe' && job.stderr === job.stdout ? 'stdout' : stderr,
      shared: this.#plan.shared,
      terminal: this.#terminalUnder(grant),
      pty: this.terminal?.pty,
    };
    const [first] = stages as [Stage];
    const launch = this.#engine.supervisor.prepare({
      name: stages.map(({ argv }) => argv[0]).join(' | '),
      program:
        stages.length > 1
          ? pipelineProgram(stages, { cwd, env }, wiring)
          : { path: first.path as string, argv: first.argv, cwd, env, control: false },
      wiring,
      sandbox: grant.confines
        ? this.#engine.supervisor.sandboxes.for(
            grant,
            cwd,
            stages.flatMap(({ path }) => path ?? []),
          )
        : undefined,
    });
    const pump: ChildIo['pump'] = { write: (stream, bytes) => (job[stream] as MemoryChannel).onData(bytes) };
    const child = this.#request(launch, { pump }, job.shielded);
    setTimeout(() => offerFirst(child.pids()), SETTLING_MS).unref();
    return Object.assign(child, { stageStatuses: async () => parseStatuses((await launch.receive()).text) });
  }

  async #join(cwd: string, files: readonly string[] | undefined): Promise<void> {
    const { supervisor } = this.#engine;
    const { grant } = this.#task;
    await supervisor.guarded();
    const sandbox = supervisor.sandboxes.for(grant, cwd, files);
    this.#sandbox = sandbox;
    sandbox.enter(this);
    this.#task.onEnd(() => sandbox.leave(this));
    this.view = new View(`/proc/self/fd/${(await sandbox.freshDoor()).root}`, grant);
  }

  /** With the host's terminal, a confined program could type into its user's shell. */
  #terminalUnder(grant: Grant): Wiring['terminal'] {
    const { terminal } = this.#task.seat;
    return terminal && !grant.confines && this.#engine.settings.backend.ownsTerminal() && terminal;
  }

  #request(launch: Launch, io: ChildIo, shielded: boolean): Supervised {
    const engine = this.#engine;
    const child = engine.mint('child');
    const running = engine.supervisor.enlist(child, launch, io);
    this.#children = [...this.#children.filter(({ isOver }) => !isOver), running];
    const { name } = launch.enclosure.description;
    engine.dispatch({ type: 'task.childRequested', id: this.#task.id, child, name, ...(shielded && { shielded }) });
    return running;
  }
}
