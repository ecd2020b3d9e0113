import type { Description } from '../effects/enclosures/enclosure.ts';
import { type ToolOptions, type Toolset, toolsOn } from '../hosts/tools/toolset.ts';
import type { ShellOptions } from '../index.ts';
import type { EngineEvent } from '../machines/events.ts';
import { step } from '../machines/step.ts';
import { invariants } from '../properties/invariants/all.ts';
import { emptyLedger } from '../properties/ledger.ts';
import { monitor } from '../properties/monitor.ts';
import type { Simulation } from '../shell/engine.ts';
import { openShell } from '../shell/open.ts';
import { duration, integerUpTo, knownKeys, optional, refuse } from '../shell/options.ts';
import { coreOf, type Shell } from '../shell/shell.ts';
import type { Choice } from './choices.ts';
import { SimulatedClock } from './clock.ts';
import { type ProgramOptions, SimulatedEnclosure } from './enclosure.ts';
import { backend, SimulatedInterpreter, watcher } from './stand-ins.ts';

/** What a harness is given. Each run has a new one. */
export interface World {
  /** Says how a source behaves, or each that matches a pattern. A later description overrides an earlier one. */
  program(source: string | RegExp, behaviour?: ProgramOptions): void;
  /** The real shell, on simulated processes and time. */
  createShell(options?: ShellOptions): Shell;
  createTools(options?: ToolOptions): Toolset;
  /** The action happens exactly once, at each possible point in turn. */
  anytime(name: string, action: () => unknown): void;
  /** A wait of the harness's own, such as for a model. It may end at any point. */
  pause(name: string): Promise<void>;
  /** In place of `setTimeout`. */
  sleep(ms: number): Promise<void>;
  /** Waits until nothing more can happen, or nothing within that much simulated time. */
  settle(options?: { readonly withinMs?: number }): Promise<void>;
  /** The sources that have a live process. */
  running(): string[];
}

/** What happened in one run: a choice, or an event of the engine with that index. */
export type Happening = string | { readonly engine: number; readonly event: EngineEvent };

const CONDUCT_KEYS = ['ignores', 'unkillable', 'runsForever'];
const PROGRAM_KEYS = [...CONDUCT_KEYS, 'stdout', 'stderr', 'status', 'withinMs', 'descendant'];
const judge = monitor(step, invariants);
const language = (_: unknown, { cwd }: { cwd: string }): SimulatedInterpreter => new SimulatedInterpreter(cwd);

/** One run's shells, processes and time. */
export class Simulated implements World {
  readonly happenings: Happening[] = [];
  readonly shells: Shell[] = [];
  readonly #fail: (message: string) => void;
  readonly #clock = new SimulatedClock();
  readonly #programs: [string | RegExp, ProgramOptions][] = [];
  readonly #enclosures: SimulatedEnclosure[] = [];
  /** Pauses and actions. */
  readonly #offers = new Set<Choice>();
  readonly #settling: { until: number; resolve(): void }[] = [];

  constructor(fail: (message: string) => void) {
    this.#fail = fail;
  }

  readonly program: World['program'] = (source, behaviour = {}) => {
    if (typeof source !== 'string' && !(source instanceof RegExp)) refuse('source', 'a string or a RegExp', source);
    knownKeys('program', behaviour, PROGRAM_KEYS);
    knownKeys('descendant', behaviour.descendant ?? {}, [...CONDUCT_KEYS, 'leavesGroup']);
    for (const stream of ['stdout', 'stderr'] as const) optional(stream, behaviour[stream], 'string');
    integerUpTo('status', behaviour.status ?? 0, 255);
    duration('withinMs', behaviour.withinMs);
    this.#programs.push([source, behaviour]);
  };

  /** No sandbox is needed for processes that do not exist, and a run's journal is the explorer's to write. */
  readonly createShell: World['createShell'] = ({ profile: _, journal: __, ...options } = {}) => {
    const languages = { bash: language, ral: language };
    const shell = openShell(languages, { cwd: '/work', env: {}, ...options }, this.#simulation(this.shells.length));
    this.shells.push(shell);
    return shell;
  };

  readonly createTools: World['createTools'] = (options = {}) => toolsOn(this.createShell, options);

  readonly anytime: World['anytime'] = (name, action) => {
    if (typeof action !== 'function') refuse('action', 'a function', action);
    this.#offer(String(name), action);
  };

  readonly pause: World['pause'] = (name) =>
    new Promise((resolve) => this.#offer(`the wait for ${name} ends`, resolve));

  readonly sleep: World['sleep'] = (ms) =>
    new Promise((resolve) => this.#clock.after(duration('ms', ms) ?? Infinity, resolve));

  readonly settle: World['settle'] = (options = {}) => {
    knownKeys('settle', options, ['withinMs']);
    const until = this.#clock.now() + (duration('withinMs', options.withinMs) ?? Infinity);
    return new Promise((resolve) => this.#settling.push({ until, resolve }));
  };

  readonly running: World['running'] = () =>
    this.#enclosures.filter((each) => each.pids().length > 0).map(({ description }) => description.name);

  /** Passes on the news that needs no choice. Gives whether there was any. */
  report(): boolean {
    let any = false;
    for (const enclosure of this.#enclosures) while (enclosure.report()) any = true;
    return any;
  }

  choices(): Choice[] {
    const enclosures = this.#enclosures;
    const until = Math.min(
      Number.MAX_VALUE,
      ...enclosures.map(({ endsBy }) => endsBy),
      ...this.#settling.map(({ until }) => until),
    );
    return [
      ...enclosures.flatMap((each) => each.choices()),
      ...this.#offers,
      ...this.#clock.choices(
        until,
        enclosures.some(({ isDying }) => isDying),
      ),
    ];
  }

  /** For when there is no choice. Gives whether the harness was waiting for that. */
  comeToRest(): boolean {
    const waiting = this.#settling.splice(0);
    for (const { resolve } of waiting) resolve();
    return waiting.length > 0;
  }

  /** The tools' stored outputs are real files. */
  dispose(): void {
    for (const shell of this.shells) coreOf(shell).engine.supervisor.scratch.destroy();
  }

  #offer(label: string, action: () => unknown): void {
    const offer = {
      label,
      take: (): void => {
        this.#offers.delete(offer);
        action();
      },
    };
    this.#offers.add(offer);
  }

  #enclose(description: Description): SimulatedEnclosure {
    const { name } = description;
    const [, behaviour] =
      this.#programs.findLast(([source]) =>
        typeof source === 'string' ? source === name : name.search(source) >= 0,
      ) ?? [];
    if (!behaviour) {
      const source = JSON.stringify(name);
      this.#fail(
        `no program describes ${source}; add world.program(${source}, { stdout, status }), or a pattern that matches it`,
      );
    }
    const pid = 100 * (this.#enclosures.length + 1);
    const enclosure = new SimulatedEnclosure(description, behaviour ?? {}, pid, this.#clock.now());
    this.#enclosures.push(enclosure);
    return enclosure;
  }

  #simulation(engine: number): Simulation {
    let ledger = emptyLedger;
    return {
      backend,
      clock: this.#clock,
      reaper: (fire) => this.#clock.reaper(fire),
      enclose: (description) => this.#enclose(description),
      watch: (pids) => watcher(pids, this.#enclosures),
      step: (state, event) => {
        const judged = judge({ engine: state, ledger }, event);
        ledger = judged.ledger;
        this.happenings.push({ engine, event });
        if (judged.breach)
          this.#fail(`turnscope broke its rule that ${judged.breach.invariant}: ${judged.breach.message}`);
        return [judged.engine, judged.commands];
      },
    };
  }
}
