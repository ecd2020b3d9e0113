import {
  CALL,
  type Capture,
  type Instruction,
  JUMP,
  JUMP_UNLESS,
  PRINTS,
  type Pure,
  RETURN,
  SET,
  type Slots,
  TAIL,
  TAIL_UNIT,
} from '../runtime/code.ts';
import type { Value } from '../runtime/values.ts';
import type { Binding } from '../syntax/ast.ts';
import type { Span } from '../syntax/source.ts';

/** Where a result goes: a slot, or back to the caller (TAIL, or TAIL_UNIT to give unit in its place). */
export type Destination = number;

const NO_ARGS: readonly Pure[] = [];

/** Reading these can neither fail nor change, so their order among other operands does not matter. */
const settled = new WeakSet<Pure>();

function steady(pure: Pure): Pure {
  settled.add(pure);
  return pure;
}

export const constant = (value: Value): Pure => steady(() => value);
export const UNIT_VALUE = constant(null);

export function slotValue(slot: number, hops = 0): Pure {
  if (hops === 0) return steady((slots) => slots[slot] as Value);
  if (hops === 1) return steady((slots) => (slots[0] as Slots)[slot] as Value);
  return steady((slots) => {
    let owner = slots;
    for (let hop = 0; hop < hops; hop++) owner = owner[0] as Slots;
    return owner[slot] as Value;
  });
}

/** Collects the instructions and slots of the block that is being compiled. Jumps are relative. */
export class Emitter {
  #instructions: Instruction[] = [];
  #slotCount = 1;
  #nesting = 0;
  readonly #homes = new Map<Binding, { nesting: number; slot: number }>();

  newSlot(): number {
    return this.#slotCount++;
  }

  declare(binding: Binding, slot = this.newSlot()): number {
    this.#homes.set(binding, { nesting: this.#nesting, slot });
    return slot;
  }

  read(binding: Binding): Pure {
    const { nesting, slot } = this.#homes.get(binding) as { nesting: number; slot: number };
    return slotValue(slot, this.#nesting - nesting);
  }

  /** The instructions that `emit` makes, kept apart. They use the present block's slots. */
  aside(emit: () => void): Instruction[] {
    const outer = this.#instructions;
    this.#instructions = [];
    emit();
    const made = this.#instructions;
    this.#instructions = outer;
    return made;
  }

  /** The same for a block with slots of its own. */
  nested(emit: () => void): { instructions: Instruction[]; slotCount: number } {
    const outer = this.#slotCount;
    this.#slotCount = 1;
    this.#nesting++;
    const made = { instructions: this.aside(emit), slotCount: this.#slotCount };
    this.#nesting--;
    this.#slotCount = outer;
    return made;
  }

  append(instructions: readonly Instruction[]): void {
    for (const instruction of instructions) this.#instructions.push(instruction);
  }

  give(to: Destination, value: Pure, at: Span): void {
    if (to >= 0 || to === TAIL) this.#add(to === TAIL ? RETURN : SET, to, value, NO_ARGS, PRINTS, at);
    else {
      if (!settled.has(value)) this.store(value, at);
      this.give(TAIL, UNIT_VALUE, at);
    }
  }

  /** Evaluates it now, and gives what reads the result. */
  store(value: Pure, at: Span): Pure {
    if (settled.has(value)) return value;
    const slot = this.newSlot();
    this.give(slot, value, at);
    return slotValue(slot);
  }

  call(to: Destination, callee: Pure, args: readonly Pure[], capture: Capture, at: Span): void {
    this.#add(CALL, to, callee, args, capture, at);
  }

  /** `to` is where both sides put their result. */
  branch(condition: Pure, at: Span, to: Destination, whenTrue: () => void, whenFalse: () => void): void {
    const [first, second] = [this.aside(whenTrue), this.aside(whenFalse)];
    const rejoins = to !== TAIL && to !== TAIL_UNIT;
    this.#add(JUMP_UNLESS, first.length + Number(rejoins), condition, NO_ARGS, PRINTS, at);
    this.append(first);
    if (rejoins) this.#add(JUMP, second.length, UNIT_VALUE, NO_ARGS, PRINTS, at);
    this.append(second);
  }

  /** Compiles operands so that they take effect from left to right, though only some need instructions. */
  inOrder(at: Span, operands: readonly (() => Pure)[]): Pure[] {
    const values: Pure[] = [];
    const code = operands.map((operand) => this.aside(() => values.push(operand())));
    const lastWithCode = code.findLastIndex((instructions) => instructions.length > 0);
    return values.map((value, position) => {
      this.append(code[position] as Instruction[]);
      return position < lastWithCode ? this.store(value, at) : value;
    });
  }

  #add(op: Instruction['op'], slot: number, value: Pure, args: readonly Pure[], capture: Capture, at: Span): void {
    this.#instructions.push({ op, slot, value, args, capture, at });
  }
}
