import { quote } from './quote.ts';

const HEADER = /^(?:function )?(\S+) \(\) \n/gm;

export interface Functions {
  readonly names: readonly string[];
  /** Defines them all again. */
  readonly restore: readonly string[];
}

/**
 * From what `declare -F` and `declare -f` printed. bash cannot parse back everything that it prints, so each function
 * is defined on its own. A here-document can look like the start of one. So the text is cut only at a header that is
 * certain: that of a listed function, and the only one with its name.
 */
export function carriedFunctions(list: string, text: string): Functions {
  const listed = [...list.matchAll(/^declare -(f\S*) (.+)$/gm)] as unknown as [string, string, string][];
  const starts = new Map<string, number[]>(listed.map(([, , name]) => [name, []]));
  for (const { 1: name, index } of text.matchAll(HEADER)) starts.get(name as string)?.push(index);
  const cuts = [...starts.values()].flatMap((found) => (found.length === 1 ? found : [])).filter((cut) => cut > 0);
  const definitions = [0, ...cuts].map((start, index) => {
    // A function may be named `declare`.
    const definition = text.slice(start, cuts[index]).replace(/\n(declare -f\S* \S+\n)$/, '\n\\builtin $1');
    return `__turnscope_define ${quote(definition)}`;
  });
  const restore = text ? ['\\builtin shopt -s extglob', ...definitions, '\\builtin shopt -u extglob'] : [];
  return { names: [...starts.keys()], restore };
}
