import { Refusal } from './commands.ts';

/** Quoted or escaped text, and the uses of `!` that are bash's own. Then an event, with the words to take from it. */
const TOKEN =
  /\\.|'[^']*'|"|\$\{?!|\[!|(?<=^|\s)#.*|!(?:(!|-?\d+|[a-zA-Z_./][^\s:;&|()<>"'`]*)(?::([$^*]|\d+))?|([$^*]))/y;
const WORD = /(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s\\'"])+/gs;

function eventIn(history: readonly string[], event: string): string | undefined {
  if (event === '!') return history.at(-1);
  if (!/^-?\d+$/.test(event)) return history.findLast((entry) => entry.startsWith(event));
  return Number(event) === 0 ? undefined : history.at(Number(event) - Number(Number(event) > 0));
}

function wordsOf(entry: string, which: string | undefined): string | undefined {
  const words = entry.match(WORD) ?? [];
  if (which === undefined) return entry;
  return which === '*' ? words.slice(1).join(' ') : words.at(which === '$' ? -1 : which === '^' ? 1 : Number(which));
}

/** bash's `!!`, `!n`, `!-n`, `!name`, `!$`, `!^` and `!*`. A here-document is left alone. */
export function expandHistory(source: string, history: readonly string[]): string {
  const end = /(?<!<)<<(?!<).*\n/.exec(source);
  const limit = end ? end.index + end[0].length : source.length;
  let expanded = '';
  let inDoubleQuotes = false;
  let position = 0;
  while (position < limit) {
    TOKEN.lastIndex = position;
    const isPlain: boolean = inDoubleQuotes && "'#".includes(source[position] as string);
    const [token = source[position] as string, event, which, ofLast] = (isPlain ? null : TOKEN.exec(source)) ?? [];
    position += token.length;
    if (token === '"') inDoubleQuotes = !inDoubleQuotes;
    const entry = (event ?? ofLast) && eventIn(history, event ?? '!');
    const text = (event ?? ofLast) ? entry && wordsOf(entry, which ?? ofLast) : token;
    if (text === undefined) throw new Refusal(`${token}: the history has no such entry`);
    expanded += text;
  }
  return expanded + source.slice(position);
}
