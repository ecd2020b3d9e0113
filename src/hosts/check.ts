import {
  type CheckResult,
  check,
  exploreWithXStateGraph,
  faults,
  type ScenarioResult,
  saveCounterexample,
  scenarios,
  type Violation,
} from '../check.ts';
import { HostError } from './script.ts';
import { storyLines } from './story.ts';

export interface CheckFlags {
  readonly deep?: boolean;
  readonly json?: boolean;
  readonly listFaults?: boolean;
  readonly fault?: string;
  readonly journal?: string;
  readonly scenario?: string;
  readonly maxStates?: number;
}

/** Large enough to time, and small enough not to double the run. */
const COMPARED_SCENARIO = 'one turn';
const PROGRESS_EVERY_MS = process.stderr.isTTY ? 200 : 5000;

const count = (number: number): string => Math.round(number).toLocaleString('en-US');

function row(name: string, ...cells: string[]): string {
  const [actions = '', states = '', transitions = '', time = '', verdict = ''] = cells;
  return `${name.padEnd(18)}${actions.padStart(8)}${states.padStart(12)}${transitions.padStart(13)}${time.padStart(9)}  ${verdict}`;
}

const VERDICTS = { exhaustive: 'exhaustive', bounded: 'CUT SHORT', violated: 'VIOLATED' };

function printScenario({ name, bounds, actions, states, transitions, ms, verdict }: ScenarioResult): void {
  console.log(
    row(name, String(actions), count(states), count(transitions), `${(ms / 1000).toFixed(1)} s`, VERDICTS[verdict]),
  );
  console.log(`    ${bounds}`);
}

function printStory({ scenario, invariant, message, story }: Violation): void {
  console.log(`\nViolated: ${invariant}\nThe shortest run, in the scenario '${scenario}':\n`);
  process.stdout.write(story.map((step, index) => storyLines(index + 1, step)).join(''));
  console.log(`\n      But ${message}.`);
}

/** Both start warm and from nothing, on the same scenario. */
function printComparison(): void {
  const compared = scenarios.filter(({ name }) => name === COMPARED_SCENARIO);
  const [ours] = check({ scenarios: compared }).scenarios as [ScenarioResult];
  const [theirs] = compared.map(exploreWithXStateGraph) as [{ states: number; ms: number }];
  const [ourRate, theirRate] = [ours, theirs].map(({ states, ms }) => (states / ms) * 1000) as [number, number];
  console.log(
    `On '${COMPARED_SCENARIO}': ${count(ourRate)} states/s, against ${count(theirRate)} for xstate/graph (${(ourRate / theirRate).toFixed(1)}x).`,
  );
}

function printSummary(
  { states, transitions, exhaustive, violations, scenarios }: CheckResult,
  fault: string | undefined,
): void {
  const seconds = scenarios.reduce((total, { ms }) => total + ms, 0) / 1000;
  const totals = `${count(states)} states and ${count(transitions)} transitions in ${seconds.toFixed(1)} s`;
  for (const violation of violations) printStory(violation);
  if (violations.length > 0) console.log(`\nFound after ${totals}.`);
  else if (!exhaustive)
    console.log(`\n${totals}: no violation, but --max-states cut the search short, so this proves less.`);
  else
    console.log(
      `\n${totals}: no violation${fault ? ', so the fault was NOT found' : ''}, and the search was exhaustive.`,
    );
}

/** Progress goes to stderr. A terminal gets one line, rewritten. */
function progressLine(): { show(scenario: string, states: number): void; clear(): void } {
  let shownAt = performance.now();
  const clear = (): void => void (process.stderr.isTTY && process.stderr.write('\r\x1b[K'));
  return {
    clear,
    show(scenario, states) {
      if (performance.now() - shownAt < PROGRESS_EVERY_MS) return;
      shownAt = performance.now();
      clear();
      process.stderr.write(`... ${scenario}: ${count(states)} states${process.stderr.isTTY ? '' : '\n'}`);
    },
  };
}

export function runCheck({ deep, json, listFaults, fault, journal, scenario, maxStates }: CheckFlags): number {
  if (listFaults) {
    console.log(Object.keys(faults).join('\n'));
    return 0;
  }
  const chosen = scenarios.filter(({ name }) => scenario === undefined || name === scenario);
  if (chosen.length === 0) {
    throw new HostError(
      2,
      `there is no scenario '${scenario}'; they are ${scenarios.map(({ name }) => name).join(', ')}`,
    );
  }
  if (fault !== undefined && !Object.hasOwn(faults, fault)) {
    throw new HostError(2, `there is no fault '${fault}'; --list-faults names them`);
  }
  const table = !json && fault === undefined;
  if (table) console.log(row('Scenario', 'Actions', 'States', 'Transitions', 'Time'));
  const progress = progressLine();
  const result = check({
    scenarios: chosen,
    extraActions: deep ? 1 : 0,
    maxStates,
    fault,
    onProgress: progress.show,
    onScenario(finished) {
      progress.clear();
      if (table) printScenario(finished);
    },
  });

  const [shortest] = result.violations;
  if (json) console.log(JSON.stringify(result));
  else {
    if (fault) console.log(`Fault ${fault}: ${faults[fault]}.`);
    printSummary(result, fault);
    if (table && result.exhaustive && scenario === undefined) printComparison();
  }
  if (journal !== undefined && shortest) saveCounterexample(journal, shortest);
  return shortest ? 1 : 0;
}
