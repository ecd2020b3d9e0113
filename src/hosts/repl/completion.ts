import { readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { CompleterResult } from 'node:readline';
import type { Shell, Vocabulary } from '../../index.ts';

function list(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}

function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The word at the end of a line, since the last separator that is neither quoted nor escaped, and the quote that it leaves open. */
function lastWord(line: string, language: string): { word: string; quote: string } {
  const separator = language === 'bash' ? /[\s|;&<>()=`]/ : /[\s|;&<>(){}[\],=!^]/;
  let [start, quote] = [0, ''];
  for (let index = 0; index < line.length; index++) {
    const character = line[index] as string;
    if (character === '\\' && (quote === '"' || (!quote && language === 'bash'))) index++;
    else if (quote) quote = character === quote ? '' : quote;
    else if (`'"`.includes(character)) quote = character;
    else if (separator.test(character)) start = index + 1;
  }
  return { word: line.slice(start), quote };
}

/** What a word stands for, going by its quotes, its `~` and its variables. */
function meaningOf(word: string, language: string, { textOf }: Vocabulary): string {
  const expand = (text: string, escapable: RegExp): string =>
    text.replace(/\\(.)|\$(?:(\w+)|\{(\w+)\})/gs, (all, escaped, name, braced) =>
      escaped ? (escapable.test(escaped) ? escaped : all) : (textOf(name ?? braced) ?? all),
    );
  return word.replace(/^~(?=\/)|'([^']*)'?|"((?:\\.|[^"\\])*)"?|((?:\\.|[^'"\\])+)/gs, (_, single, double, bare) => {
    if (bare !== undefined) return language === 'bash' ? expand(bare, /./s) : bare;
    return double === undefined ? (single ?? textOf('HOME') ?? homedir()) : expand(double, /["$\\`!]/);
  });
}

/** A name goes into the line as text, never as syntax. bash escapes it; ral has only quotes. */
function paths(word: string, quote: string, typed: string, cwd: string, language: string): string[] {
  const start = typed.slice(typed.lastIndexOf('/') + 1);
  const directory = resolve(cwd, typed.slice(0, typed.length - start.length));
  const names = list(directory).filter(
    (name) => name.startsWith(start) && (start !== '' || !name.startsWith('.')) && !/\p{Cc}/u.test(name),
  );
  const isBash = language === 'bash';
  return names.map((name) => {
    const rest = name.slice(start.length);
    const end = isDirectory(`${directory}/${name}`) ? '/' : quote;
    if (quote === "'") return word + rest.replaceAll("'", isBash ? "'\\''" : "''") + end;
    if (quote)
      return (
        word +
        (isBash ? rest.replace(/["$\\`]/g, '\\$&').replaceAll('!', `"'!'"`) : rest.replace(/["$\\!]/g, '\\$&')) +
        end
      );
    if (isBash) return word + rest.replace(/[^\p{L}\p{N}_.,:@%+-]/gu, '\\$&') + end;
    const special = rest.search(/[\s|{}[\]()$^!<>"',;#?&]/);
    return word + (special < 0 ? rest + end : rest.slice(0, special));
  });
}

export function complete(
  line: string,
  shell: Shell,
  language: string,
  ownCommands: readonly string[],
): CompleterResult {
  const { word, quote } = lastWord(line, language);
  const before = line.slice(0, line.length - word.length);
  const vocabulary = shell.vocabulary();
  const { commands, variables, searchPath } = vocabulary;
  const variable = quote === "'" ? undefined : /\$[\w-]*$/.exec(word)?.[0];
  const isHead = /(?:^|[|;&{(?^\n]|\blet \S+ =|\b(?:sudo|then|do))\s*$/.test(before) && !/[/'"]/.test(word);
  const candidates = variable
    ? variables.map((name) => `$${name}`)
    : isHead
      ? [...ownCommands, ...commands, ...(word ? searchPath.split(':').flatMap(list) : [])].filter((name) =>
          /^[\w:.+@-]+$/.test(name),
        )
      : paths(word, quote, meaningOf(word, language, vocabulary), shell.cwd, language);
  const typed = variable ?? word;
  const found = [...new Set(candidates.filter((candidate) => candidate.startsWith(typed)))].sort();
  return [found.length === 1 && isHead && !variable ? [`${found[0]} `] : found, typed];
}
