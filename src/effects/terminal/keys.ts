const ESC = '\x1b';

const PLAIN: Readonly<Record<string, string>> = {
  enter: '\r',
  return: '\r',
  tab: '\t',
  escape: ESC,
  esc: ESC,
  backspace: '\x7f',
  space: ' ',
};
/** Keys that xterm sends as a final letter, and as a number with a tilde. */
const LETTERS: Readonly<Record<string, string>> = {
  up: 'A',
  down: 'B',
  right: 'C',
  left: 'D',
  home: 'H',
  end: 'F',
  f1: 'P',
  f2: 'Q',
  f3: 'R',
  f4: 'S',
};
const NUMBERS: Readonly<Record<string, number>> = {
  insert: 2,
  delete: 3,
  pageup: 5,
  pagedown: 6,
  f5: 15,
  f6: 17,
  f7: 18,
  f8: 19,
  f9: 20,
  f10: 21,
  f11: 23,
  f12: 24,
};

const KEY = /^((?:(?:ctrl|control|alt|meta|shift|c|m)[+-])*)(.+)$/isu;

/** What xterm sends for a key such as `enter`, `ctrl+c` or `shift+f5`. Undefined for a name that is no key. */
export function sequenceFor(key: string, applicationCursor: boolean): string | undefined {
  const [, held = '', last = ''] = KEY.exec(key) ?? [];
  const [ctrl, alt, shift] = [/\bc/i, /\b[am]/i, /\bs/i].map((modifier) => modifier.test(held));
  const name = last.toLowerCase().replace(/^arrow|(?<=page)[ _-]/, '');
  const modifiers = 1 + Number(shift) + 2 * Number(alt) + 4 * Number(ctrl);
  if (Object.hasOwn(NUMBERS, name)) return `${ESC}[${NUMBERS[name]}${modifiers > 1 ? `;${modifiers}` : ''}~`;
  if (Object.hasOwn(LETTERS, name))
    return (
      ESC + (modifiers > 1 ? `[1;${modifiers}` : applicationCursor || name.startsWith('f') ? 'O' : '[') + LETTERS[name]
    );
  if (name === 'tab' && shift) return `${ESC}[Z`;
  const character = Object.hasOwn(PLAIN, name)
    ? PLAIN[name]
    : [...last].length === 1
      ? shift
        ? last.toUpperCase()
        : last
      : undefined;
  if (character === undefined || (ctrl && !/^[@-_a-z ]$/.test(character))) return undefined;
  return (alt ? ESC : '') + (ctrl ? String.fromCharCode(character.charCodeAt(0) & 0x1f) : character);
}
