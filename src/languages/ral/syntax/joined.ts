import type { Term } from './ast.ts';

const LONGEST_SHOWN = 200;

const escaped = (text: string): string => text.replace(/["$\\]|!(?=[{$])/g, '\\$&').replaceAll('\n', '\\n');

function piecesOf(part: Term | string): (Extract<Term, { kind: 'variable' }> | string)[] {
  if (typeof part === 'string') return [escaped(part)];
  if (part.kind === 'string') return part.parts.flatMap(piecesOf);
  const source = part.at.text.content.slice(part.at.start, part.at.end);
  if (part.kind === 'variable') return [part];
  // A string does not expand ~.
  return [/^[$!]/.test(source) ? source : escaped(source).replace(/^~(?=\/|$)/, '$env[HOME]')];
}

/** For terms that touch: the one string that they were probably meant to be. */
export function joinedHint(parts: readonly (Term | string)[]): string {
  const text = parts.flatMap(piecesOf).reduceRight<string>((rest, piece) => {
    if (typeof piece === 'string') return piece + rest;
    return /^[\w[-]/.test(rest) ? `$(${piece.name})${rest}` : `$${piece.name}${rest}`;
  }, '');
  const shown = text.length > LONGEST_SHOWN ? '…' : text;
  return `for one argument, write "${shown}". For two, leave a space`;
}
