import type { Wait } from '../../port.ts';
import type { Pattern } from '../syntax/ast.ts';
import type { Span } from '../syntax/source.ts';
import type { Fiber } from './fiber.ts';
import type { Kind, Value } from './values.ts';

/** One activation's slots. Slot 0 is the enclosing activation. Each slot is written once, so closures can share them. */
export type Slots = unknown[];

/** A term with no command in it, which therefore cannot wait or run for long. */
export type Pure = (slots: Slots, fiber: Fiber) => Value;

/** How the writer in last position treats its output, as bits. */
export type Capture = number;
export const PRINTS: Capture = 0;
/** It returns what was captured, even if a redirect left that empty. */
export const RETURNS: Capture = 1;
export const TAKES_STDOUT: Capture = 2;
export const TAKES_STDERR: Capture = 4;
export const CAPTURES: Capture = RETURNS | TAKES_STDOUT;
/** In an instruction: whatever the running block was called with. */
export const INHERITED: Capture = -1;

export class Call {
  readonly callee: Value;
  readonly args: readonly Value[];
  readonly capture: Capture;

  /** With no arguments, a force. */
  constructor(callee: Value, args: readonly Value[], capture: Capture) {
    this.callee = callee;
    this.args = args;
    this.capture = capture;
  }
}

/** A wait that a cancel does not cut short, because the cancel itself will end what it waits for. */
export interface Firm {
  readonly firm: Promise<unknown>;
}

/**
 * Host code that runs on a fiber. It yields a call to make, something to wait for, or nothing to offer
 * the event loop a turn. Any yield may throw a cancel.
 */
// biome-ignore lint/suspicious/noExplicitAny: what comes back depends on what was yielded
export type Steps<Result = Value> = Generator<Call | Wait<unknown> | Firm | undefined, Result, any>;

/** Where a library function was called from. */
export interface Site {
  readonly fiber: Fiber;
  readonly capture: Capture;
  readonly at: Span | undefined;
}

export class Builtin {
  readonly name: string;
  /** The kind that each argument must have, where its type says. */
  readonly params: readonly (Kind | undefined)[];
  readonly run: (site: Site, first: never, second: never, third: never) => Value | Steps;

  constructor(name: string, params: Builtin['params'], run: Builtin['run']) {
    this.name = name;
    this.params = params;
    this.run = run;
  }
}

export const SET = 0;
export const JUMP = 1;
export const JUMP_UNLESS = 2;
export const CALL = 3;
export const RETURN = 4;

/** All instructions have one shape, which keeps the interpreter's loop monomorphic. */
export interface Instruction {
  readonly op: typeof SET | typeof JUMP | typeof JUMP_UNLESS | typeof CALL | typeof RETURN;
  /** Where the result goes, or how far to jump. A call with TAIL or TAIL_UNIT here replaces its caller. */
  readonly slot: number;
  /** The value, the condition or the callee. */
  readonly value: Pure;
  readonly args: readonly Pure[];
  readonly capture: Capture;
  readonly at: Span;
}

export const TAIL = -1;
/** From an `if` without `else`: the caller's result is unit, whatever the callee gives. */
export const TAIL_UNIT = -2;

export interface Code {
  readonly instructions: readonly Instruction[];
  readonly params: readonly Pattern[];
  /** Zero for a part of a block, such as a pipeline's stage, which runs in that block's own slots. */
  readonly slotCount: number;
  readonly at: Span;
}

export class Closure {
  readonly code: Code;
  readonly slots: Slots;

  constructor(code: Code, slots: Slots) {
    this.code = code;
    this.slots = slots;
  }
}
