import { isName } from '../syntax/terms.ts';
import { opaqueText, scalarText } from './text.ts';
import { Float, isScalar, type Value } from './values.ts';

const WIDTH = 76;
const MOST_ITEMS = 200;
const MOST_CHARACTERS = 2000;
const ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\0': '\\0', '\x1b': '\\e' };

function quoted(whole: string): string {
  const text = whole.slice(0, MOST_CHARACTERS).toWellFormed();
  const more = whole.length > MOST_CHARACTERS ? '…' : '';
  if (!/\p{Cc}/u.test(text)) return `'${text.replaceAll("'", "''")}'${more}`;
  return `"${text.replace(/["\\$!]|\p{Cc}/gu, (character) => ESCAPES[character] ?? (/\p{Cc}/u.test(character) ? character : `\\${character}`))}"${more}`;
}

/** A value as it would be written, broken into lines where it is wide, and cut short where it is long. */
export function display(whole: Value): string {
  let itemsLeft = MOST_ITEMS;
  function show(value: Value, indent: string): string {
    if (typeof value === 'string') return quoted(value);
    if (value instanceof Float && Number.isInteger(value.value)) return `${scalarText(value)}.0`;
    if (isScalar(value)) return value === null ? 'unit' : scalarText(value);
    if (!Array.isArray(value) && !(value instanceof Map)) return opaqueText(value);

    const size = Array.isArray(value) ? value.length : value.size;
    const items: string[] = [];
    for (const [key, item] of value.entries()) {
      if (itemsLeft-- <= 0) break;
      items.push(
        `${typeof key === 'string' ? `${isName(key) ? key : quoted(key)}: ` : ''}${show(item, `${indent}  `)}`,
      );
    }
    if (items.length < size) items.push(`… ${size - items.length} more`);
    const flat = `[${items.join(', ') || (Array.isArray(value) ? '' : ':')}]`;
    if (indent.length + flat.length <= WIDTH && !flat.includes('\n')) return flat;
    // Short elements share lines.
    const lines: string[] = [];
    for (const item of items) {
      const fits =
        Array.isArray(value) &&
        item.length < 16 &&
        indent.length + (lines.at(-1)?.length ?? WIDTH) + item.length + 4 < WIDTH;
      lines.push(fits ? `${lines.pop()} ${item},` : `${item},`);
    }
    return `[\n${lines.map((line) => `${indent}  ${line}\n`).join('')}${indent}]`;
  }
  return show(whole, '');
}
