import {
  type Binding,
  type Block,
  type Entry,
  literalKey,
  type Pattern,
  type Reference,
  type Term,
} from '../syntax/ast.ts';
import { nearMiss, type Span, StaticError } from '../syntax/source.ts';
import {
  BOOL,
  instantiate,
  make,
  NUM,
  prune,
  record,
  STRING,
  type Type,
  typePrinter,
  UNIT,
  variable,
} from './types.ts';
import { unify } from './unify.ts';

/** The scheme of a name that the source does not bind itself. `$env` is no head, so that `env` is the program. */
export type OuterSchemes = (name: string, asHead: boolean) => Type | undefined;

/** A function is called only if the check fails. */
type Hint = string | (() => string | undefined);

const BASE_STEPS = 500_000;
const STEPS_PER_CHARACTER = 50;

/** Infers terms and patterns. Blocks hold statements, so they are left to the subclass. */
export abstract class TermChecker {
  readonly schemes = new Map<Binding, Type>();
  protected level = 0;
  /** The statement being checked. */
  protected at: Span;
  readonly #outer: OuterSchemes;
  #stepsLeft: number;

  constructor(outer: OuterSchemes, whole: Span) {
    this.#outer = outer;
    this.at = whole;
    this.#stepsLeft = BASE_STEPS + STEPS_PER_CHARACTER * whole.end;
  }

  protected abstract block(block: Block): Type;

  /** Types can double in size with each line, so work is limited in proportion to the source. */
  readonly #spend = (): void => {
    if (this.#stepsLeft-- < 0) throw new RangeError('the types are too large');
  };

  protected fresh(): Type {
    return variable(this.level);
  }

