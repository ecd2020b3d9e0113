import { Builtin, CAPTURES, type Capture, Closure, INHERITED, PRINTS, type Pure, TAIL } from '../runtime/code.ts';
import { requireRoomForText } from '../runtime/memory.ts';
import { type Arithmetic, arithmetic, parseNumber } from '../runtime/numbers.ts';
import { equal, shallowEqual } from '../runtime/text.ts';
import { Applied, Failure, type RalMap, type Value } from '../runtime/values.ts';
import { type Block, isHomeRelative, type Pattern, type Reference, type Statement, type Term } from '../syntax/ast.ts';
import { nearMiss, type Span } from '../syntax/source.ts';
import { constant, type Destination, Emitter, slotValue } from './emitter.ts';
import { arithmeticOf, index, interpolated, merged, misfit, orderingOf, spliced, truth } from './operations.ts';

/** The names that the source does not bind itself. */
export interface Outer {
  value(name: string, asHead: boolean): Pure | undefined;
  /** Every name that a slip might have meant. */
  names(): Iterable<string>;
}

const DEEP_EQUAL = constant(
  new Builtin('==', [undefined, undefined], (_, left: Value, right: Value) => equal(left, right)),
);

export const homeRelative =
  (word: string, at: Span): Pure =>
  (_, fiber) => {
    const { HOME } = fiber.context.env;
    if (HOME === undefined) throw new Failure('~ needs HOME, which is not set', { at });
    return HOME + word.slice(1);
  };

const all =
  (values: readonly Pure[]) =>
  (...args: Parameters<Pure>): Value[] =>
    values.map((value) => value(...args));

/** Compiles terms and patterns. A term becomes instructions for the commands in it, and a closure for the rest. */
export abstract class TermCompiler {
  protected readonly emit = new Emitter();
  protected readonly outer: Outer;
  protected readonly declaredNames = new Set<string>();

  constructor(outer: Outer) {
    this.outer = outer;
  }

  protected abstract statements(body: readonly Statement[], to: Destination, capture: Capture, at: Span): void;

  protected reference({ name, binding }: Reference, asHead = false): Pure | undefined {
    return binding ? this.emit.read(binding) : this.outer.value(name, asHead);
  }

  protected suggest(name: string, prefix: string): string | undefined {
    return nearMiss(name, [...this.declaredNames, ...this.outer.names()], prefix);
  }

  protected terms(at: Span, terms: readonly Term[]): Pure[] {
    return this.emit.inOrder(
      at,
      terms.map((term) => () => this.term(term)),
    );
  }

  protected list(spreads: readonly (Span | undefined)[], items: readonly Pure[]): Pure {
    const values = all(items);
    return spreads.some(Boolean) ? (slots, fiber) => spliced(values(slots, fiber), spreads) : values;
  }

  /** A block that is written where it is forced needs no closure, and runs in its enclosing block's slots. */
  protected force(term: Term, to: Destination, capture: Capture): void {
    if (term.kind === 'block' && term.params.length === 0) this.statements(term.body, to, capture, term.at);
    else {
      const block = this.term(term);
      const forceable: Pure = (slots, fiber) => {
        const value = block(slots, fiber);
        const params = value instanceof Closure ? value.code.params : value instanceof Builtin ? value.params : [];
        if (params.length > 0 || value instanceof Applied)
          throw new Failure('this function needs arguments', { at: term.at });
        return value;
      };
      this.emit.call(to, forceable, [], capture, term.at);
    }
  }

