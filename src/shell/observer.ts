import { fstatSync } from 'node:fs';
import { sendSignal } from '../effects/backends/backend.ts';
import { shownPid } from '../effects/processes/inner-pids.ts';
import { hasProc, readRow } from '../effects/processes/proc-files.ts';
import { type Activity, activityOf } from '../effects/watching/activity.ts';
import { descriptorOf, type Inlet, lookForReader } from '../effects/watching/input.ts';
import { type Limits, passedLimit } from '../effects/watching/limits.ts';
import { Poller } from '../effects/watching/poller.ts';
import { portsOf, tcpTable } from '../effects/watching/ports.ts';
import type { Limit } from '../machines/events.ts';
import type { TaskProcesses } from './processes.ts';

const LONGEST_PAUSE_MS = { input: 12, port: 25, limits: 25 };
/** Where the kernel will not say, a program is taken to be asking after this much quiet. */
const QUIET_MS = 400;
/** So that describing a huge tree does not hold up its timeout. */
const MOST_DESCRIBED = 64;

export type Watcher = Pick<Observer, keyof Observer>;

/** Finds out what one task's processes are doing. It only reports: the machines decide what follows. */
export class Observer {
  readonly #processes: TaskProcesses;
  readonly #pollers = new Set<Poller>();
  #inlet: Inlet | undefined;
  #stirredAt = performance.now();
  #isMidLine = false;

  constructor(processes: TaskProcesses) {
    this.#processes = processes;
  }

  /** For when something is written to the task, or by it. */
  stir(output?: Buffer): void {
    this.#isMidLine = output !== undefined && output.at(-1) !== 0x0a;
    if (this.#pollers.size === 0) return;
    this.#stirredAt = performance.now();
    for (const poller of this.#pollers) poller.nudge();
  }

  /** Calls back once, when all that was written has been read and more is wanted. Each of these gives what stops it. */
  onAsking(listener: (guess: boolean) => void): () => void {
    this.#stirredAt = performance.now();
    return this.#once(
      LONGEST_PAUSE_MS.input,
      () => this.#isAsking(),
      (answer) => listener(answer === 'guess'),
    );
  }

  onListening(wanted: number | true, listener: (port: number) => void): () => void {
    const look = (): number | undefined => {
      const table = tcpTable();
      return this.#processes
        .pids()
        .flatMap((pid) => portsOf(pid, table))
        .find((port) => wanted === true || port === wanted);
    };
    return this.#once(LONGEST_PAUSE_MS.port, look, listener);
  }

  onPassing(limits: Required<Limits>, listener: (limit: Limit) => void): () => void {
    return this.#once(LONGEST_PAUSE_MS.limits, () => passedLimit(this.#processes.pids(), limits), listener, false);
  }

  /** With the pids that its commands can use. */
  activity(confined: boolean, most = MOST_DESCRIBED): Activity[] {
    const pids = this.#processes.pids().slice(0, most);
    if (!hasProc)
      return pids.map((pid) => ({ pid, name: 'unknown', doing: 'unknown', cpuMs: 0, rssBytes: 0, ports: [] }));
    const all = activityOf(pids, this.#findInlet());
    return confined
      ? [...new Map(all.map((each) => [shownPid(each.pid), each]))].flatMap(([pid, each]) =>
          pid ? { ...each, pid } : [],
        )
      : all;
  }

  /** To the foreground program of its terminal, or else to all. `sparesLeader` is for one that only waits for the rest. */
  signal(signal: NodeJS.Signals, sparesLeader: boolean): void {
    const pids = this.#processes.pids();
    const group = this.#processes.terminal?.pty?.foreground();
    const inFront = group ? pids.filter((pid) => readRow(pid)?.group === group) : pids;
    const targets = inFront.length > 0 ? inFront : pids;
    for (const pid of targets)
      if (!sparesLeader || pid !== pids[0] || targets.length === 1) sendSignal({ pid }, signal);
    this.stir();
  }

  close(): void {
    for (const poller of this.#pollers) poller.stop();
  }

  #once<Found>(
    longestMs: number,
    look: () => Found | undefined,
    listener: (found: Found) => void,
    followsOutput = true,
  ): () => void {
    const stop = (): void => {
      poller.stop();
      this.#pollers.delete(poller);
    };
    const poller = new Poller(() => {
      const found = look();
      if (found === undefined) return;
      stop();
      listener(found);
    }, longestMs);
    if (followsOutput) this.#pollers.add(poller);
    return stop;
  }

  #findInlet(): Inlet | undefined {
    const { terminal, hasStdinPipe } = this.#processes;
    const [leader] = this.#inlet || !hasStdinPipe ? [] : this.#processes.pids();
    const stdin = leader === undefined ? undefined : descriptorOf(leader, 0);
    this.#inlet ??= terminal?.pty
      ? fstatSync(terminal.pty.end.forChild())
      : stdin?.isFIFO() || stdin?.isSocket()
        ? stdin
        : undefined;
    return this.#inlet;
  }

  #isAsking(): 'yes' | 'guess' | undefined {
    const processes = this.#processes;
    const { feed, terminal } = processes;
    const isPending = (): boolean => feed.backlog || terminal?.isBehind === true || terminal?.pty?.hasInput() === true;
    if (isPending() || (feed.ended && !terminal)) return undefined;
    const inlet = this.#findInlet();
    const answer = inlet ? lookForReader(() => processes.pids(), inlet) : hasProc ? 'no' : 'hidden';
    if (answer === 'no') return undefined;
    // Its prompt must be in, and may end in a query that the emulator has yet to answer.
    processes.flush();
    if (isPending()) return undefined;
    if (answer === 'asking') return 'yes';
    const isQuiet = performance.now() - this.#stirredAt > QUIET_MS;
    return isQuiet && (this.#isMidLine || terminal?.pty?.isTakenOver()) ? 'guess' : undefined;
  }
}
