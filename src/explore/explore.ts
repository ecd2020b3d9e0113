import { integerUpTo, knownKeys, optional, refuse } from '../shell/options.ts';
import { guarded } from './guard.ts';
import { type Chooser, type Harness, messageOf, Run } from './run.ts';
import { saveJournal, storyOf } from './story.ts';

export interface ExploreOptions {
  /** The most runs of the systematic search. 5,000 by default. */
  readonly maxRuns?: number;
  /** The runs that follow if it did not finish. 1,000 by default. */
  readonly randomRuns?: number;
  readonly seed?: number;
  /** A run with more choices than this counts as never returning. 1,000 by default. */
  readonly maxSteps?: number;
  /** Runs only this one, from a violation. */
  readonly schedule?: string;
  /** A file for the first violation's journal. */
  readonly journal?: string;
}

export interface HarnessViolation {
  readonly message: string;
  readonly story: string[];
  readonly schedule: string;
}

export interface ExploreResult {
  readonly runs: number;
  /** Every schedule was run. */
  readonly exhaustive: boolean;
  /** The shortest run found for each message, shortest first. */
  readonly violations: HarnessViolation[];
}

/** After a violation the search goes on for this many runs, in the hope of a shorter one. */
const SHORTENING_RUNS = 200;
const MOST_VIOLATIONS = 5;
const NOT_REPEATABLE = 'the harness is not repeatable';

/** The same as an earlier run up to `step`, where it takes `index`. From there on it takes the oldest choice. */
interface Branch {
  readonly offered: readonly (readonly string[])[];
  readonly taken: readonly number[];
  readonly step: number;
  readonly index: number;
}

function following({ offered, taken, step: last, index }: Branch): Chooser {
  return (labels, step) => {
    if (step > last) return 0;
    const [now, before] = [labels.join('; '), offered[step]?.join('; ')];
    if (now === before) return step === last ? index : (taken[step] as number);
    throw new Error(
      `${NOT_REPEATABLE}: the same choices led once to [${before}], and once to [${now}]. It may depend on the clock, a file, or state that outlives a run`,
    );
  };
}

function scheduled(schedule: string): Chooser {
  const indexes = schedule.split('.').map(Number);
  return (labels, step) => {
    const index = indexes[step] ?? 0;
    if (index >= labels.length) throw new Error(`the schedule does not fit this harness at step ${step + 1}`);
    return index;
  };
}

/** Park and Miller's generator. */
function seeded(seed: number): Chooser {
  let state = (seed % 2_147_483_646) + 1;
  return (labels) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % labels.length;
  };
}

function checkOptions(harness: Harness, options: ExploreOptions): void {
  if (typeof harness !== 'function') refuse('the harness', 'a function', harness);
  knownKeys('explore', options, ['maxRuns', 'randomRuns', 'seed', 'maxSteps', 'schedule', 'journal']);
  for (const name of ['maxRuns', 'randomRuns', 'seed', 'maxSteps'] as const)
    integerUpTo(name, options[name] ?? 0, Number.MAX_SAFE_INTEGER);
  optional('journal', options.journal, 'string');
  optional('schedule', options.schedule, 'string');
  if (!/^\d+(?:\.\d+)*$/.test(options.schedule ?? '0'))
    refuse('schedule', "a violation's, such as '0.2.1'", options.schedule);
}

async function search(harness: Harness, options: ExploreOptions): Promise<ExploreResult> {
  const { maxRuns = 5000, randomRuns = 1000, seed = 1, maxSteps = 1000, schedule, journal } = options;
  const failed = new Map<string, Run>();
  const length = ({ world }: Run): number => world.happenings.length;
  let [runs, stopAt] = [0, Infinity];
  let run: Run;

  async function attempt(choose: Chooser, leastSteps = 0): Promise<void> {
    run = new Run();
    await run.perform(harness, choose, maxSteps);
    runs++;
    if (run.taken.length < leastSteps)
      run.fail(`${NOT_REPEATABLE}: it returned early, after choices that once led further`);
    if (run.failure === undefined) return;
    const best = failed.get(run.failure);
    if (!best || length(run) < length(best)) failed.set(run.failure, run);
    stopAt = Math.min(stopAt, runs + (run.failure.startsWith(NOT_REPEATABLE) ? 0 : SHORTENING_RUNS));
  }

  /** Breadth first, so schedules come in the order of how often they depart from the oldest choice. */
  async function everySchedule(): Promise<boolean> {
    const queue: Branch[] = [{ offered: [], taken: [], step: -1, index: 0 }];
    for (const branch of queue) {
      if (runs >= Math.min(maxRuns, stopAt)) return false;
      await attempt(following(branch), branch.step + 1);
      const { offered, taken } = run;
      for (let step = branch.step + 1; step < offered.length && queue.length <= maxRuns; step++)
        for (let index = 1; index < (offered[step] as string[]).length; index++)
          queue.push({ offered, taken, step, index });
    }
    return true;
  }

  const exhaustive = await guarded(
    (reason) => run.fail(`an unhandled rejection: ${messageOf(reason)}`),
    async () => {
      if (schedule !== undefined) return attempt(scheduled(schedule)).then(() => false);
      if (await everySchedule()) return ![...failed.keys()].some((message) => message.startsWith(NOT_REPEATABLE));
      const choose = seeded(seed);
      for (let left = randomRuns; left > 0 && runs < stopAt; left--) await attempt(choose);
      return false;
    },
  );

  const shortest = [...failed].sort(([, a], [, b]) => length(a) - length(b)).slice(0, MOST_VIOLATIONS);
  if (journal !== undefined && shortest[0]) saveJournal(journal, shortest[0][1]);
  const violations = shortest.map(([message, each]) => ({
    message,
    story: storyOf(each),
    schedule: each.taken.join('.') || '0',
  }));
  return { runs, exhaustive, violations };
}

/** Rejections and timers are watched for the whole process, so searches take turns. */
let latest: Promise<unknown> = Promise.resolve();

/**
 * Runs a harness again and again, on simulated processes and time, under each order in which things can happen.
 *
 * @example
 * const { violations } = await explore(async (world) => {
 *   world.program('make', { runsForever: true });
 *   const shell = world.createShell();
 *   const answering = answer(shell);
 *   world.anytime('Esc', () => shell.interrupt());
 *   await answering;
 *   assert.deepEqual(world.running(), []);
 * });
 */
export async function explore(harness: Harness, options: ExploreOptions = {}): Promise<ExploreResult> {
  checkOptions(harness, options);
  const result = latest.then(() => search(harness, options));
  latest = result.catch(() => {});
  return result;
}
