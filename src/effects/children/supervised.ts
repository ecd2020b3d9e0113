import { setImmediate as nextTurnOfLoop, setTimeout as sleep } from 'node:timers/promises';
import type { ChildCommand } from '../../machines/commands.ts';
import type { Exit, UntimedEvent } from '../../machines/events.ts';
import type { Id } from '../../machines/ids.ts';
import { type Leader, type Reader, sendSignal } from '../backends/backend.ts';
import type { Feed } from '../output/feed.ts';
import type { Stream } from '../output/pump.ts';
import { SYSTEM_PATH } from '../processes/ps-table.ts';
import { Surveyor } from '../processes/surveyor.ts';
import type { ProcessRow } from '../processes/table.ts';
import { Tree } from '../processes/tree.ts';
import type { Launch, Launcher } from './launch.ts';

export interface Supervision extends Launcher {
  report(event: UntimedEvent): void;
}

export interface ChildIo {
  /** Giving false closes the pipe. */
  readonly pump: { write(stream: Stream, chunk: Buffer): unknown };
  readonly feed?: Feed;
}

function deferred(): { promise: Promise<void>; resolve: () => void } {
  let resolve!: () => void;
  const promise = new Promise<void>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** A process disowned as it starts may not have opened its script yet, so that is kept this long. */
const DISOWNED_START_MS = 250;

const nothing = (): void => {};

/** The real process behind one child machine. It carries out commands and decides nothing. */
export class Supervised {
  readonly #id: Id;
  readonly #launch: Launch;
  readonly #io: ChildIo;
  readonly #supervision: Supervision;
  readonly #classified = deferred();
  readonly #drained = deferred();
  #surveyor: Surveyor | undefined;
  #exit: Exit | null = null;
  #startError: Error | undefined;

  constructor(id: Id, launch: Launch, io: ChildIo, supervision: Supervision) {
    this.#id = id;
    this.#launch = launch;
    this.#io = io;
    this.#supervision = supervision;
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
    switch (command.type) {
      case 'spawn':
        this.#spawn();
        return;
      case 'survey':
        this.#surveyor?.survey(command.when);
        return;
      case 'signal':
        for (const signal of command.signals) {
          if (command.group !== null) sendSignal({ group: command.group }, signal);
          for (const pid of command.pids) sendSignal({ pid }, signal);
        }
        return;
      case 'classify':
        this.#exit = command.exit;
        this.#launch.leader?.terminal?.takeBack();
        this.#classified.resolve();
        return;
      case 'takeTerminal':
        this.#launch.leader?.terminal?.takeBack();
        return;
      case 'lendTerminal':
        this.#launch.leader?.terminal?.lend();
        return;
      case 'drain':
        this.#drain();
        return;
      case 'dispose':
        this.#dispose();
        return;
      case 'letGo':
        this.#supervision.closeAfter(this.#letGo());
    }
  }

  #spawn(): void {
    // Before the process can start anything, so that no descendant predates the scanner.
    const scanner = this.#supervision.table.scanner();
    const adopt = (leader: Leader): void => this.#adopt(leader, new Tree(scanner, leader.pid, this.#traces(leader)));
    const { leader } = this.#launch;
    if (leader) adopt(leader);
    else {
      this.#launch.start().then(adopt, (error: Error) => {
        this.#startError = error;
        this.#supervision.report({ type: 'child.failed', id: this.#id });
      });
    }
  }

  #traces({ pipeLinks, terminal }: Leader) {
    return { mark: this.#launch.mark, pipeLinks, bystander: () => terminal?.sentinel };
  }

  #adopt(leader: Leader, tree: Tree): void {
    const id = this.#id;
    const { backend, guardian, table, report } = this.#supervision;
    const onSurvey = (rows: readonly ProcessRow[]): void => {
      // An empty tree is about to be disposed of, which tells the guardian once the caller has its result.
      if (!tree.pinned && rows.length > 0) guardian.forgetSession(leader.pid);
      const members = rows.map(({ pid, name, group }) => ({ pid, name, grouped: tree.pinned && group === leader.pid }));
      report({ type: 'child.surveyed', id, members });
    };
    const exited = (exit: Exit): void => {
      tree.leaderReaped();
      report({ type: 'child.exited', id, exit });
    };
    this.#surveyor = new Surveyor(tree, table, backend.watchExit, onSurvey);
    this.#launch.observer = {
      exited,
      quit: () => report({ type: 'signal.received', signal: 'SIGQUIT' }),
      stopped: (signal) => report({ type: 'child.stopped', id, signal }),
      continued: () => report({ type: 'child.continued', id }),
    };
    leader.keepAlive(true);
    for (const stream of ['stdout', 'stderr'] as const) {
      const onData = (chunk: Buffer): unknown =>
        this.#io.pump.write(stream, chunk) === false && leader[stream]?.close();
      leader[stream]?.start(onData, () => this.#surveyor?.hurry());
    }
    const { exit, wiring } = this.#launch;
    report({ type: 'child.spawned', id, pid: leader.pid, terminal: wiring.terminal !== false });
    if (exit) exited(exit);
  }

  #outputs(): Reader[] {
    const { stdout, stderr } = this.#launch.leader ?? {};
    return [stdout, stderr].filter((reader) => reader !== undefined);
  }

  #drain(): void {
    const control = this.#launch.leader?.control;
    const readers = control ? [...this.#outputs(), control] : this.#outputs();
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

  #dispose(): void {
    this.#surveyor?.close();
    this.#launch.observer = undefined;
    // Closing wakes the guardian, which can wait until the caller has its result.
    if (this.#surveyor) this.#supervision.closeAfter(nextTurnOfLoop().then(() => this.#launch.close()));
    else void this.#launch.discard();
  }

  /** With no reader on its pipes a disowned process would die of SIGPIPE, so each gets a `cat`. */
  async #letGo(): Promise<void> {
    const { backend, guardian } = this.#supervision;
    this.#surveyor?.close();
    this.#launch.observer = { exited: nothing };
    guardian.spare(this.#launch.mark);
    if (this.#launch.leader) guardian.forgetSession(this.#launch.leader.pid);
    const sinks = this.#outputs()
      .filter((reader) => reader.open)
      .map((stdin) =>
        backend.spawn(
          { path: '/bin/sh', argv: ['sh', '-c', 'exec cat'], env: { PATH: SYSTEM_PATH }, cwd: '/', control: false },
          { stdin, stdout: 'null', stderr: 'null', terminal: false },
          { exited: nothing },
        ),
      );
    await Promise.allSettled(sinks);
    this.#launch.close();
    await sleep(DISOWNED_START_MS);
  }
}
