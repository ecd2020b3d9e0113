import { Call, PRINTS, type Site, type Steps } from '../runtime/code.ts';
import { requireRoomFor } from '../runtime/memory.ts';
import { arithmetic, magnitude, wholeNumber } from '../runtime/numbers.ts';
import { isDue } from '../runtime/pace.ts';
import { compareText, equal, joinText, scalarText, shallowEqual } from '../runtime/text.ts';
import {
  checkLength,
  Failure,
  type Int,
  isScalar,
  kindOf,
  type Num,
  type RalMap,
  type Value,
  wrongKind,
} from '../runtime/values.ts';
import { type Definitions, define, type List } from './define.ts';

const CHUNK = 16_384;

/** Builds a long list in chunks. Growing one array would copy it, with the event loop waiting, again and again. */
export class ListBuilder {
  readonly #chunks: Value[][] = [];
  #last: Value[] = [];

  add(value: Value): void {
    if (this.#last.push(value) < CHUNK) return;
    checkLength(this.#chunks.push(this.#last) * CHUNK);
    this.#last = [];
  }

  finish(): Value[] {
    if (this.#chunks.length === 0) return this.#last;
    requireRoomFor(this.#chunks.length * CHUNK);
    return ([] as Value[]).concat(...this.#chunks, this.#last);
  }
}

function* collect(items: Iterable<Value>): Steps {
  const list = new ListBuilder();
  for (const item of items) {
    list.add(item);
    if (isDue()) yield;
  }
  return list.finish();
}

function* fold({ capture }: Site, step: Value, seed: Value, items: List, from = 0): Steps {
  let total = seed;
  for (let index = from; index < items.length; index++)
    total = yield new Call(step, [total, items[index] as Value], capture);
  return total;
}

/** A stable merge sort that can stop between merges and within them. Short runs use the built-in sort. */
export function* sorted<Item>(items: readonly Item[], compare: (left: Item, right: Item) => number): Steps<Item[]> {
  let runs: Item[][] = [];
  for (let start = 0; start < items.length; start += 1024) {
    runs.push(items.slice(start, start + 1024).sort(compare));
    yield;
  }
  while (runs.length > 1) {
    const merged: Item[][] = [];
    for (let index = 0; index < runs.length; index += 2) {
      const [left, right = []] = [runs[index] as Item[], runs[index + 1]];
      requireRoomFor(2 * (left.length + right.length));
      const run: Item[] = [];
      for (let a = 0, b = 0; a < left.length || b < right.length; ) {
        const takeLeft = b === right.length || (a < left.length && compare(left[a] as Item, right[b] as Item) <= 0);
        run.push((takeLeft ? left[a++] : right[b++]) as Item);
        if (isDue()) yield;
      }
      merged.push(run);
    }
    runs = merged;
  }
  return runs[0] ?? [];
}

const compareNumbers = (left: Int, right: Int): number => (left < right ? -1 : left > right ? 1 : 0);

/** `keys` has one for each item. */
function* sortByKeys(items: List, keys: List): Steps {
  const keyed: { item: Value; key: Int | string }[] = [];
  for (const [index, key] of keys.entries()) {
    keyed.push({
      item: items[index] as Value,
      key: kindOf(key) === 'Num' ? magnitude(key) : isScalar(key) ? scalarText(key) : yield* joinText([key], ''),
    });
    if (isDue()) yield;
  }
  const order = yield* sorted(keyed, ({ key: left }, { key: right }) => {
    if (typeof left === 'string') return typeof right === 'string' ? compareText(left, right) : 1;
    return typeof right === 'string' ? -1 : compareNumbers(left, right);
  });
  return order.map(({ item }) => item);
}

function sortList(_: Site, items: List): Steps {
  if (items.every((item) => typeof item === 'number')) return sorted(items, (left, right) => left - right);
  return items.every((item) => typeof item === 'string') ? sorted(items, compareText) : sortByKeys(items, items);
}

function* mapped({ capture }: Site, transform: Value, items: List): Steps<Value[]> {
  const list = new ListBuilder();
  for (let index = 0; index < items.length; index++)
    list.add(yield new Call(transform, [items[index] as Value], capture));
  return list.finish();
}

function* keeping(
  map: RalMap,
  keep: (key: string) => boolean,
  into = new Map<string, Value>(),
): Steps<Map<string, Value>> {
  for (const [key, value] of map) {
    if (keep(key)) into.set(key, value);
    if (isDue(4)) yield;
  }
  return into;
}

export const lists: Definitions = {
  map: define('(a → b) → [a] → [b]', 'Applies a function to each element, in order', mapped),
  filter: define(
    '(a → Bool) → [a] → [a]',
    'Keeps the elements that pass a test',
    function* ({ capture }, test: Value, items: List) {
      const list = new ListBuilder();
      for (let index = 0; index < items.length; index++) {
        const item = items[index] as Value;
        const passed: Value = yield new Call(test, [item], capture);
        if (typeof passed !== 'boolean') throw wrongKind('Bool from the test', passed);
        if (passed) list.add(item);
      }
      return list.finish();
    },
  ),
  fold: define(
    '(b → a → b) → b → [a] → b',
    'Combines the elements from the left, starting with a seed',
    (site, step: Value, seed: Value, items: List) => fold(site, step, seed, items),
  ),
  reduce: define(
    '(a → a → a) → [a] → a',
    'Folds with the first element as the seed. An empty list fails',
    (site, step: Value, items: List) => {
      if (items.length === 0) throw new Failure('reduce needs at least one element');
      return fold(site, step, items[0] as Value, items, 1);
    },
  ),
  for: define(
    '[a] → (a → b) → Unit',
    'Runs a function on each element, for its effects',
    function* (_, items: List, body: Value) {
      for (const item of items) yield new Call(body, [item], PRINTS);
      return null;
    },
  ),
  sum: define('[Num] → Num', 'The total', function* (_, items: List) {
    let total: Num = 0;
    for (const item of items) {
      const small: number = typeof total === 'number' && typeof item === 'number' ? total + item : Number.NaN;
      total = Number.isSafeInteger(small) ? small : arithmetic('+', total, item);
      if (isDue()) yield;
    }
    return total;
  }),
  seq: define(
    'Num → Num → [Num]',
    'The Ints from the first up to the second, which is left out',
    function* (_, from: Num, to: Num) {
      const [start, end] = [wholeNumber(from, 'the start'), wholeNumber(to, 'the end')];
      const exact = Number.isSafeInteger(start) && Number.isSafeInteger(end);
      const count = exact ? end - start : Number(magnitude(arithmetic('-', to, from)));
      const list = new ListBuilder();
      for (let index = 0; index < count; index++) {
        list.add(exact ? start + index : arithmetic('+', from, index));
        if (isDue()) yield;
      }
      return list.finish();
    },
  ),
  reverse: define('[a] → [a]', 'The elements, last first', (_, items: List) => items.toReversed()),
  'sort-list': define('[a] → [a]', 'Sorts upwards: numbers by value, and others by their text form', sortList),
  'sort-list-by': define(
    '(a → b) → [a] → [a]',
    'Sorts by the key that a function gives, once for each element. Ties keep their order',
    function* (site, key: Value, items: List) {
      return yield* sortByKeys(items, yield* mapped(site, key, items));
    },
  ),
  take: define('Num → [a] → [a]', 'The first n elements, or all if there are fewer', (_, count: Num, items: List) =>
    items.slice(0, Math.max(wholeNumber(count, 'the count'), 0)),
  ),
  drop: define('Num → [a] → [a]', 'All but the first n elements', (_, count: Num, items: List) =>
    items.slice(Math.max(wholeNumber(count, 'the count'), 0)),
  ),
  zip: define(
    '[a] → [b] → [[c]]',
    'Pairs of elements, as lists of two, until the shorter list ends',
    function* (_, firsts: List, seconds: List) {
      const list = new ListBuilder();
      for (let index = 0; index < Math.min(firsts.length, seconds.length); index++) {
        list.add([firsts[index] as Value, seconds[index] as Value]);
        if (isDue()) yield;
      }
      return list.finish();
    },
  ),
  elem: define('a → [a] → Bool', 'Whether a list holds an equal element', function* (_, wanted: Value, items: List) {
    for (const item of items) {
      if (shallowEqual(wanted, item) ?? (yield* equal(wanted, item))) return true;
      if (isDue(2)) yield;
    }
    return false;
  }),
  keys: define('Map a → [String]', "A map's keys, in order", (_, map: RalMap) => collect(map.keys())),
  values: define('Map a → [a]', "A map's values, in order", (_, map: RalMap) => collect(map.values())),
  has: define('a → String → Bool', 'Whether a map has a key', (_, map: Value, key: string) => {
    if (!(map instanceof Map)) throw wrongKind('a map', map);
    return map.has(key);
  }),
  union: define(
    'Map a → Map a → Map a',
    "The keys of either. Where both have one, the second's value",
    function* (_, first: RalMap, second: RalMap) {
      return yield* keeping(second, () => true, yield* keeping(first, () => true));
    },
  ),
  intersect: define(
    'Map a → Map a → Map a',
    'The entries of the first whose keys the second has',
    (_, first: RalMap, second: RalMap) => keeping(first, (key) => second.has(key)),
  ),
  diff: define(
    'Map a → Map a → Map a',
    'The entries of the first whose keys the second lacks',
    (_, first: RalMap, second: RalMap) => keeping(first, (key) => !second.has(key)),
  ),
};
