import type { Pure } from '../runtime/code.ts';
import { requireRoomFor } from '../runtime/memory.ts';
import { type Arithmetic, arithmetic, magnitude } from '../runtime/numbers.ts';
import { scalarText } from '../runtime/text.ts';
import { checkLength, Failure, isScalar, kindOf, type RalMap, type Value, wrongKind } from '../runtime/values.ts';
import type { Pattern } from '../syntax/ast.ts';
import { nearMiss, type Span } from '../syntax/source.ts';

/** Each is exact whenever its result is a safe integer. Adding 0 turns -0 into 0. */
const SMALL_INTS: Readonly<Record<Arithmetic, (left: number, right: number) => number>> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right + 0,
  '/': (left, right) => (left - (left % right)) / right + 0,
  '%': (left, right) => (left % right) + 0,
};

export function arithmeticOf(operator: Arithmetic, left: Pure, right: Pure, at: Span): Pure {
  const small = SMALL_INTS[operator];
  return (slots, fiber) => {
    const a = left(slots, fiber);
    const b = right(slots, fiber);
    const result = typeof a === 'number' && typeof b === 'number' ? small(a, b) : Number.NaN;
    return Number.isSafeInteger(result) ? result : arithmetic(operator, a, b, at);
  };
}

export function orderingOf(operator: '<' | '<=' | '>' | '>=', left: Pure, right: Pure, at: Span): Pure {
  const [less, orEqual] = [operator.startsWith('<'), operator.endsWith('=')];
  return (slots, fiber) => {
    const first = left(slots, fiber);
    const second = right(slots, fiber);
    const a = typeof first === 'number' ? first : magnitude(first, at);
    const b = typeof second === 'number' ? second : magnitude(second, at);
    return less ? (orEqual ? a <= b : a < b) : orEqual ? a >= b : a > b;
  };
}

export function truth(value: Value, at: Span): boolean {
  if (typeof value !== 'boolean') throw wrongKind('Bool', value, at);
  return value;
}

export function index(target: Value, key: Value, at: Span): Value {
  if (Array.isArray(target)) {
    if (typeof key !== 'number' && typeof key !== 'bigint') throw wrongKind('an Int as the index of a list', key, at);
    const item = target[Number(key)];
    if (item === undefined) throw new Failure(`there is no index ${key} in a list of ${target.length}`, { at });
    return item;
  }
  if (!(target instanceof Map)) throw wrongKind('a list or a map to index', target, at);
  if (typeof key !== 'string') throw wrongKind('a String as the key of a map', key, at);
  const item = target.get(key);
  if (item === undefined)
    throw new Failure(`there is no key \`${key}\``, {
      at,
      hint: target.size < 1000 ? nearMiss(key, target.keys()) : undefined,
    });
  return item;
}

export function interpolated(value: Value, at: Span): string {
  if (!isScalar(value))
    throw new Failure(`${kindOf(value)} cannot go into a string`, { at, hint: 'use !{str $x}, or intercalate' });
  return scalarText(value);
}

/** `spreads` has the place of each element that is spread. */
export function spliced(items: readonly Value[], spreads: readonly (Span | undefined)[]): Value[] {
  const parts = items.map((item, position) => {
    const at = spreads[position];
    if (at && !Array.isArray(item)) throw wrongKind('a list to spread', item, at);
    return at ? (item as Value[]) : [item];
  });
  const length = parts.reduce((total, part) => total + part.length, 0);
  checkLength(length);
  requireRoomFor(length);
  return parts.length < 1000 ? ([] as Value[]).concat(...parts) : parts.flat();
}

/** Written entries come first, then spreads, and the first occurrence of a key wins. */
export function merged(keys: readonly (Value | undefined)[], values: readonly Value[], at: Span): RalMap {
  const map = new Map<string, Value>();
  for (const [position, key] of keys.entries()) {
    if (key !== undefined && typeof key !== 'string') throw wrongKind('a String as a key', key, at);
    if (key !== undefined && !map.has(key)) map.set(key, values[position] as Value);
  }
  for (const [position, spread] of values.entries()) {
    if (keys[position] !== undefined) continue;
    if (!(spread instanceof Map)) throw wrongKind('a map to spread', spread, at);
    for (const [key, value] of spread) if (!map.has(key)) map.set(key, value);
  }
  return map;
}

/** Why the value does not have this pattern's own shape, leaving aside the patterns inside it. */
export function misfit(pattern: Pattern, value: Value): string | undefined {
  if (pattern.kind === 'list') {
    const { items, rest } = pattern;
    if (!Array.isArray(value)) return `a list, but found ${kindOf(value)}`;
    const fits = rest ? value.length >= items.length : value.length === items.length;
    return fits ? undefined : `${rest ? 'at least ' : ''}${items.length} elements, but found ${value.length}`;
  }
  if (pattern.kind !== 'map') return undefined;
  if (!(value instanceof Map)) return `a map, but found ${kindOf(value)}`;
  const missing = pattern.fields.find(({ key, fallback }) => !fallback && !value.has(key));
  return missing && `the key \`${missing.key}\`, which is missing`;
}

export function matches(pattern: Pattern, value: Value): boolean {
  if (misfit(pattern, value)) return false;
  if (pattern.kind === 'list')
    return pattern.items.every((item, position) => matches(item, (value as Value[])[position] as Value));
  const map = value as RalMap;
  return (
    pattern.kind !== 'map' ||
    pattern.fields.every((field) => !map.has(field.key) || matches(field.pattern, map.get(field.key) as Value))
  );
}
