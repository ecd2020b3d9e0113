import type { ChildCommand } from '../../machines/commands.ts';
import type { Exit, UntimedEvent } from '../../machines/events.ts';
import type { Id } from '../../machines/ids.ts';
import type { Leader } from '../backends/backend.ts';
import type { Clock } from '../clock.ts';
import { deferred } from '../deferred.ts';
import type { Feed } from '../output/feed.ts';
import type { Stream } from '../output/pump.ts';
import type { Followed } from '../processes/followed.ts';
import type { Launch } from './launch.ts';

export interface Supervision {
  readonly clock: Clock;
  report(event: UntimedEvent): void;
  /** Makes closing wait for this. */
  closeAfter(work: Promise<unknown>): void;
}

export interface ChildIo {
  /** Giving false closes the pipe. */
  readonly pump: { write(stream: Stream, chunk: Buffer): unknown };
  readonly feed?: Feed;
}

/** A process disowned as it starts may not have opened its script yet, so that is kept this long. */
const DISOWNED_START_MS = 250;

/** Joins one child machine to its enclosure and its streams. It carries out commands and decides nothing. */
export class Supervised {
  readonly #id: Id;
  readonly #launch: Launch;
  readonly #io: ChildIo;
  readonly #supervision: Supervision;
  readonly #classified = deferred<void>();
  readonly #drained = deferred<void>();
  #adopted = false;
  #exit: Exit | null = null;
  #startError: Error | undefined;

  constructor(id: Id, launch: Launch, io: ChildIo, supervision: Supervision) {
    this.#id = id;
    this.#launch = launch;
    this.#io = io;
    this.#supervision = supervision;
  }

  get pid(): number | undefined {
    return this.#launch.leader?.pid;
  }

  pids(): number[] {
    return this.#launch.enclosure.pids();
  }

  /** Delivers what it has written so far, where that can be done at once. */
  flush(): void {
    for (const stream of ['stdout', 'stderr'] as const) this.#launch.leader?.[stream]?.flush(() => {});
  }

  /** Its enclosure has been disposed of, or let go. */
  isOver = false;

  follow(pid: number): Followed | undefined {
    return this.#launch.enclosure.follow(pid);
  }

  connectStdin(): void {
    const stdin = this.#launch.leader?.stdin;
    if (stdin) this.#io.feed?.connect(stdin);
  }

  /** Each step is offered only by the result of the one before. The machine says when each is over. */
  async wait() {
    await this.#classified.promise;
    const collect = () => ({ exit: this.#exit, startError: this.#startError });
    return { drain: () => this.#drained.promise.then(() => ({ collect })) };
  }

  execute(command: ChildCommand): void {
    const { enclosure, leader } = this.#launch;
    switch (command.type) {
      case 'spawn':
        this.#spawn();
        return;
      case 'survey':
        enclosure.survey(command.when);
        return;
      case 'signal':
        enclosure.signal(command.signals, command.group, command.pids);
        return;
      case 'classify':
        this.#exit = command.exit;
        leader?.terminal?.takeBack();
        this.#classified.resolve();
        return;
      case 'takeTerminal':
        leader?.terminal?.takeBack();
        return;
      case 'lendTerminal':
        leader?.terminal?.lend();
        return;
      case 'drain':
        this.#drain();
        return;
      case 'dispose':
        this.isOver = true;
        // A child that was cancelled before its spawn may still have a process, started ahead.
        if (this.#adopted) this.#release(enclosure.dispose());
        else void this.#launch.discard();
        return;
      case 'letGo':
        this.isOver = true;
        this.#release(this.#letGo());
    }
  }

  #spawn(): void {
    const [id, launch] = [this.#id, this.#launch];
    const { report } = this.#supervision;
    // An exit that comes before the leader is adopted is reported then.
    launch.observer = { exited: () => {} };
    launch.enclosure.admit((members) => report({ type: 'child.surveyed', id, members }));
    if (launch.leader) this.#adopt(launch.leader);
    else {
      launch.start().then(
        (leader) => this.#adopt(leader),
        (error: Error) => {
          this.#startError = error;
          report({ type: 'child.failed', id });
        },
      );
    }
  }

  #adopt(leader: Leader): void {
    const id = this.#id;
    const { report } = this.#supervision;
    const { enclosure, exit } = this.#launch;
    const exited = (exit: Exit): void => report({ type: 'child.exited', id, exit });
    this.#launch.observer = {
      exited,
      quit: () => report({ type: 'signal.received', signal: 'SIGQUIT' }),
      stopped: (signal) => report({ type: 'child.stopped', id, signal }),
      continued: () => report({ type: 'child.continued', id }),
    };
    this.#adopted = true;
    leader.keepAlive(true);
    for (const stream of ['stdout', 'stderr'] as const) {
      const onData = (chunk: Buffer): unknown =>
        this.#io.pump.write(stream, chunk) === false && leader[stream]?.close();
      leader[stream]?.start(onData, () => enclosure.hurry());
    }
    report({ type: 'child.spawned', id, pid: leader.pid, terminal: enclosure.description.wiring.terminal !== false });
    if (exit) exited(exit);
  }

  #drain(): void {
    const { stdout, stderr, control } = this.#launch.leader ?? {};
    const readers = [stdout, stderr, control, this.#launch.enclosure.description.wiring.pty?.output].filter(
      (reader) => reader !== undefined,
    );
    let left = readers.length + 1;
    const done = (): void => {
      if (--left > 0) return;
      this.#launch.hangUp();
      this.#drained.resolve();
      this.#supervision.report({ type: 'child.drained', id: this.#id });
    };
    for (const reader of readers) reader.flush(done);
    done();
  }

  /** It may be disowned while it is still being started. */
  async #letGo(): Promise<void> {
    await this.#launch.start().catch(() => {});
    await this.#launch.enclosure.letGo();
    await new Promise<void>((resolve) => this.#supervision.clock.after(DISOWNED_START_MS, resolve));
  }

  #release(released: Promise<unknown>): void {
    this.#launch.observer = { exited: () => {} };
    this.#launch.hangUp();
    this.#supervision.closeAfter(released);
  }
}
