import type { Wait } from './channels.ts';
import { errorCode } from './errors.ts';

interface RegexJob {
  readonly operation: 'match' | 'split' | 'replace' | 'replaceAll';
  readonly pattern: string;
  readonly text: string;
  readonly replacement: string;
  /** How many bytes a large result may take. */
  readonly room: () => number;
}

export type RegexResult = boolean | string | string[];

const CHEAP_STEPS = 5e6;
const LONGEST_INLINE_MS = 3;
const LONGEST_INLINE_TEXT = 256 * 1024;
const LONGEST_MS = 2000;
const EXTRA_MS_PER_CHARACTER = 2e-4;
const CACHED_PATTERNS = 256;

/** Self-contained, because its source also runs in another thread. */
function perform(regex: RegExp, { operation, text, replacement }: Omit<RegexJob, 'room'>): RegexResult {
  if (operation === 'match') return regex.test(text);
  if (operation !== 'split') return text.replace(regex, replacement);
  // `split` would put each capture between the pieces.
  const stride = regex.source.includes('(')
    ? (new RegExp(`${regex.source}|`, regex.flags).exec('') as string[]).length
    : 1;
  const pieces = text.split(regex);
  return stride === 1 ? pieces : pieces.filter((_, index) => index % stride === 0);
}

/** For the thread too, where running out of memory in one step would end the whole process. */
function requireRoom(regex: RegExp, { operation, text, replacement }: Omit<RegexJob, 'room'>, room: number): void {
  const bytesPerMatch = 40 + 2 * replacement.length;
  let left = room - 2 * text.length;
  if (!['split', 'replaceAll'].includes(operation) || text.length * bytesPerMatch < left) return;
  for (const _ of text.matchAll(new RegExp(regex, regex.unicode ? 'gu' : 'g'))) {
    left -= bytesPerMatch;
    if (left < 0) throw new Error('out of memory: this regex matches too often for its result to fit');
  }
}

interface Compiled {
  readonly once: RegExp;
  readonly global: RegExp;
  /** Text up to this long cannot take more than CHEAP_STEPS, however the pattern backtracks. */
  readonly cheapLength: number;
}

const cache = new Map<string, Compiled>();

function compile(pattern: string): Compiled {
  let once: RegExp;
  try {
    once = new RegExp(pattern, 'u');
  } catch {
    // The Unicode flag forbids harmless escapes, such as `\-`.
    once = new RegExp(pattern);
  }
  const shape = pattern.replace(/\\[1-9k]/g, ')*').replace(/\\.|\[(?:\\.|[^\]\\])*\]/gs, 'a');
  const count = (what: RegExp): number => shape.match(what)?.length ?? 0;
  const choices = /\)[*+{]/.test(shape) ? Infinity : shape.length * 2 ** count(/[|?]/g);
  const cheapLength = Math.min((CHEAP_STEPS / (choices || 1)) ** (1 / (1 + count(/[*+{]/g))) - 1, LONGEST_INLINE_TEXT);
  const compiled = { once, global: new RegExp(once, `${once.flags}g`), cheapLength };
  if (cache.size >= CACHED_PATTERNS) cache.clear();
  cache.set(pattern, compiled);
  return compiled;
}

let limited: ((work: () => unknown, timeout: number) => unknown) | undefined;

/** Gives undefined for work, such as a match, that takes longer than this. Only `vm` can interrupt it on this thread. */
export function withinTime<Result>(limitMs: number, work: () => Result): Result | undefined {
  if (!limited) {
    const vm = process.getBuiltinModule('node:vm');
    const [script, context] = [new vm.Script('work()'), vm.createContext()];
    limited = (next, timeout) => script.runInContext(Object.assign(context, { work: next }), { timeout });
  }
  try {
    return limited(work, limitMs) as Result;
  } catch (error) {
    if (errorCode(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  }
}

function inThread(regex: RegExp, { room, ...job }: RegexJob): Wait<RegexResult> {
  const { Worker } = process.getBuiltinModule('node:worker_threads');
  const source = `const { parentPort, workerData } = process.getBuiltinModule('node:worker_threads');
    (${requireRoom})(...workerData);
    parentPort.postMessage((${perform})(...workerData));`;
  const thread = new Worker(source, { eval: true, execArgv: [], workerData: [regex, job, room()] });
  const limitMs = Math.round(LONGEST_MS + job.text.length * EXTRA_MS_PER_CHARACTER);
  let timer: NodeJS.Timeout;
  const abandon = (): void => {
    clearTimeout(timer);
    void thread.terminate();
  };
  const promise = new Promise<RegexResult>((resolve, reject) => {
    thread.once('message', resolve).once('error', reject);
    timer = setTimeout(
      () => reject(new Error(`the regex was still backtracking after ${limitMs} ms, and was stopped`)),
      limitMs,
    );
  });
  return { promise: promise.finally(abandon), abandon };
}

/**
 * ECMAScript regexes, without letting one hang the host. A job that is provably small runs at once.
 * Any other gets a few milliseconds here, and then a thread of its own, which can be killed.
 */
export function runRegex(job: RegexJob): { value: RegexResult } | Wait<RegexResult> {
  const compiled = cache.get(job.pattern) ?? compile(job.pattern);
  const regex = job.operation === 'replaceAll' ? compiled.global : compiled.once;
  if (job.text.length <= compiled.cheapLength) return { value: perform(regex, job) };
  const value =
    job.text.length <= LONGEST_INLINE_TEXT ? withinTime(LONGEST_INLINE_MS, () => perform(regex, job)) : undefined;
  return value === undefined ? inThread(regex, job) : { value };
}
