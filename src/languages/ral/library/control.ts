import { matches } from '../compiler/operations.ts';
import { Call, Closure, PRINTS, type Site, type Steps } from '../runtime/code.ts';
import { magnitude, wholeNumber } from '../runtime/numbers.ts';
import { pause, write } from '../runtime/streams.ts';
import { joinText } from '../runtime/text.ts';
import { Applied, Exit, Failure, type Num, type RalMap, type Value } from '../runtime/values.ts';
import { positionOf } from '../syntax/source.ts';
import { type Definitions, define, type List } from './define.ts';

export function outcomeOf(value: Value, failure?: Failure): Map<string, Value> {
  const { line = 0, column = 0 } = failure?.at ? positionOf(failure.at) : {};
  const { status = 0, cmd = '', message = '' } = failure ?? {};
  return new Map(Object.entries({ ok: !failure, value, status, cmd, message, line, col: column }));
}

/** Only a failure is caught. An exit and a cancel go on unwinding. */
function* attempt(body: Value, capture: Site['capture']): Steps<{ value: Value; failure?: Failure }> {
  try {
    return { value: yield new Call(body, [], capture) };
  } catch (unwind) {
    if (unwind instanceof Failure) return { value: null, failure: unwind };
    throw unwind;
  }
}

function* cleanUp({ fiber }: Site, cleanup: Value): Steps<void> {
  const { run, stderr } = fiber.context;
  const outer = fiber.context;
  fiber.context = { ...outer, stop: run.pierce };
  try {
    const { failure } = yield* attempt(cleanup, PRINTS);
    if (failure) yield* write(stderr, `guard: the cleanup failed: ${failure.message}\n`);
  } finally {
    fiber.context = outer;
  }
}

function accepts(candidate: Value, subject: Value): boolean {
  const callee = candidate instanceof Applied ? candidate.callee : candidate;
  const pattern =
    callee instanceof Closure
      ? callee.code.params[candidate instanceof Applied ? candidate.args.length : 0]
      : undefined;
  return !pattern || matches(pattern, subject);
}

export const control: Definitions = {
  fail: define(
    '[status: Num, ..r] → a',
    'Fails with that status (0 becomes 1) and the message field',
    function* (_, fields: RalMap) {
      const status = wholeNumber(fields.get('status') ?? null, 'the status') || 1;
      throw new Failure(yield* joinText([fields.get('message') ?? 'explicit failure'], ''), { status });
    },
  ),
  try: define(
    '{a} → (Outcome a → a) → a',
    'Runs a block, and calls the handler if it fails',
    function* ({ capture }, body: Value, handler: Value) {
      const { value, failure } = yield* attempt(body, capture);
      return failure ? yield new Call(handler, [outcomeOf(null, failure)], capture) : value;
    },
  ),
  _try: define('{a} → Outcome a', 'Runs a block, and reports how it went', function* ({ capture }, body: Value) {
    const { value, failure } = yield* attempt(body, capture);
    return outcomeOf(value, failure);
  }),
  attempt: define('{a} → Unit', 'Runs a block, and ignores its failure', function* (_, body: Value) {
    yield* attempt(body, PRINTS);
    return null;
  }),
  retry: define(
    'Num → {a} → a',
    'Runs a block up to n times, and at least once, until it succeeds',
    function* ({ capture }, tries: Num, body: Value) {
      for (let left = wholeNumber(tries, 'the number of tries'); ; left--) {
        const { value, failure } = yield* attempt(body, capture);
        if (!failure) return value;
        if (left <= 1) throw failure;
      }
    },
  ),
  guard: define(
    '{a} → {b} → a',
    'Runs a block, then a cleanup, even after a failure, an exit or a cancel',
    function* (site, body: Value, cleanup: Value) {
      try {
        return yield new Call(body, [], site.capture);
      } finally {
        yield* cleanUp(site, cleanup);
      }
    },
  ),
  case: define(
    'a → [a → b] → b',
    'Applies the first function whose pattern matches the value',
    function* ({ capture }, subject: Value, candidates: List) {
      const chosen = candidates.find((candidate) => accepts(candidate, subject));
      if (chosen === undefined) throw new Failure('no pattern of this case matches');
      return yield new Call(chosen, [subject], capture);
    },
  ),
  exit: define(
    'Num → a',
    'Ends the turn or the worker with a status. Nothing catches it. Bare, it means 0',
    (_, status: Num) => {
      throw new Exit(wholeNumber(status, 'the status'));
    },
  ),
  sleep: define('Num → Unit', 'Waits for that many seconds', function* (_, seconds: Num) {
    const ms = Number(magnitude(seconds)) * 1000;
    if (!(ms >= 0)) throw new Failure('sleep needs zero or more seconds');
    yield* pause(ms);
    return null;
  }),
};