  protected expect(expected: Type, found: Type, at: Span, advice?: Hint): void {
    const clash = unify(expected, found, this.#spend);
    if (!clash) return;
    const hint = typeof advice === 'function' ? advice() : advice;
    const show = typePrinter();
    const both = `expected ${show(expected)}, but found ${show(found)}`;
    if (clash.kind === 'different') throw new StaticError(at, both, hint);
    if (clash.kind === 'infinite') throw new StaticError(at, `${both}, and a type cannot contain itself`, hint);
    const problem =
      clash.kind === 'missing'
        ? `there is no field \`${clash.label}\``
        : `the field \`${clash.label}\` is one too many`;
    throw new StaticError(at, `${problem}: ${both}`, nearMiss(clash.label, clash.known) ?? hint);
  }

  protected lookUp({ name, binding }: Reference, asHead = false): Type | undefined {
    const scheme = binding ? this.schemes.get(binding) : this.#outer(name, asHead);
    return scheme && this.instance(scheme);
  }

  protected instance(scheme: Type): Type {
    return instantiate(scheme, this.level, this.#spend);
  }

  /** The result of running a term that must be a parameterless block. */
  protected forced(type: Type, at: Span, hint?: string): Type {
    const result = this.fresh();
    this.expect(make('Block', result), type, at, hint);
    return result;
  }

  protected check(term: Term, expected: Type, hint: Hint = () => this.wordHint(term)): void {
    this.expect(expected, this.term(term), term.at, hint);
  }

  protected wordHint(term: Term): string | undefined {
    if (term.kind === 'number') return `quote it to make it text: '${term.text}'`;
    if (term.kind !== 'word') return undefined;
    const isBound = this.#outer(term.text, false) || [...this.schemes.keys()].some(({ name }) => name === term.text);
    return isBound ? `a bare word is text. For a variable or a function, write $${term.text}` : 'a bare word is text';
  }

  protected pattern(pattern: Pattern, type: Type): void {
    if (pattern.kind === 'name') this.schemes.set(pattern.binding, type);
    else if (pattern.kind === 'list') {
      const element = this.fresh();
      this.expect(make('List', element), type, pattern.at);
      for (const item of pattern.items) this.pattern(item, element);
      if (pattern.rest) this.schemes.set(pattern.rest, make('List', element));
    } else if (pattern.kind === 'map') {
      const demanded = new Map(
        pattern.fields.filter(({ fallback }) => !fallback).map(({ key }) => [key, this.fresh()]),
      );
      this.expect(record(demanded, this.fresh()), type, pattern.at);
      for (const field of pattern.fields) {
        this.pattern(field.pattern, field.fallback ? this.term(field.fallback) : (demanded.get(field.key) as Type));
      }
    }
  }

  protected term(term: Term): Type {
    switch (term.kind) {
      case 'word':
        return STRING;
      case 'number':
        return NUM;
      case 'constant':
        return term.value === null ? UNIT : BOOL;
      case 'string':
        for (const part of term.parts) if (typeof part !== 'string') this.term(part);
        return STRING;
      case 'variable':
        return this.lookUp(term) ?? this.fresh();
      case 'block':
        return this.block(term);
      case 'force':
        return this.forced(
          this.term(term.term),
          term.term.at,
          '! runs a block with no parameters. To call a function, write !{f x}',
        );
      case 'list': {
        const element = this.fresh();
        const list = make('List', element);
        for (const { spread, term: item } of term.elements) {
          this.check(
            item,
            spread ? list : element,
            spread
              ? 'a literal with no key is a list. To merge maps, use union'
              : "a list's elements have one type; quote a number to make it text",
          );
        }
        return list;
      }
      case 'map':
        return this.#map(term.entries);
      case 'index':
        return this.#index(term.target, term.key);
      case 'unary': {
        const type = term.operator === '-' ? NUM : BOOL;
        this.check(term.operand, type);
        return type;
      }
      case 'binary': {
        const { operator, left, right } = term;
        const operand =
          operator === '==' || operator === '!=' ? this.fresh() : operator === '&&' || operator === '||' ? BOOL : NUM;
        const hint =
          operand === NUM ? 'turn text into a number with !{int $x}; compare text with lt and gt' : undefined;
        this.check(left, operand, hint);
        this.check(right, operand, hint);
        return '+-*/%'.includes(operator) ? NUM : BOOL;
      }
    }
  }

  #map(entries: readonly Entry[]): Type {
    const typed = entries.map(({ key, term }) => {
      if (key) this.check(key, STRING);
      return { key, label: key && literalKey(key), at: term.at, type: this.term(term) };
    });
    const dynamic = typed.some(({ key, label, type }) => (key ? label === undefined : prune(type).kind === 'Map'));
    if (dynamic || entries.length === 0) {
      const value = this.fresh();
      const hint = 'with a computed key or a spread Map, all values have one type';
      for (const { key, type, at } of typed) this.expect(key ? value : make('Map', value), type, at, hint);
      return make('Map', value);
    }
    const tails = typed
      .filter(({ key }) => !key)
      .map(({ type, at }) => {
        const tail = this.fresh();
        this.expect(record([], tail), type, at);
        return tail;
      });
    const fields = typed.flatMap(({ label, type }) => (label === undefined ? [] : [[label, type] as const]));
    return record(fields, tails.length > 1 ? this.fresh() : (tails[0] ?? null));
  }

  #index(target: Term, key: Term): Type {
    const type = prune(this.term(target));
    if (type.kind === 'List' || type.kind === 'Map') {
      this.check(key, type.kind === 'List' ? NUM : STRING);
      return type.args[0] as Type;
    }
    this.term(key);
    const label = literalKey(key);
    const known = type.kind === 'record' && label !== undefined ? type.fields.get(label)?.[0] : undefined;
    const field = known ?? this.fresh();
    if (!known && label !== undefined)
      this.expect(
        record([[label, field]], this.fresh()),
        type,
        key.at,
        target.kind === 'word' || target.kind === 'number'
          ? 'an index must not touch a word. Quote it, or leave a space'
          : undefined,
      );
    return field;
  }
}
