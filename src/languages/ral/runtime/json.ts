import type { Steps } from './code.ts';
import { parseNumber } from './numbers.ts';
import { isDue } from './pace.ts';
import { deeper, opaqueText, scalarText, TextBuilder } from './text.ts';
import { Failure, Float, isScalar, kindOf, type Scalar, type Value } from './values.ts';

const TOKEN = /[ \t\r\n]*(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null|[^ \t\r\n]|$)/y;
const STRING_PART = /["\\]/g;

/** `JSON.parse` would lose 64-bit Ints, the difference between 1 and 1.0, and the order of keys that are numerals. */
class JsonReader {
  readonly #text: string;
  #position = 0;
  #token = '';

  constructor(text: string) {
    this.#text = text;
  }

  *document(): Steps {
    this.#advance();
    const value = this.#scalar() ?? (yield* this.#compound(0));
    if (this.#advance() !== '') this.#fail();
    return value.value;
  }

  #advance(): string {
    TOKEN.lastIndex = this.#position;
    this.#token = (TOKEN.exec(this.#text) as string[])[1] as string;
    this.#position = TOKEN.lastIndex;
    return this.#token;
  }

  #fail(): never {
    const line = this.#text.slice(0, this.#position).split('\n').length;
    throw new Failure(
      `invalid JSON at line ${line}: unexpected ${this.#token ? `\`${this.#token}\`` : 'end of input'}`,
    );
  }

  #string(): string {
    const start = this.#position - 1;
    STRING_PART.lastIndex = this.#position;
    for (let part = STRING_PART.exec(this.#text); part?.[0] !== '"'; part = STRING_PART.exec(this.#text)) {
      if (!part) this.#fail();
      STRING_PART.lastIndex++;
    }
    this.#position = STRING_PART.lastIndex;
    try {
      return (JSON.parse(this.#text.slice(start, this.#position)) as string).toWellFormed();
    } catch {
      this.#fail();
    }
  }

  /** Undefined at the start of an array or an object. */
  #scalar(): { value: Value } | undefined {
    const token = this.#token;
    if (token === '[' || token === '{') return undefined;
    if (token === '"') return { value: this.#string() };
    if (token === 'true' || token === 'false' || token === 'null')
      return { value: token === 'null' ? null : token === 'true' };
    return /\d/.test(token) ? { value: parseNumber(token) } : this.#fail();
  }

  *#compound(depth: number): Steps<{ value: Value }> {
    const closer = this.#token === '[' ? ']' : '}';
    const value = closer === ']' ? ([] as Value[]) : new Map<string, Value>();
    if (this.#advance() === closer) return { value };
    for (;;) {
      let key = '';
      if (closer === '}') {
        key = this.#token === '"' ? this.#string() : this.#fail();
        if (this.#advance() !== ':') this.#fail();
        this.#advance();
      }
      const item = this.#scalar() ?? (yield* this.#compound(deeper(depth)));
      if (Array.isArray(value)) value.push(item.value);
      else value.set(key, item.value);
      if (isDue(8)) yield;
      if (this.#advance() === closer) return { value };
      if (this.#token !== ',') this.#fail();
      this.#advance();
    }
  }
}

export const parseJson = (text: string): Steps => new JsonReader(text).document();

function scalarJson(value: Scalar): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (!(value instanceof Float)) return String(value);
  if (!Number.isFinite(value.value)) throw new Failure(`JSON cannot hold ${scalarText(value)}`);
  // With its point, it reads back as a Float.
  return /[.e]/.test(String(value.value)) ? String(value.value) : `${value.value}.0`;
}

function* write(into: TextBuilder, value: Value, indent: string, depth: number): Steps<void> {
  if (isScalar(value)) return into.add(scalarJson(value));
  if (!Array.isArray(value) && !(value instanceof Map)) throw new Failure(`JSON cannot hold ${kindOf(value)}`);
  const isMap = value instanceof Map;
  const line = (level: number): string => indent && `\n${indent.repeat(level)}`;
  let separator = '';
  into.add(isMap ? '{' : '[');
  for (const [key, item] of value.entries()) {
    into.add(`${separator}${line(depth + 1)}${isMap ? `${JSON.stringify(key)}:${indent && ' '}` : ''}`);
    if (isScalar(item)) into.add(scalarJson(item));
    else yield* write(into, item, indent, deeper(depth));
    separator = ',';
    if (isDue(8)) yield;
  }
  into.add(`${separator && line(depth)}${isMap ? '}' : ']'}`);
}

export function* encodeJson(value: Value, indent = ''): Steps<string> {
  const text = new TextBuilder();
  yield* write(text, value, indent, 0);
  return text.toString();
}

function hostScalar(value: Value): unknown {
  if (typeof value === 'bigint') return String(value);
  if (value instanceof Float) return Number.isFinite(value.value) ? value.value + 0 : scalarText(value);
  return isScalar(value) ? value : opaqueText(value);
}

/** As plain JSON for the host. What JSON cannot hold exactly becomes its text form. */
export function* hostValue(value: Value, depth = 0): Steps<unknown> {
  if (!Array.isArray(value) && !(value instanceof Map)) return hostScalar(value);
  const items: unknown[] = [];
  for (const item of value.values()) {
    items.push(isScalar(item) ? hostScalar(item) : yield* hostValue(item, deeper(depth)));
    if (isDue(2)) yield;
  }
  return Array.isArray(value)
    ? items
    : Object.fromEntries(Array.from(value.keys(), (key, index) => [key, items[index]]));
}
