import type { Backend } from '../effects/backends/backend.ts';
import { Supervisor } from '../effects/children/supervisor.ts';
import { type Clock, realClock } from '../effects/clock.ts';
import type { Description, Enclosure } from '../effects/enclosures/enclosure.ts';
import type { JournalEntry } from '../effects/journal/format.ts';
import { Journal } from '../effects/journal/writer.ts';
import { Reaper } from '../effects/reaper.ts';
import type { Activity } from '../effects/watching/activity.ts';
import type { Limits } from '../effects/watching/limits.ts';
import type { Diagnostic } from '../languages/port.ts';
import type { AgentCommand } from '../machines/agent/context.ts';
import { survivors } from '../machines/child/context.ts';
import {
  type Command,
  isChildCommand,
  isTaskCommand,
  type OwnerCommand,
  type ScopeCommand,
  type TaskCommand,
} from '../machines/commands.ts';
import type { ProcessInfo, Timer, UntimedEvent } from '../machines/events.ts';
import { heirOf, type Id, type IdKind, makeId } from '../machines/ids.ts';
import { childrenOf } from '../machines/ownership.ts';
import { type EngineState, find, initialState } from '../machines/state.ts';
import { type Step, step } from '../machines/step.ts';
import type { Watcher } from './observer.ts';
import { callSafely, threw, warning } from './outcome.ts';

/** Hears each event, with the commands that it gave rise to, before they are carried out. */
export type Listener = (entry: JournalEntry, commands: readonly Command[]) => void;

/** The object that carries out the machines' commands for one shell, exchange, turn, worker or agent. */
export interface Performer {
  perform(command: OwnerCommand | ScopeCommand | AgentCommand): void;
}

/** What takes the place of processes and time when a harness is explored. */
export interface Simulation {
  readonly backend: Backend;
  readonly clock: Clock;
  /** The production one, with its invariants. */
  readonly step: Step;
  reaper(fire: (id: Id, timer: Timer) => void): Pick<Reaper, 'execute'>;
  enclose(description: Description): Enclosure;
  watch(pids: () => number[]): Watcher;
}

interface EngineSettings {
  readonly simulation: Simulation | undefined;
  readonly backend: Backend;
  readonly graceMs: number;
  readonly maxOutputBytes: number;
  readonly journal: string | undefined;
  readonly limits: Limits | undefined;
}

const MOST_PULSED = 16;
const MOST = { worker: { count: 4096, noun: 'workers' }, session: { count: 1024, noun: 'forks' } };

/** What a shell and its forks share: one state, one mailbox, one reaper and one journal. */
export class Engine {
  readonly settings: EngineSettings;
  readonly supervisor: Supervisor;
  readonly journal: Journal;
  readonly performers = new Map<Id, Performer>();
  /** Keyed by a worker's id. For a turn's task, that is the id of the worker that would take it over. */
  readonly tasks = new Map<Id, { perform(command: TaskCommand): void; activity(): Activity[] }>();
  readonly clock: Clock;
  readonly #step: Step;
  readonly #reaper: Pick<Reaper, 'execute'>;
  readonly #listeners = new Set<Listener>();
  readonly #startedAt: number;
  #state: EngineState;
  #mailbox: JournalEntry[] = [];
  #busy = false;
  #seq = 0;
  #serial = 0;
  #agents = 0;
  #warnings: Diagnostic[] = [];

  constructor(settings: EngineSettings) {
    const { backend, graceMs, journal, simulation } = settings;
    this.clock = simulation?.clock ?? realClock;
    this.#startedAt = this.clock.now();
    this.#step = simulation?.step ?? step;
    this.settings = settings;
    this.#state = initialState(graceMs);
    this.journal = new Journal(journal, { graceMs, pid: process.pid }, (error) =>
      this.#warnings.push(warning(error.message)),
    );
    this.supervisor = new Supervisor(backend, graceMs, (event) => this.dispatch(event), simulation);
    const fire = (id: Id, timer: Timer): void => this.dispatch({ type: 'timer.fired', id, timer });
    this.#reaper = simulation?.reaper(fire) ?? new Reaper(() => this.#now(), fire);
  }

  mint(kind: IdKind): Id {
    // Models and users name agents, so theirs count up from a0.
    return makeId(kind, kind === 'agent' ? this.#agents++ : ++this.#serial);
  }

  /** Throws if the family has no room for another. */
  admit(kind: keyof typeof MOST): void {
    const { count, noun } = MOST[kind];
    const trunk = Number(kind === 'session');
    if (this.#state[kind].length - trunk >= count)
      throw new RangeError(
        `at most ${count} ${noun} may be live at once, counting those of every fork; end some first`,
      );
  }

  processesOf(worker: Id): ProcessInfo[] {
    const owner = find(this.#state.worker, worker)?.context;
    return (owner ? childrenOf(owner) : []).flatMap((id) => {
      const child = find(this.#state.child, id);
      return child ? survivors(child.context) : [];
    });
  }

  remainingMs(worker: Id): number | null {
    const deadlineAt = find(this.#state.worker, worker)?.context.deadlineAt ?? null;
    return deadlineAt === null ? null : Math.max(deadlineAt - this.#now(), 0);
  }

  /** The time on the journal's clock, and what the latest tasks' processes are doing. */
  pulse(): { now: number; activity: Record<Id, Activity[]> } {
    const tasks = [...this.tasks].slice(-MOST_PULSED);
    return { now: this.#now(), activity: Object.fromEntries(tasks.map(([id, task]) => [id, task.activity()])) };
  }

  isStopped(worker: Id): boolean {
    return find(this.#state.worker, worker)?.value === 'running.stopped';
  }

  /** Problems that belong to no turn. The library prints nothing, so the next outcome carries them. */
  takeWarnings(): Diagnostic[] {
    return this.#warnings.splice(0);
  }

  subscribe(listener: Listener): () => void {
    let reported = false;
    const onError = (error: unknown): void => {
      if (!reported) this.#warnings.push(threw('a subscriber', error));
      reported = true;
    };
    const guarded: Listener = (entry, commands) => callSafely(() => listener(entry, commands), onError);
    this.#listeners.add(guarded);
    return () => this.#listeners.delete(guarded);
  }

  /** Events run to completion, in order. One sent from within another waits for it. */
  dispatch(event: UntimedEvent): void {
    this.#mailbox.push({ seq: ++this.#seq, at: this.#now(), ...event });
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#mailbox.length > 0) for (const next of this.#mailbox.splice(0)) this.#process(next);
    } finally {
      this.#busy = false;
      this.journal.flush();
    }
  }

  async close(): Promise<void> {
    await this.supervisor.close();
    this.journal.close();
  }

  /** To the microsecond, so that the journal holds exactly the time that `step` saw. */
  #now(): number {
    return Math.round((this.clock.now() - this.#startedAt) * 1000) / 1000;
  }

  #process(entry: JournalEntry): void {
    const [state, commands] = this.#step(this.#state, entry);
    this.#state = state;
    this.journal.append(entry);
    for (const listener of this.#listeners) listener(entry, commands);
    for (const command of commands) this.#execute(command);
  }

  #execute(command: Command): void {
    if (command.type === 'arm' || command.type === 'disarm') this.#reaper.execute(command);
    else if (isChildCommand(command)) this.supervisor.execute(command);
    else if (isTaskCommand(command)) this.tasks.get(heirOf(command.id))?.perform(command);
    else this.performers.get(command.id)?.perform(command);
  }
}
