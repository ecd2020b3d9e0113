import type { Wait } from '../../port.ts';
import type { Span } from '../syntax/source.ts';
import { Activation, activate, applyUnevenly, checkArguments, isSteps, NO_SLOTS, perform } from './calls.ts';
import {
  Builtin,
  CALL,
  Call,
  type Capture,
  Closure,
  type Firm,
  INHERITED,
  type Instruction,
  JUMP,
  JUMP_UNLESS,
  type Pure,
  SET,
  type Steps,
  TAIL_UNIT,
} from './code.ts';
import type { Context } from './context.ts';
import { requireRoom } from './memory.ts';
import { hasten, preempt, sliceIsOver, wake } from './scheduler.ts';
import { Applied, Cancelled, Exit, Failure, type Unwind, type Value, wrongKind } from './values.ts';

/** Reading the clock costs as much as a dozen instructions. */
const CALLS_PER_LOOK = 64;
/** For fibers that wait so often that they never use up a slice. */
const LOOKS_PER_GAUGE = 256;

let looks = 0;

export type Completion = { readonly value: Value; readonly unwind?: undefined } | { readonly unwind: Unwind };

/**
 * A trampoline. Its stack is a list of activations on the heap, so it can stop at any call to let the event
 * loop turn, and its depth does not depend on JavaScript's.
 */
export class Fiber {
  context: Context;
  readonly ended: Promise<Completion>;
  #end!: (completion: Completion) => void;
  #top: Activation | undefined;
  /** What the top activation is to be given when it resumes. */
  #result: unknown;
  #unwind: Unwind | undefined;
  #waiting: Wait<unknown> | undefined;
  /** Counts waits, so that the late answer to an abandoned one is ignored. */
  #suspension = 0;
  #countdown = CALLS_PER_LOOK;

  /** It starts once the code that made it has paused. */
  constructor(context: Context, work: Call | ((fiber: Fiber) => Steps), depth = 0) {
    this.context = context;
    this.#top = new Activation(undefined, depth, NO_SLOTS, 0);
    this.#top.steps = work instanceof Call ? perform(work) : work(this);
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    context.run.fibers.add(this);
    queueMicrotask(() => wake(this));
  }

  get depth(): number {
    return this.#top?.depth ?? 0;
  }

  /** Its run has been cancelled, or its shield pierced. */
  notice(): void {
    const waiting = this.#waiting;
    if (!this.context.stop.stopped) return;
    hasten(this);
    if (!waiting) return;
    this.#waiting = undefined;
    this.#suspension++;
    waiting.abandon?.();
    this.#unwind = new Cancelled();
    queueMicrotask(() => wake(this));
  }