  protected pattern(pattern: Pattern, value: Pure): void {
    const { emit } = this;
    const { at } = pattern;
    if (pattern.kind === 'name') {
      emit.give(emit.declare(pattern.binding), value, at);
      this.declaredNames.add(pattern.binding.name);
      return;
    }
    const whole = emit.store((slots, fiber) => {
      const found = value(slots, fiber);
      const problem = misfit(pattern, found);
      if (problem) throw new Failure(`this pattern needs ${problem}`, { at });
      return found;
    }, at);
    if (pattern.kind === 'list') {
      const { items, rest } = pattern;
      for (const [position, item] of items.entries())
        this.pattern(item, (slots, fiber) => (whole(slots, fiber) as Value[])[position] as Value);
      if (rest)
        this.pattern({ kind: 'name', at, binding: rest }, (slots, fiber) =>
          (whole(slots, fiber) as Value[]).slice(items.length),
        );
    }
    for (const { key, pattern: inner, fallback } of pattern.kind === 'map' ? pattern.fields : []) {
      const field: Pure = (slots, fiber) => (whole(slots, fiber) as RalMap).get(key) as Value;
      const present: Pure = (slots, fiber) => field(slots, fiber) !== undefined;
      this.pattern(
        inner,
        fallback
          ? this.#either(
              present,
              at,
              () => field,
              () => this.term(fallback),
            )
          : field,
      );
    }
  }

  protected closure(block: Block): Pure {
    const { params, body, at } = block;
    const compiled = this.emit.nested(() => {
      const slots = params.map(() => this.emit.newSlot());
      for (const [position, param] of params.entries()) {
        if (param.kind !== 'name') this.pattern(param, slotValue(slots[position] as number));
        else {
          this.emit.declare(param.binding, slots[position]);
          this.declaredNames.add(param.binding.name);
        }
      }
      this.statements(body, TAIL, INHERITED, at);
    });
    const code = { ...compiled, params, at };
    return (slots) => new Closure(code, slots);
  }

  protected term(term: Term): Pure {
    const { at } = term;
    switch (term.kind) {
      case 'word':
        return isHomeRelative(term.text) ? homeRelative(term.text, at) : constant(term.text);
      case 'number':
        return term.text.length < 19 ? constant(parseNumber(term.text)) : () => parseNumber(term.text, at);
      case 'constant':
        return constant(term.value);
      case 'string':
        return this.#string(term.parts, at);
      case 'variable':
        return this.reference(term) ?? this.#unbound(term.name, at);
      case 'block':
        return this.closure(term);
      case 'force': {
        const slot = this.emit.newSlot();
        this.force(term.term, slot, CAPTURES);
        return slotValue(slot);
      }
      case 'list':
        return this.list(
          term.elements.map((element) => (element.spread ? element.term.at : undefined)),
          this.terms(
            at,
            term.elements.map((element) => element.term),
          ),
        );
      case 'map': {
        const compiled = this.terms(
          at,
          term.entries.flatMap((entry) => (entry.key ? [entry.key, entry.term] : [entry.term])),
        ).values();
        const entries = term.entries.map(
          ({ key }) => [key && compiled.next().value, compiled.next().value as Pure] as const,
        );
        const values = all(entries.map(([, value]) => value));
        return (slots, fiber) =>
          merged(
            entries.map(([key]) => key?.(slots, fiber)),
            values(slots, fiber),
            at,
          );
      }
      case 'index': {
        const [target, key] = this.terms(at, [term.target, term.key]) as [Pure, Pure];
        return (slots, fiber) => index(target(slots, fiber), key(slots, fiber), at);
      }
      case 'unary': {
        const operand = this.term(term.operand);
        if (term.operator === 'not') return (slots, fiber) => !truth(operand(slots, fiber), at);
        return (slots, fiber) => arithmetic('*', -1, operand(slots, fiber), at);
      }
      case 'binary':
        return this.#binary(term);
    }
  }

  #unbound(name: string, at: Span): Pure {
    return (_, fiber) => {
      const hint =
        name in fiber.context.env
          ? `the environment is read as $env[${name}]`
          : name.includes('-')
            ? `a name may hold hyphens, so put spaces round a minus, or write $(${name.split('-')[0]})`
            : undefined;
      throw new Failure(`$${name} is not bound`, { at, hint: this.suggest(name, '$') ?? hint });
    };
  }

  #string(parts: readonly (string | Term)[], at: Span): Pure {
    const texts = parts.filter((part) => typeof part === 'string');
    const terms = parts.filter((part) => typeof part !== 'string');
    const values = this.terms(at, terms);
    if (values.length === 0) return constant(texts.join(''));
    return (slots, fiber) => {
      let text = texts[0] as string;
      for (let position = 0; position < values.length; position++) {
        text +=
          interpolated((values[position] as Pure)(slots, fiber), (terms[position] as Term).at) + texts[position + 1];
      }
      requireRoomForText(text.length);
      return text;
    };
  }

  #either(condition: Pure, at: Span, whenTrue: () => Pure, whenFalse: () => Pure): Pure {
    const slot = this.emit.newSlot();
    const side = (compile: () => Pure) => (): void => this.emit.give(slot, compile(), at);
    this.emit.branch(condition, at, slot, side(whenTrue), side(whenFalse));
    return slotValue(slot);
  }

  #binary({ operator, left, right, at }: Extract<Term, { kind: 'binary' }>): Pure {
    if (operator === '&&' || operator === '||') {
      const decided = (): Pure => constant(operator === '||');
      const rest = (): Pure => {
        const value = this.term(right);
        return (slots, fiber) => truth(value(slots, fiber), right.at);
      };
      return this.#either(
        this.term(left),
        left.at,
        operator === '&&' ? rest : decided,
        operator === '&&' ? decided : rest,
      );
    }
    const [a, b] = this.terms(at, [left, right]) as [Pure, Pure];
    if (operator === '<' || operator === '<=' || operator === '>' || operator === '>=')
      return orderingOf(operator, a, b, at);
    if (operator !== '==' && operator !== '!=') return arithmeticOf(operator as Arithmetic, a, b, at);
    const wanted = operator === '==';
    // Beside a number or a Bool there is nothing to walk. Otherwise comparing may take long, and must be a call.
    const isSimple = ({ kind }: Term): boolean =>
      kind === 'number' || kind === 'constant' || kind === 'binary' || kind === 'unary';
    if (isSimple(left) || isSimple(right)) {
      return (slots, fiber) => {
        const first = a(slots, fiber);
        const second = b(slots, fiber);
        return (
          (typeof first === 'number' && typeof second === 'number' ? first === second : shallowEqual(first, second)) ===
          wanted
        );
      };
    }
    const slot = this.emit.newSlot();
    this.emit.call(slot, DEEP_EQUAL, [a, b], PRINTS, at);
    return (slots) => slots[slot] === wanted;
  }
}
