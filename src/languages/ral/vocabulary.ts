import type { Vocabulary } from '../port.ts';
import { LIBRARY_NAMES } from './library/names.ts';

export function vocabularyOf(bound: Iterable<string>, env: Readonly<Record<string, string>>): Vocabulary {
  const names = [...bound, ...LIBRARY_NAMES];
  return {
    commands: [...names, 'echo', 'let', 'if', 'return'],
    variables: [...names, 'env', 'args'],
    searchPath: env.PATH ?? '',
    textOf: () => undefined,
  };
}