  run(): void {
    for (;;) {
      const activation = this.#top;
      if (!activation) break;
      try {
        if (activation.steps) {
          if (!this.#resumeSteps(activation, activation.steps)) return;
        } else if (this.#unwind) this.#top = activation.parent;
        else this.#execute(activation);
      } catch (thrown) {
        this.#unwind = this.#blame(thrown);
      }
      if (this.#countdown <= 0 && this.#look()) {
        preempt(this);
        return;
      }
    }
    this.context.run.fibers.delete(this);
    this.#end(this.#unwind ? { unwind: this.#unwind } : { value: this.#result as Value });
  }

  /** Looks at the clock, and now and then at the heap. True when the slice is over. */
  #look(): boolean {
    this.#countdown = CALLS_PER_LOOK;
    const isOver = sliceIsOver();
    if (!this.#top || this.#unwind || !(isOver || ++looks % LOOKS_PER_GAUGE === 0)) return isOver;
    try {
      requireRoom();
    } catch (thrown) {
      this.#unwind = this.#blame(thrown);
    }
    return isOver;
  }

  /** False when the fiber now waits. */
  #resumeSteps(activation: Activation, steps: Steps): boolean {
    const unwind = this.#unwind;
    this.#unwind = undefined;
    let step: ReturnType<Steps['next']>;
    try {
      step = unwind ? steps.throw(unwind) : steps.next(this.#result);
    } catch (thrown) {
      this.#unwind = this.#blame(thrown);
      this.#top = activation.parent;
      return true;
    }
    const { done, value } = step;
    if (done) {
      this.#top = activation.parent;
      this.#result = activation.givesUnit ? null : value;
    } else if (value instanceof Call)
      this.#call(value.callee, value.args, value.capture, activation.at, activation, false);
    else if (value !== undefined && 'firm' in value) return this.#suspend(value.firm, undefined);
    else if (this.context.stop.stopped) {
      value?.abandon?.();
      value?.promise.catch(() => {});
      throw new Cancelled();
    } else if (value) return this.#suspend(value.promise, value);
    else this.#countdown = 0;
    return true;
  }

  #suspend(promise: Firm['firm'], wait: Wait<unknown> | undefined): false {
    const suspension = this.#suspension;
    this.#waiting = wait;
    const resume = (result: unknown, unwind?: Unwind): void => {
      if (this.#suspension !== suspension) return;
      this.#suspension++;
      this.#waiting = undefined;
      [this.#result, this.#unwind] = [result, unwind];
      wake(this);
    };
    promise.then(resume, (error: unknown) => resume(undefined, this.#blame(error)));
    return false;
  }

  /** Runs blocks until one calls or returns to host code, or it is time to look at the clock. */
  #execute(start: Activation): void {
    for (
      let activation: Activation | undefined = start;
      activation && !activation.steps && this.#countdown > 0;
      activation = this.#top
    ) {
      const { instructions, slots } = activation;
      if (activation.next > 0) slots[(instructions[activation.next - 1] as Instruction).slot] = this.#result;
      for (;;) {
        const instruction = instructions[activation.next++] as Instruction;
        const { op, slot } = instruction;
        if (op === JUMP) {
          activation.next += slot;
          continue;
        }
        const value = instruction.value(slots, this);
        if (op === SET) slots[slot] = value;
        else if (op === JUMP_UNLESS) {
          if (value === false) activation.next += slot;
          else if (value !== true) throw wrongKind('Bool', value, instruction.at);
        } else if (op === CALL) {
          const args: Value[] = new Array(instruction.args.length);
          for (let index = 0; index < args.length; index++)
            args[index] = (instruction.args[index] as Pure)(slots, this);
          const capture = instruction.capture === INHERITED ? activation.capture : instruction.capture;
          if (slot >= 0) this.#call(value, args, capture, instruction.at, activation, false);
          else
            this.#call(
              value,
              args,
              capture,
              instruction.at,
              activation.parent,
              activation.givesUnit || slot === TAIL_UNIT,
            );
          break;
        } else {
          this.#result = activation.givesUnit ? null : value;
          this.#top = activation.parent;
          break;
        }
      }
    }
  }

  /** Leaves either a new activation on top of `parent`, or `parent` on top and the result ready. */
  #call(
    callee: Value,
    args: readonly Value[],
    capture: Capture,
    at: Span | undefined,
    parent: Activation | undefined,
    givesUnit: boolean,
  ): void {
    if (this.context.stop.stopped) throw new Cancelled();
    this.#countdown--;
    let result: Value | Steps;
    if (callee instanceof Closure && args.length === callee.code.params.length) {
      this.#top = activate(callee, args, capture, parent);
      this.#top.givesUnit = givesUnit;
      return;
    }
    if (callee instanceof Builtin && args.length === callee.params.length) {
      checkArguments(callee, args);
      result = callee.run({ fiber: this, capture, at }, args[0] as never, args[1] as never, args[2] as never);
      // Host code may take far longer than an instruction.
      this.#countdown -= CALLS_PER_LOOK / 8;
    } else if (callee instanceof Applied) {
      this.#call(callee.callee, [...callee.args, ...args], capture, at, parent, givesUnit);
      return;
    } else result = applyUnevenly(callee, args, capture);

    if (isSteps(result)) {
      const activation = new Activation(parent, parent?.depth ?? 0, NO_SLOTS, capture);
      activation.steps = result;
      activation.at = at;
      activation.givesUnit = givesUnit;
      this.#top = activation;
    } else {
      this.#top = parent;
      this.#result = givesUnit ? null : result;
    }
  }

  /** An error from the system becomes a failure, at the innermost call that the user wrote. */
  #blame(thrown: unknown): Unwind {
    if (thrown instanceof Exit || thrown instanceof Cancelled) return thrown;
    const failure = thrown instanceof Failure ? thrown : new Failure((thrown as Error).message);
    for (
      let activation = this.#top;
      activation && (!failure.at || failure.at.text.builtIn);
      activation = activation.parent
    ) {
      failure.at = activation.at ?? activation.instructions[activation.next - 1]?.at ?? failure.at;
    }
    return failure;
  }
}
