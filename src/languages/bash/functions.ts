import { quote } from './quote.ts';
import type { Report } from './report.ts';

const HEADER = /^(?:function )?(\S+) \(\) \n/gm;
/** Printing this much takes bash longer than finding out that none of it has changed. */
const LONG_BYTES = 48 * 1024;

export interface Functions {
  readonly names: readonly string[];
  /** What `declare -F` and `declare -f` printed. Those from the environment have no list. */
  readonly list: string | undefined;
  readonly text: string;
  /** Defines them all again. */
  readonly restore: readonly string[];
  readonly fingerprint?: string | undefined;
}

/**
 * Code with which save.sh tells that the functions are still the restored ones: it prints where each was defined, and
 * says what the report then ends with if so. The prelude defines them on line 0, which no script has. bash gives
 * another line for one that has a definition inside it, and then they are all printed after all.
 */
const fingerprintOf = (list: string, names: readonly string[]): string =>
  [
    `__turnscope_expected=${quote(list + names.map((name) => `${name} 0 bash`).join('\n'))}`,
    `\\builtin shopt -s extdebug && \\builtin declare -F -- ${names.map(quote).join(' ')}`,
  ].join('\n');

/**
 * bash cannot parse back everything that it prints, so each function is defined on its own. A here-document can look like
 * the start of one. So the text is cut only at a header that is certain: that of a listed function, and the only one with
 * its name.
 */
export function carriedFunctions({ functionList: list, functions: text }: Report, earlier: Functions): Functions {
  if (text === undefined || (text === earlier.text && list === earlier.list)) return earlier;
  const listed = [...list.matchAll(/^declare -(f\S*) (.+)$/gm)] as unknown as [string, string, string][];
  const starts = new Map<string, number[]>(listed.map(([, , name]) => [name, []]));
  for (const { 1: name, index } of text.matchAll(HEADER)) starts.get(name as string)?.push(index);
  const cuts = [...starts.values()].flatMap((found) => (found.length === 1 ? found : [])).filter((cut) => cut > 0);
  const definitions = [0, ...cuts].map((start, index) => {
    // A function may be named `declare`.
    const definition = text.slice(start, cuts[index]).replace(/\n(declare -f\S* \S+\n)$/, '\n\\builtin $1');
    return `__turnscope_define ${quote(definition)}`;
  });
  const names = [...starts.keys()];
  const restore = text ? ['\\builtin shopt -s extglob', ...definitions, '\\builtin shopt -u extglob'] : [];
  return { names, list, text, restore, fingerprint: text.length > LONG_BYTES ? fingerprintOf(list, names) : undefined };
}
