import type { Span } from './source.ts';

/** One name that a pattern or a `let` introduces. The resolver links each use to it. */
export interface Binding {
  readonly name: string;
}

export type Pattern = { readonly at: Span } & (
  | { readonly kind: 'wildcard' }
  | { readonly kind: 'name'; readonly binding: Binding }
  | { readonly kind: 'list'; readonly items: Pattern[]; readonly rest: Binding | undefined }
  | { readonly kind: 'map'; readonly fields: { key: string; pattern: Pattern; fallback: Term | undefined }[] }
);

/** A use of a name. With no `binding`, it is the shell's, the library's, or nobody's. */
export interface Reference {
  readonly name: string;
  binding?: Binding | undefined;
}

export type BinaryOperator = '||' | '&&' | '==' | '!=' | '<' | '<=' | '>' | '>=' | '+' | '-' | '*' | '/' | '%';

export interface Block {
  readonly kind: 'block';
  readonly at: Span;
  readonly params: Pattern[];
  readonly body: Statement[];
}

export type Element = { readonly spread: boolean; readonly term: Term };

/** With no key, an entry is a spread. */
export type Entry = { readonly key: Term | undefined; readonly term: Term };

export type Term =
  | Block
  | ({ readonly at: Span } & (
      | { readonly kind: 'word'; readonly text: string }
      | { readonly kind: 'number'; readonly text: string }
      | { readonly kind: 'constant'; readonly value: boolean | null }
      | { readonly kind: 'string'; readonly parts: (string | Term)[] }
      | ({ readonly kind: 'variable' } & Reference)
      | { readonly kind: 'force'; readonly term: Term }
      | { readonly kind: 'list'; readonly elements: Element[] }
      | { readonly kind: 'map'; readonly entries: Entry[] }
      | { readonly kind: 'index'; readonly target: Term; readonly key: Term }
      | { readonly kind: 'unary'; readonly operator: '-' | 'not'; readonly operand: Term }
      | { readonly kind: 'binary'; readonly operator: BinaryOperator; readonly left: Term; readonly right: Term }
    ));

export type Redirect = { readonly at: Span } & (
  | { readonly operator: '<' | '>' | '>>' | '2>' | '2>>'; readonly target: Term }
  | { readonly operator: '2>&1' | '1>&2'; readonly target?: undefined }
);

export type Head = { readonly at: Span } & (
  | ({ readonly kind: 'bare' } & Reference)
  | { readonly kind: 'program'; readonly name: string; readonly tilde: boolean }
  | { readonly kind: 'value'; readonly term: Term }
);

export interface Command {
  readonly kind: 'command';
  readonly at: Span;
  readonly head: Head;
  readonly args: Element[];
  readonly redirects: Redirect[];
}

export type Stage =
  | Command
  | { readonly kind: 'return'; readonly at: Span; readonly term: Term | undefined }
  | {
      readonly kind: 'if';
      readonly at: Span;
      readonly arms: { condition: Term; branch: Term }[];
      readonly otherwise: Term | undefined;
    };

export interface Statement {
  readonly at: Span;
  readonly pattern: Pattern | undefined;
  /** The arms of `?`. Each is a pipeline. */
  readonly arms: Stage[][];
  readonly background: boolean;
}

/** The text of a key that is known without running anything. */
export function literalKey(term: Term): string | undefined {
  if (term.kind === 'word') return isHomeRelative(term.text) ? undefined : term.text;
  return term.kind === 'string' && term.parts.every((part) => typeof part === 'string')
    ? term.parts.join('')
    : undefined;
}

export const isHomeRelative = (word: string): boolean => word === '~' || word.startsWith('~/');

export function loneStage({ arms, background }: Statement): Stage | undefined {
  return !background && arms.length === 1 && arms[0]?.length === 1 ? arms[0][0] : undefined;
}

export interface Definition {
  readonly binding: Binding;
  readonly block: Block;
}

function definitionOf(statement: Statement): Definition | undefined {
  const stage = loneStage(statement);
  if (statement.pattern?.kind !== 'name' || stage?.kind !== 'command') return undefined;
  const { head, args, redirects } = stage;
  const isBlock = head.kind === 'value' && head.term.kind === 'block' && args.length + redirects.length === 0;
  return isBlock ? { binding: statement.pattern.binding, block: head.term } : undefined;
}

/** A body, with each run of `let name = block` gathered into a recursive group. */
export function grouped(body: readonly Statement[]): (Statement | Definition[])[] {
  const items: (Statement | Definition[])[] = [];
  let names = new Set<string>();
  for (const statement of body) {
    const definition = definitionOf(statement);
    const group = items.at(-1);
    if (!definition) items.push(statement);
    else if (Array.isArray(group) && !names.has(definition.binding.name)) group.push(definition);
    else {
      items.push([definition]);
      names = new Set();
    }
    if (definition) names.add(definition.binding.name);
  }
  return items;
}

export function bindingsOf(pattern: Pattern): Binding[] {
  if (pattern.kind === 'name') return [pattern.binding];
  if (pattern.kind === 'list') return [...pattern.items.flatMap(bindingsOf), ...(pattern.rest ? [pattern.rest] : [])];
  return pattern.kind === 'map' ? pattern.fields.flatMap((field) => bindingsOf(field.pattern)) : [];
}
