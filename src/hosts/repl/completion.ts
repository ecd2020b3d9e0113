import { readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { CompleterResult } from 'node:readline';
import type { Shell } from '../../index.ts';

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

/** The word at the end of a line: in open single quotes, or else since the last unescaped separator. */
function lastWord(line: string): string {
  const inQuotes = (line.match(/'/g)?.length ?? 0) % 2 === 1;
  return inQuotes ? line.slice(line.lastIndexOf("'")) : (/(?:\\.|[^\s|;&<>(){}[\]",=!^\\])*$/.exec(line)?.[0] ?? '');
}

/** A name goes into the line as text, never as syntax. bash escapes it; ral has only quotes. */
function paths(word: string, cwd: string, language: string): string[] {
  const quoted = word.startsWith("'");
  const typed = quoted ? word.slice(1) : language === 'bash' ? word.replace(/\\(.)/g, '$1') : word;
  const start = typed.slice(typed.lastIndexOf('/') + 1);
  const folder = typed.slice(0, typed.length - start.length);
  const directory = resolve(cwd, quoted ? folder : folder.replace(/^~(?=\/)/, homedir()));
  const names = list(directory).filter(
    (name) => name.startsWith(start) && (start !== '' || !name.startsWith('.')) && !/\p{Cc}/u.test(name),
  );
  return names.flatMap((name) => {
    const rest = name.slice(start.length);
    const slash = isDirectory(`${directory}/${name}`) ? '/' : '';
    if (quoted) return [`${word}${rest.replaceAll("'", language === 'bash' ? "'\\''" : "''")}${slash || "'"}`];
    if (language === 'bash') return [word + rest.replace(/[^\p{L}\p{N}_.,:@%+-]/gu, '\\$&') + slash];
    const special = rest.search(/[\s|{}[\]()$^!<>"',;#?&]/);
    return [word + (special < 0 ? rest + slash : rest.slice(0, special))];
  });
}

export function complete(
  line: string,
  shell: Shell,
  language: string,
  ownCommands: readonly string[],
): CompleterResult {
  const word = lastWord(line);
  const before = line.slice(0, line.length - word.length);
  const { commands, variables, searchPath } = shell.vocabulary();
  const variable = /\$[\w-]*$/.exec(word)?.[0];
  const isHead = /(?:^|[|;&{(?^]|\blet \S+ =|\b(?:sudo|then|do))\s*$/.test(before) && !/[/']/.test(word);
  const candidates = variable
    ? variables.map((name) => `$${name}`)
    : isHead
      ? [...ownCommands, ...commands, ...(word ? searchPath.split(':').flatMap(list) : [])].filter((name) =>
          /^[\w:.+@-]+$/.test(name),
        )
      : paths(word, shell.cwd, language);
  const typed = variable ?? word;
  const found = [...new Set(candidates.filter((candidate) => candidate.startsWith(typed)))].sort();
  return [found.length === 1 && isHead && !variable ? [`${found[0]} `] : found, typed];
}
