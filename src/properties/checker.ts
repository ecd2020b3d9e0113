import type { EngineEvent } from '../machines/events.ts';
import { initialState } from '../machines/state.ts';
import type { Step } from '../machines/step.ts';
import { stepWith } from './faults.ts';
import type { Breach, Invariant } from './invariant.ts';
import { invariants } from './invariants/all.ts';
import { checkInvariant, onlyKeys } from './model/misuse.ts';
import type { Scenario } from './model/scenario.ts';
import { MODEL_GRACE_MS, type Move, modelOf } from './model/world.ts';
import { monitor } from './monitor.ts';
import { describeEvent, Narrator } from './narrator.ts';
import { scenarios as builtIn } from './scenarios.ts';
import { search } from './search.ts';

export interface CheckOptions {
  /** By default, the built-in ones. */
  readonly scenarios?: readonly Scenario[];
  /** Checked as well as the built-in ones. */
  readonly invariants?: readonly Invariant[];
  /** Allows each scenario this many more `anytime` actions. */
  readonly extraActions?: number;
  /** A scenario stops growing at this many states, and is then not exhaustive. */
  readonly maxStates?: number;
  /** The name of a bug to put back. */
  readonly fault?: string;
  readonly onProgress?: (scenario: string, states: number) => void;
  readonly onScenario?: (result: ScenarioResult) => void;
}

export interface ScenarioResult {
  readonly name: string;
  readonly bounds: string;
  readonly actions: number;
  readonly states: number;
  readonly transitions: number;
  readonly ms: number;
  /** `bounded` means that it was cut short: by `maxStates`, or with a fault, by a shorter counterexample. */
  readonly verdict: 'exhaustive' | 'bounded' | 'violated';
}

export interface StoryStep {
  readonly happened: string;
  /** The engine saw it, as opposed to something that a process did unobserved. */
  readonly seen: boolean;
  readonly consequences: string[];
}

export interface Violation extends Breach {
  readonly scenario: string;
  readonly fault: string | undefined;
  /** A shortest run of the scenario that breaks the invariant. */
  readonly story: StoryStep[];
  /** The same run as a journal would hold it, one event a millisecond. */
  readonly events: EngineEvent[];
}

export interface CheckResult {
  readonly states: number;
  readonly transitions: number;
  readonly exhaustive: boolean;
  /** At most one for each scenario, shortest first. With a fault, only the shortest of all. */
  readonly violations: Violation[];
  readonly scenarios: ScenarioResult[];
}

const DEFAULT_MAX_STATES = 3_000_000;

function tellStory(step: Step, moves: readonly Move[]): Pick<Violation, 'story' | 'events'> {
  const narrator = new Narrator();
  const events: EngineEvent[] = [];
  let state = initialState(MODEL_GRACE_MS);
  const story = moves.map((move): StoryStep => {
    if (!move.event) return { happened: move.unseen ?? '', seen: false, consequences: [] };
    const event = { ...move.event, at: events.length } as EngineEvent;
    events.push(event);
    const before = state;
    const [after, commands] = step(before, event);
    state = after;
    return {
      happened: describeEvent(event),
      seen: true,
      consequences: narrator.consequences(before, event, commands, after).map(({ text }) => text),
    };
  });
  return { story, events };
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

/**
 * Runs the production `step` through every interleaving of each scenario.
 *
 * @example
 * const { violations } = check({ scenarios: [mine], invariants: [neverSigkill] });
 */
export function check(options: CheckOptions = {}): CheckResult {
  onlyKeys('check', options, [
    'scenarios',
    'invariants',
    'extraActions',
    'maxStates',
    'fault',
    'onProgress',
    'onScenario',
  ]);
  for (const invariant of options.invariants ?? []) checkInvariant(invariant);
  const { extraActions = 0, maxStates = DEFAULT_MAX_STATES } = options;
  const step = stepWith(options.fault);
  const judge = monitor(step, [...invariants, ...(options.invariants ?? [])]);
  const violations: Violation[] = [];

  const searches = (options.scenarios ?? builtIn).map((scenario) => {
    onlyKeys('a scenario', scenario, ['name', 'bounds', 'actions', 'setup']);
    const actions = scenario.actions + extraActions;
    if (!Number.isInteger(actions) || actions < 0)
      throw new RangeError(`'${scenario.name}' must allow a whole number of actions`);
    const bounded = { ...scenario, actions };
    return {
      scenario: bounded,
      ms: 0,
      levels: search(() => modelOf(bounded, judge), maxStates),
    };
  });

  const results: ScenarioResult[] = [];
  const pending = new Set(searches);
  function advance(current: (typeof searches)[number], giveUp: boolean): void {
    const { name, bounds, actions } = current.scenario;
    const startedAt = performance.now();
    const { done, value } = current.levels.next(giveUp);
    current.ms += performance.now() - startedAt;
    if (!done) {
      options.onProgress?.(name, value);
      return;
    }
    const { states, transitions, exhaustive, failure } = value;
    if (failure)
      violations.push({ ...failure.breach, scenario: name, fault: options.fault, ...tellStory(step, failure.moves) });
    const verdict = failure ? 'violated' : exhaustive ? 'exhaustive' : 'bounded';
    const result = { name, bounds, actions, states, transitions, ms: Math.round(current.ms), verdict } as const;
    pending.delete(current);
    results.push(result);
    options.onScenario?.(result);
  }
  if (options.fault === undefined) {
    for (const current of searches) while (pending.has(current)) advance(current, false);
  } else {
    // All go one level deeper together, so the first to fail has the shortest counterexample.
    while (pending.size > 0) for (const current of pending) advance(current, violations.length > 0);
  }

  return {
    states: sum(results.map(({ states }) => states)),
    transitions: sum(results.map(({ transitions }) => transitions)),
    exhaustive: results.every(({ verdict }) => verdict === 'exhaustive'),
    violations: violations.sort((a, b) => a.story.length - b.story.length),
    scenarios: results,
  };
}
