import type { Span } from '../syntax/source.ts';
import type { Builtin, Closure } from './code.ts';
import type { Handle } from './workers.ts';

export class Float {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }
}

/** A function that has been given some of its arguments. */
export class Applied {
  readonly callee: Closure | Builtin;
  readonly args: readonly Value[];

  constructor(callee: Closure | Builtin, args: readonly Value[]) {
    this.callee = callee;
    this.args = args;
  }
}

/** An Int is a `number` wherever that is exact, and a `bigint` only beyond. */
export type Int = number | bigint;
export type Num = Int | Float;
export type Scalar = null | boolean | Num | string;
export type RalMap = ReadonlyMap<string, Value>;
export type Value = Scalar | readonly Value[] | RalMap | Buffer | Closure | Builtin | Applied | Handle;

export type Kind = 'Unit' | 'Bool' | 'Num' | 'String' | 'List' | 'Map' | 'Bytes' | 'Block' | 'Handle';

export function kindOf(value: Value): Kind {
  if (typeof value === 'string') return 'String';
  if (typeof value === 'boolean') return 'Bool';
  if (typeof value !== 'object' || value instanceof Float) return 'Num';
  if (value === null) return 'Unit';
  if (Array.isArray(value)) return 'List';
  if (value instanceof Map) return 'Map';
  if (value instanceof Uint8Array) return 'Bytes';
  return 'settled' in value ? 'Handle' : 'Block';
}

export const isScalar = (value: Value): value is Scalar =>
  typeof value !== 'object' || value === null || value instanceof Float;

interface FailureDetail {
  readonly status?: number;
  readonly cmd?: string;
  readonly at?: Span | undefined;
  readonly hint?: string | undefined;
}

/** What `try` catches. These three unwind as plain objects, since a JavaScript stack trace would say nothing. */
export class Failure {
  readonly message: string;
  readonly status: number;
  readonly cmd: string;
  readonly hint: string | undefined;
  /** Filled in by the fiber, if the thrower did not know it. */
  at: Span | undefined;

  constructor(message: string, { status = 1, cmd = '<runtime>', at, hint }: FailureDetail = {}) {
    this.message = message;
    this.status = status;
    this.cmd = cmd;
    this.at = at;
    this.hint = hint;
  }
}

export class Exit {
  readonly status: number;

  constructor(status: number) {
    this.status = status;
  }
}

export class Cancelled {}

export type Unwind = Failure | Exit | Cancelled;

export function wrongKind(wanted: string, value: Value, at?: Span): Failure {
  return new Failure(`expected ${wanted}, but found ${value instanceof Float ? 'Float' : kindOf(value)}`, { at });
}

const LONGEST_LIST = 100_000_000;

/** A little further, V8 would end the whole process. */
export function checkLength(length: number): void {
  if (length > LONGEST_LIST) throw new Failure(`a list can hold at most ${LONGEST_LIST} elements`);
}
