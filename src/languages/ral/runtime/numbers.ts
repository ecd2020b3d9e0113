import type { Span } from '../syntax/source.ts';
import { Failure, Float, type Int, kindOf, type Num, type Value, wrongKind } from './values.ts';

export function toInt(exact: bigint, at?: Span): Int {
  if (BigInt.asIntN(64, exact) !== exact) throw new Failure('this does not fit in a 64-bit Int', { at });
  return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
}

/** An Int without a fraction or an exponent, and otherwise a Float. */
export function parseNumber(numeral: string, at?: Span): Num {
  if (/[.eE]/.test(numeral)) return new Float(Number(numeral));
  return numeral.length < 16
    ? Number(numeral) + 0
    : toInt(BigInt(numeral.replace(/^([-+]?)0*(\d{1,21}).*/, '$1$2')), at);
}

/** Comparable with `<` and `==`, exactly. */
export function magnitude(value: Value, at?: Span): Int {
  if (kindOf(value) !== 'Num') throw wrongKind('Num', value, at);
  return value instanceof Float ? value.value : (value as Int);
}

export function wholeNumber(value: Value, what: string): number {
  const number = Number(magnitude(value));
  if (!Number.isInteger(number)) throw new Failure(`${what} must be a whole number, but it is ${number}`);
  return number;
}

/** The shortest decimal that reads back the same, never with an exponent. */
export function floatText(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : value > 0 ? 'inf' : '-inf';
  const [, sign, whole = '', fraction = '', exponent] = /^(-?)(\d+)\.?(\d*)e([-+]\d+)$/.exec(String(value)) ?? [];
  if (exponent === undefined) return String(value);
  const point = 1 + Number(exponent);
  return point > 0
    ? `${sign}${(whole + fraction).padEnd(point, '0')}`
    : `${sign}0.${'0'.repeat(-point)}${whole}${fraction}`;
}

export type Arithmetic = '+' | '-' | '*' | '/' | '%';

function operate<Operand extends Int>(operator: Arithmetic, left: Operand, right: Operand): Operand {
  const [a, b] = [left as number, right as number];
  return (
    operator === '+' ? a + b : operator === '-' ? a - b : operator === '*' ? a * b : operator === '/' ? a / b : a % b
  ) as Operand;
}

/** The whole definition. The compiler takes a short cut for small Ints, and comes here for all else. */
export function arithmetic(operator: Arithmetic, left: Value, right: Value, at?: Span): Num {
  const [a, b] = [magnitude(left, at), magnitude(right, at)];
  const inexact = left instanceof Float || right instanceof Float;
  if (operator === '%' && inexact) throw new Failure('% takes Ints only', { at });
  if ((operator === '/' || operator === '%') && Number(b) === 0) throw new Failure('division by zero', { at });
  return inexact
    ? new Float(operate(operator, Number(a), Number(b)))
    : toInt(operate(operator, BigInt(a), BigInt(b)), at);
}
