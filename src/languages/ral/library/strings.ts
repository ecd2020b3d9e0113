import type { SystemPort } from '../../port.ts';
import type { Site, Steps } from '../runtime/code.ts';
import { room } from '../runtime/memory.ts';
import { wholeNumber } from '../runtime/numbers.ts';
import { isDue, piecesOf } from '../runtime/pace.ts';
import { joinText } from '../runtime/text.ts';
import type { Num, Value } from '../runtime/values.ts';
import { type Definitions, define, type List } from './define.ts';
import { ListBuilder } from './lists.ts';
import { codePoints } from './values.ts';

const SHORT = 4096;

function* inPieces(text: string, change: (piece: string) => string, boundary?: RegExp): Steps {
  let changed = '';
  for (const piece of piecesOf(text, boundary)) {
    changed += change(piece);
    yield;
  }
  return changed;
}

/** Short text is done at once, and long text in pieces. `boundary` keeps a piece from ending where context matters. */
const piecewise =
  (change: (piece: string) => string, boundary?: RegExp) =>
  (_: Site, text: string): string | Steps =>
    text.length < SHORT ? change(text) : inPieces(text, change, boundary);

function* cut(text: string, boundary: RegExp, split: (piece: string) => readonly string[]): Steps {
  const list = new ListBuilder();
  for (const piece of piecesOf(text, boundary)) {
    for (const item of split(piece)) list.add(item);
    if (isDue(piece.length >> 4)) yield;
  }
  return list.finish();
}

export const lines = (text: string): Steps =>
  cut(text, /\n/g, (piece) => {
    const found = piece.split(piece.includes('\r') ? /\r?\n/ : '\n');
    if (found.at(-1) === '') found.pop();
    return found;
  });

/** The position in UTF-16 units that lies `count` code points after `from`. */
function* advance(text: string, from: number, count: number): Steps<number> {
  let position = from;
  for (let left = count; left > 0 && position < text.length; ) {
    let end = Math.min(position + Math.min(left, 2 ** 16), text.length);
    if ((text.codePointAt(end - 1) as number) > 0xffff) end++;
    left -= codePoints(text.slice(position, end));
    if (isDue((end - position) >> 7)) yield;
    position = end;
  }
  return position;
}

function* afterPause(answer: ReturnType<SystemPort['regex']>): Steps {
  const value: Value = yield 'value' in answer ? undefined : answer;
  return 'value' in answer ? answer.value : value;
}

function regex(
  { fiber }: Site,
  operation: Parameters<SystemPort['regex']>[0]['operation'],
  pattern: string,
  text: string,
  replacement = '',
): Value | Steps {
  const answer = fiber.context.run.system.regex({ operation, pattern, text, replacement, room });
  return 'value' in answer && text.length < 256 ? answer.value : afterPause(answer);
}

function splitPath(path: string): { dir: string; base: string; stem: string; ext: string } {
  let end = path.length;
  while (end > 0 && path[end - 1] === '/') end--;
  const slash = path.lastIndexOf('/', end - 1);
  const base = path.slice(slash + 1, end);
  const dot = base === '..' ? -1 : base.lastIndexOf('.');
  const dir = slash < 0 || end === 0 ? '' : path.slice(0, slash) || '/';
  return { dir, base, stem: dot > 0 ? base.slice(0, dot) : base, ext: dot > 0 ? base.slice(dot + 1) : '' };
}

const TEXT = 'String → String';

export const strings: Definitions = {
  upper: define(
    TEXT,
    'In upper case',
    piecewise((piece) => piece.toUpperCase()),
  ),
  lower: define(
    TEXT,
    'In lower case',
    piecewise((piece) => piece.toLowerCase(), /[^\p{L}]/gu),
  ),
  trim: define(TEXT, 'Without the whitespace at each end', (_, text: string) => text.trim()),
  'shell-quote': define(
    TEXT,
    'In single quotes, as one word for a POSIX shell',
    (_, text: string) => `'${text.replaceAll("'", "'\\''")}'`,
  ),
  lines: define('String → [String]', 'Splits at LF or CRLF, with no empty line at the end', (_, text: string) =>
    lines(text),
  ),
  words: define('String → [String]', 'The runs of non-whitespace', (_, text: string) =>
    cut(text, /\s/g, (piece) => piece.match(/\S+/g) ?? []),
  ),
  split: define(
    'String → String → [String]',
    'Splits text (second) at a regex (first), keeping empty pieces',
    (site, pattern: string, text: string) => regex(site, 'split', pattern, text),
  ),
  match: define(
    'String → String → Bool',
    'Whether a regex (first) occurs in text (second)',
    (site, pattern: string, text: string) => regex(site, 'match', pattern, text),
  ),
  replace: define(
    `String → String → ${TEXT}`,
    'Takes a regex, a replacement ($1 allowed) and text, and replaces the first match',
    (site, pattern: string, replacement: string, text: string) => regex(site, 'replace', pattern, text, replacement),
  ),
  'replace-all': define(
    `String → String → ${TEXT}`,
    'The same for every match',
    (site, pattern: string, replacement: string, text: string) => regex(site, 'replaceAll', pattern, text, replacement),
  ),
  intercalate: define(
    'String → [a] → String',
    'Joins text forms with a separator',
    (_, separator: string, items: List) => joinText(items, separator),
  ),
  slice: define(
    'String → Num → Num → String',
    'Takes text, a start and a count, in code points. Both are clamped',
    function* (_, text: string, start: Num, count: Num) {
      const from = yield* advance(text, 0, wholeNumber(start, 'the start'));
      return text.slice(from, yield* advance(text, from, wholeNumber(count, 'the count')));
    },
  ),
  dir: define(TEXT, 'The directory of a path: /x of /x/y.gz', (_, path: string) => splitPath(path).dir),
  base: define(TEXT, 'The last part of a path: y.gz', (_, path: string) => splitPath(path).base),
  stem: define(TEXT, 'The same without its extension: y', (_, path: string) => splitPath(path).stem),
  ext: define(TEXT, 'The extension: gz', (_, path: string) => splitPath(path).ext),
};
