import type { Files } from '../../port.ts';
import type { Steps } from '../runtime/code.ts';
import { compareText } from '../runtime/text.ts';
import { sorted } from './lists.ts';

type Token = '*' | ((character: string) => boolean);

function tokensOf(pattern: string): Token[] {
  return (pattern.match(/\[[!^]?\]?[^\]]*\]|./gsu) ?? []).map((token): Token => {
    if (token === '*') return token;
    if (!/^\[.+\]$/su.test(token)) return (character) => token === '?' || character === token;
    const negated = /^\[[!^]/.test(token);
    const ranges = [...token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu)];
    return (character) =>
      negated !==
      ranges.some(([, low = '', high = low]) => compareText(low, character) <= 0 && compareText(character, high) <= 0);
  });
}

/** Only the latest `*` ever needs to take more, so this cannot backtrack without bound as a regex could. */
function matches(tokens: readonly Token[], name: string): boolean {
  const characters = [...name];
  let [token, position, star, resume] = [0, 0, -1, 0];
  while (position < characters.length) {
    const next = tokens[token];
    if (next === '*') [star, resume] = [token++, position];
    else if (next?.(characters[position] as string)) [token, position] = [token + 1, position + 1];
    else if (star < 0) return false;
    else [token, position] = [star + 1, ++resume];
  }
  return tokens.slice(token).every((rest) => rest === '*');
}

/** As in shells, a wildcard does not match a leading dot, and `**` does not follow links. */
export function* glob(files: Files, pattern: string): Steps {
  const parts = pattern.split('/');
  const firstWild = parts.findIndex((part) => /[*?[]/.test(part));
  if (firstWild < 0) return files.stat(pattern) ? [pattern] : [];
  const found = new Set<string>();
  const root = parts
    .slice(0, firstWild)
    .map((part) => `${part}/`)
    .join('');
  // A denial here is the caller's to know of. Further down, what cannot be read is passed over.
  const pending = files.stat(root || '.')?.kind === 'directory' ? [{ prefix: root, index: firstWild }] : [];
  const quietly = <Result>(look: () => Result): Result | undefined => {
    try {
      return look();
    } catch {
      return undefined;
    }
  };

  for (let next = pending.pop(); next; next = pending.pop()) {
    const { prefix, index } = next;
    const part = parts[index] as string;
    const isLast = index === parts.length - 1;
    const accept = (name: string): unknown =>
      isLast ? found.add(prefix + name) : pending.push({ prefix: `${prefix}${name}/`, index: index + 1 });
    if (!/[*?[]/.test(part)) {
      if (quietly(() => files.stat(prefix + part))) accept(part);
    } else {
      const tokens = tokensOf(part);
      const entries = (quietly(() => files.list(prefix || '.')) ?? []).filter(
        ({ name }) => !name.startsWith('.') || part.startsWith('.'),
      );
      if (part === '**' && !isLast) pending.push({ prefix, index: index + 1 });
      for (const { name, isDirectory } of entries) {
        if (part === '**' && isDirectory) pending.push({ prefix: `${prefix}${name}/`, index });
        if (part === '**' ? isLast : matches(tokens, name)) accept(name);
      }
    }
    yield;
  }
  return yield* sorted([...found], compareText);
}
