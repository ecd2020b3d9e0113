import type { Steps } from '../runtime/code.ts';
import { magnitude, parseNumber, toInt } from '../runtime/numbers.ts';
import { piecesOf } from '../runtime/pace.ts';
import { compareText, equal, joinText, scalarText } from '../runtime/text.ts';
import { Failure, Float, isScalar, type Num, type Value, wrongKind } from '../runtime/values.ts';
import { type Definitions, define } from './define.ts';

const NUMERAL = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;

export const codePoints = (text: string): number => text.length - (text.match(/[\ud800-\udbff]/g)?.length ?? 0);

function* longLength(text: string): Steps {
  let count = 0;
  for (const piece of piecesOf(text)) {
    count += codePoints(piece);
    yield;
  }
  return count;
}

function size(value: Value): number {
  if (value instanceof Map) return value.size;
  if (typeof value === 'string' || Array.isArray(value) || value instanceof Uint8Array) return value.length;
  throw wrongKind('a String, Bytes, a list or a map', value);
}

function numeral(text: string): string {
  const trimmed = text.trim();
  if (!NUMERAL.test(trimmed)) throw new Failure(`'${text.slice(0, 60)}' is not a number`);
  return trimmed;
}

export const values: Definitions = {
  equal: define(
    'a → b → Bool',
    'Compares by structure, ignoring the order of keys. 3 equals 3.0; blocks and handles equal nothing',
    (_, left: Value, right: Value) => equal(left, right),
  ),
  lt: define(
    'String → String → Bool',
    'Whether the first comes before the second, by code point',
    (_, left: string, right: string) => compareText(left, right) < 0,
  ),
  gt: define(
    'String → String → Bool',
    'Whether the first comes after the second, by code point',
    (_, left: string, right: string) => compareText(left, right) > 0,
  ),
  length: define('a → Num', 'Counts code points, bytes, elements or entries', (_, value: Value) => {
    if (typeof value !== 'string') return size(value);
    return value.length < 2 ** 16 ? codePoints(value) : longLength(value);
  }),
  'is-empty': define('a → Bool', 'Whether its length is 0', (_, value: Value) => size(value) === 0),
  int: define('a → Num', 'An Int from a number or a numeral. A fraction fails', (_, value: Value) => {
    const number: Num = typeof value === 'string' ? parseNumber(numeral(value)) : (value as Num);
    if (!(number instanceof Float)) return magnitude(number);
    if (!Number.isInteger(number.value)) throw new Failure(`${scalarText(number)} is not a whole number`);
    return toInt(BigInt(number.value));
  }),
  float: define(
    'a → Num',
    'A Float from a number or a numeral',
    (_, value: Value) => new Float(Number(typeof value === 'string' ? numeral(value) : magnitude(value))),
  ),
  str: define('a → String', 'Its text form', (_, value: Value) =>
    isScalar(value) ? scalarText(value) : joinText([value], ''),
  ),
};
