import type { Span } from '../syntax/source.ts';
import { Builtin, Call, type Capture, Closure, type Instruction, type Slots, type Steps } from './code.ts';
import { requireRoomFor, requireRoomForText } from './memory.ts';
import { Applied, Failure, kindOf, type Value, wrongKind } from './values.ts';

const MOST_DEPTH = 100_000;
export const NO_SLOTS: Slots = [];
const NO_INSTRUCTIONS: readonly Instruction[] = [];

/** A block's activation, or a library function's if it has `steps`. */
export class Activation {
  readonly parent: Activation | undefined;
  readonly depth: number;
  instructions = NO_INSTRUCTIONS;
  next = 0;
  slots: Slots;
  capture: Capture;
  givesUnit = false;
  steps: Steps | undefined = undefined;
  /** For a library function, the call. */
  at: Span | undefined = undefined;

  constructor(parent: Activation | undefined, depth: number, slots: Slots, capture: Capture) {
    this.parent = parent;
    this.depth = depth;
    this.slots = slots;
    this.capture = capture;
  }
}

function* applyRest(first: Call, rest: readonly Value[]): Steps {
  return yield new Call(yield first, rest, first.capture);
}

export function* perform(call: Call): Steps {
  return yield call;
}

export const isSteps = (result: Value | Steps): result is Steps =>
  typeof result === 'object' && result !== null && 'next' in result;

/** The activation for a block that has all its arguments. */
export function activate(
  { code, slots: outer }: Closure,
  args: readonly Value[],
  capture: Capture,
  parent: Activation | undefined,
): Activation {
  const { slotCount } = code;
  const depth = parent?.depth ?? 0;
  if (depth >= MOST_DEPTH)
    throw new Failure(`calls are nested more than ${MOST_DEPTH} deep`, {
      hint: 'a call that comes last in its block does not count',
    });
  let slots = outer;
  if (slotCount > 0) {
    slots = new Array(slotCount);
    slots[0] = outer;
    for (let index = 0; index < args.length; index++) slots[index + 1] = args[index];
  }
  const activation = new Activation(parent, slotCount > 0 ? depth + 1 : depth, slots, capture);
  activation.instructions = code.instructions;
  return activation;
}

export function checkArguments({ name, params }: Builtin, args: readonly Value[]): void {
  for (let index = 0; index < params.length; index++) {
    const kind = params[index];
    const arg = args[index] as Value;
    if (kind !== undefined && kindOf(arg) !== kind) throw wrongKind(`${kind} as argument ${index + 1} of ${name}`, arg);
    // It may be copied in one step.
    if (typeof arg === 'string') requireRoomForText(arg.length);
    else if (kind === 'List') requireRoomFor((arg as Value[]).length);
  }
}

/** A call with fewer or more arguments than its callee takes. */
export function applyUnevenly(callee: Value, args: readonly Value[], capture: Capture): Value | Steps {
  if (!(callee instanceof Closure || callee instanceof Builtin))
    throw wrongKind(args.length > 0 ? 'a function' : 'a block', callee);
  const arity = (callee instanceof Closure ? callee.code : callee).params.length;
  if (args.length < arity) return args.length === 0 ? callee : new Applied(callee, args);
  if (arity === 0) throw new Failure('this block takes no arguments');
  return applyRest(new Call(callee, args.slice(0, arity), capture), args.slice(arity));
}
