import type { Site, Steps } from '../runtime/code.ts';
import { encodeJson, parseJson } from '../runtime/json.ts';
import { isDue } from '../runtime/pace.ts';
import { readThrough } from '../runtime/programs.ts';
import { Collected, emit } from '../runtime/streams.ts';
import { joinText } from '../runtime/text.ts';
import { Failure, type Value, wrongKind } from '../runtime/values.ts';
import { type Definitions, define, type List } from './define.ts';
import { lines } from './strings.ts';

function* input({ fiber: { context } }: Site): Steps<Collected> {
  const collected = new Collected();
  yield* readThrough(context, context.stdin, (bytes) => collected.add(bytes));
  collected.checkSize();
  return collected;
}

function* inputText(site: Site): Steps<string> {
  return yield* (yield* input(site)).text();
}

const withoutBom = (text: string): string => (text.startsWith('\uFEFF') ? text.slice(1) : text);

function* output(site: Site, data: string | Buffer): Steps {
  const captured = yield* emit(site, data, '');
  return typeof captured === 'string' ? Buffer.from(captured) : captured;
}

function* bytesOf(value: Value): Steps<Buffer> {
  if (value instanceof Uint8Array) return value;
  if (!Array.isArray(value)) throw wrongKind('Bytes or a list of Ints', value);
  for (const item of value) {
    if (typeof item !== 'number' || item < 0 || item > 255) throw new Failure('each byte must be an Int from 0 to 255');
    if (isDue()) yield;
  }
  return Buffer.from(value);
}

export const codecs: Definitions = {
  'from-string': define('{String}', 'All of stdin as text, untrimmed', inputText),
  'from-lines': define('{[String]}', 'All of stdin as lines', function* (site) {
    return yield* lines(withoutBom(yield* inputText(site)));
  }),
  'from-bytes': define('{Bytes}', 'All of stdin, raw', function* (site) {
    return Buffer.concat((yield* input(site)).chunks);
  }),
  'from-json': define('{a}', 'All of stdin, parsed. null is unit, and objects are maps', function* (site) {
    return yield* parseJson(withoutBom(yield* inputText(site)));
  }),
  'to-string': define('a → Bytes', 'Writes a text form, with no newline', function* (site, value: Value) {
    return yield* output(site, yield* joinText([value], ''));
  }),
  'to-bytes': define('a → Bytes', 'Writes Bytes, or a list of Ints from 0 to 255', function* (site, value: Value) {
    return yield* output(site, yield* bytesOf(value));
  }),
  'to-json': define('a → Bytes', 'Writes compact JSON, with no newline', function* (site, value: Value) {
    return yield* output(site, yield* encodeJson(value));
  }),
  'to-lines': define(
    '[a] → Bytes',
    'Writes text forms, with newlines only between them',
    function* (site, items: List) {
      return yield* output(site, yield* joinText(items, '\n'));
    },
  ),
};
