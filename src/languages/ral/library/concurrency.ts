import { hostValue } from '../runtime/json.ts';
import { Failure, kindOf, type Value, wrongKind } from '../runtime/values.ts';
import { Handle } from '../runtime/workers.ts';
import { outcomeOf } from './control.ts';
import { type Definitions, define, type List } from './define.ts';

/** A window of running workers slides over the items. Halving the range keeps the joining of results cheap. */
const PAR = `{ |work items limit|
  let count = length $items
  let width = if $[$limit > 0 && $limit < $count] { int $limit } else { $count }
  let start = { |index| spawn { work $items[$index] } }
  let gather = { |from to window|
    if $[$to - $from == 1] {
      let [oldest, ...rest] = $window
      let value = !{await $oldest}[value]
      let next = if $[$from + $width < $count] { [...$rest, !{start $[$from + $width]}] } else { $rest }
      [window: $next, results: [$value]]
    } else {
      let middle = $[($from + $to) / 2]
      let left = gather $from $middle $window
      let right = gather $middle $to $left[window]
      [window: $right[window], results: [...$left[results], ...$right[results]]]
    }
  }
  if $[$limit < 0] { fail [status: 1, message: 'par needs a limit of zero or more'] }
  let first = map $start !{seq 0 $width}
  if $[$width == $count] { map { |handle| !{await $handle}[value] } $first } else { !{gather 0 $count $first}[results] }
}`;

export const concurrency: Definitions = {
  spawn: define(
    '{a} → Handle a',
    'Starts a worker, which outlives the turn',
    (site, block: Value) => new Handle(site, block),
  ),
  watch: define(
    'String → {a} → Handle a',
    'Like spawn, but its lines go to the host under a label. Only where the host installs it',
    (site, label: string, block: Value) => new Handle(site, block, label),
  ),
  await: define(
    'Handle a → Done a',
    'Waits for a worker, and gives its value and output or raises its failure',
    (_, handle: Handle) => handle.result(),
  ),
  poll: define(
    'Handle a → Poll a',
    'How a worker is doing, without waiting or raising its failure',
    (_, handle: Handle) => {
      handle.requireNotCancelled();
      const { outcome } = handle;
      const report = outcomeOf(outcome?.value ?? null, outcome?.failure);
      if (!outcome) report.set('ok', false);
      return new Map([...report, ['done', outcome !== undefined], ...handle.captured()]);
    },
  ),
  output: define(
    'Handle a → [stdout: Bytes, stderr: Bytes]',
    'What a worker has written so far, even if it failed or was cancelled',
    (_, handle: Handle) => new Map(handle.captured()),
  ),
  race: define(
    '[Handle a] → Done a',
    'Awaits the first to finish, and cancels the rest',
    function* (_, entrants: List) {
      const stranger = entrants.find((entrant) => kindOf(entrant) !== 'Handle');
      if (stranger !== undefined) throw wrongKind('Handle', stranger);
      const handles = entrants as Handle[];
      if (handles.length === 0) throw new Failure('race needs at least one handle');
      for (;;) {
        const running = handles.filter(({ cancelled }) => !cancelled);
        if (running.length === 0) throw new Failure('every worker in the race was cancelled');
        const winner = running.reduce((best, next) =>
          (next.outcome?.order ?? Infinity) < (best.outcome?.order ?? Infinity) ? next : best,
        );
        if (winner.outcome) {
          yield { promise: Promise.all(running.map((handle) => handle.cancel())) };
          return yield* winner.result();
        }
        yield { promise: Promise.race(running.map(({ settled }) => settled)) };
      }
    },
  ),
  cancel: define(
    'Handle a → Unit',
    'Stops a running worker. Then await and poll on it fail, and output still works',
    function* (_, handle: Handle) {
      yield { promise: Promise.resolve(handle.cancel()) };
      return null;
    },
  ),
  par: define(
    '(a → b) → [a] → Num → [b]',
    'Maps in workers, at most n at once (0 for no limit). Their output is dropped',
    PAR,
  ),
  surface: define(
    'a → Unit',
    "Hands a value to the turn's event sink, if it has one",
    function* ({ fiber }, value: Value) {
      const { surface } = fiber.context.run.task;
      surface?.(yield* hostValue(value));
      return null;
    },
  ),
};
