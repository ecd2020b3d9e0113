import type { Steps } from './code.ts';
import { requireRoomForText } from './memory.ts';
import { floatText, magnitude } from './numbers.ts';
import { isDue } from './pace.ts';
import { Failure, Float, isScalar, kindOf, type RalMap, type Scalar, type Value } from './values.ts';

const MOST_NESTING = 500;

/** Generators nest on JavaScript's own stack. */
export function deeper(depth: number): number {
  if (depth >= MOST_NESTING) throw new Failure(`this value is nested more than ${MOST_NESTING} deep`);
  return depth + 1;
}

export function scalarText(value: Scalar): string {
  if (typeof value === 'string') return value;
  return value === null ? '' : value instanceof Float ? floatText(value.value) : String(value);
}

/** Joins many small strings without holding a piece for each. */
export class TextBuilder {
  #done = '';
  #pieces: string[] = [];

  add(piece: string): void {
    if (this.#pieces.push(piece) < 1024) return;
    this.#done = this.toString();
    this.#pieces = [];
  }

  toString(): string {
    const length = this.#pieces.reduce((total, piece) => total + piece.length, 0);
    requireRoomForText(length);
    return this.#done + this.#pieces.join('');
  }
}

export function opaqueText(value: Value): string {
  return value instanceof Uint8Array ? `<bytes:${value.length}>` : kindOf(value) === 'Handle' ? '<handle>' : '<block>';
}

function* writeAll(
  into: TextBuilder,
  values: Iterable<Value>,
  separator: string,
  depth: number,
  keys?: Iterator<string>,
): Steps<void> {
  let first = true;
  for (const value of values) {
    if (!first) into.add(separator);
    first = false;
    if (keys) into.add(`${keys.next().value}: `);
    if (isScalar(value)) into.add(scalarText(value));
    else if (value instanceof Map && value.size === 0) into.add('[:]');
    else if (Array.isArray(value) || value instanceof Map) {
      into.add('[');
      yield* writeAll(into, value.values(), ', ', deeper(depth), value instanceof Map ? value.keys() : undefined);
      into.add(']');
    } else into.add(opaqueText(value));
    if (isDue(4)) yield;
  }
}

/** The text forms of the values, with a separator between. */
export function* joinText(values: readonly Value[], separator: string): Steps<string> {
  const text = new TextBuilder();
  yield* writeAll(text, values, separator, 0);
  return text.toString();
}

/** Undefined when both are lists or both are maps, which takes `equal` to decide. */
export function shallowEqual(left: Value, right: Value): boolean | undefined {
  const kind = kindOf(left);
  if (kind !== kindOf(right) || kind === 'Block' || kind === 'Handle') return false;
  // biome-ignore lint/suspicious/noDoubleEquals: it compares a bigint with a number exactly
  if (kind === 'Num') return magnitude(left) == magnitude(right);
  if (kind === 'Bytes') return (left as Buffer).equals(right as Buffer);
  return kind === 'List' || kind === 'Map' ? undefined : left === right;
}

export function* equal(left: Value, right: Value, depth = 0): Steps<boolean> {
  const decided = shallowEqual(left, right);
  if (decided !== undefined) return decided;
  const isMap = left instanceof Map;
  const [ours, theirs] = [left, right] as [RalMap & Value[], RalMap & Value[]];
  if (isMap ? ours.size !== theirs.size : ours.length !== theirs.length) return false;
  for (const [key, value] of ours.entries()) {
    const other = isMap ? theirs.get(key) : theirs[key as never];
    if (other === undefined || !(shallowEqual(value, other) ?? (yield* equal(value, other, deeper(depth)))))
      return false;
    if (isDue(4)) yield;
  }
  return true;
}

/** By code point. JavaScript's own order is by UTF-16 unit, which puts emoji before U+E000. */
export function compareText(left: string, right: string): number {
  const length = Math.min(left.length, right.length);
  let index = 0;
  while (index < length && left.charCodeAt(index) === right.charCodeAt(index)) index++;
  return index === length
    ? left.length - right.length
    : (left.codePointAt(index) as number) - (right.codePointAt(index) as number);
}
