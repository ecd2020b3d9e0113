import { type Span, StaticError, type Text } from './source.ts';

export const NAME = /[A-Za-z_][A-Za-z0-9_-]*/y;
/** `:` ends a word only before whitespace or `]`. The other marks are special only at a token's start. */
const WORD = /(?![#?&]|\.\.\.|2>|1>&2)(?:[^\s|{}[\]()$^!<>"',;:]+|:(?![\s\]]))+/y;
const BLANKS = /[^\S\n]*/y;
const REST_OF_LINE = /[^\n]*/y;
const RAW_OPENER = /#+'/y;
const FIRST_ON_LINE = /(?<=^[^\S\n]*)/my;

/** Brackets may nest 200 deep. A chain of operators, indexes or pipes counts a fifth as much for each link. */
const MOST_DEPTH = 1000;
export const BRACKET = 5;
export const LINK = 1;

/** What people and models write out of habit, by the text at which parsing failed. */
const HABITS: readonly (readonly [RegExp, string])[] = [
  [/^&&/, 'ral has no && between commands. A failure already stops the script, so write `a; b`'],
  [/^\|\|/, 'to run b only if a fails, write `a ? b`'],
  [/^\$\(\(/, 'arithmetic is written $[1 + 2]'],
  [/^\$\(/, "a command's output is !{command}; $(name) is only a variable"],
  [/^\$\{/, 'a variable is $name or $(name), and the environment is $env[NAME]'],
  [/^\$[?!$#@*\d]/, 'ral has no special parameters. Use $args for arguments, and `_try { … }` for a status'],
  [/^(?:&>|>&)/, 'write `> file 2>&1`, or `1>&2`'],
  [/^<</, 'ral has no here-documents. Write `to-string "…" | command`'],
  [/^\(/, 'parentheses belong only inside $[…]. A function is `let f = { |x| … }`, and a nested command is !{…}'],
  [/^[:,^$)]/, 'quote a word that holds one of , ^ $ ( ), or ends in a colon'],
];

/** A position in the source, and the small steps that the parser is made of. */
export class Scanner {
  readonly text: Text;
  position = 0;
  #depth = 0;
  /** Where each closer of a raw string last occurs, so that many comments cost one search. */
  readonly #lastClosers = new Map<string, number>();

  constructor(text: Text) {
    this.text = text;
  }

  get atEnd(): boolean {
    return this.position >= this.text.content.length;
  }

  get character(): string {
    return this.text.content[this.position] ?? '';
  }

  since(start: number): Span {
    return { text: this.text, start, end: this.position };
  }

  sees(literal: string): boolean {
    return this.text.content.startsWith(literal, this.position);
  }

  take(literal: string): boolean {
    if (!this.sees(literal)) return false;
    this.position += literal.length;
    return true;
  }

  /** The pattern must be sticky. */
  peek(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.position;
    return pattern.test(this.text.content) ? this.text.content.slice(this.position, pattern.lastIndex) : undefined;
  }

  match(pattern: RegExp): string | undefined {
    const found = this.peek(pattern);
    this.position += found?.length ?? 0;
    return found;
  }

  peekWord(): string | undefined {
    return this.peek(WORD);
  }

  takeWord(word: string): boolean {
    return this.sees(word) && this.peekWord() === word && this.take(word);
  }

  /** The closer of the raw string that starts here. Where none follows, `#'` starts a comment. */
  rawCloser(): string | undefined {
    const opener = this.character === '#' && this.peek(RAW_OPENER);
    if (!opener) return undefined;
    const closer = `'${opener.slice(0, -1)}`;
    // A line that is commented out may well start with a quote.
    if (this.peek(FIRST_ON_LINE) !== undefined)
      return this.peek(REST_OF_LINE)?.includes(closer, opener.length) ? closer : undefined;
    const last = this.#lastClosers.get(closer) ?? this.text.content.lastIndexOf(closer);
    this.#lastClosers.set(closer, last);
    return last >= this.position + opener.length ? closer : undefined;
  }

  skipSpace(): void {
    this.match(BLANKS);
    if (this.character === '#' && !this.rawCloser()) this.match(REST_OF_LINE);
  }

  skipLines(): void {
    do this.skipSpace();
    while (this.take('\n'));
  }

  /** Looks past any newlines, and stays there only if `accept` does. */
  afterLines(accept: () => boolean): boolean {
    const start = this.position;
    this.skipLines();
    if (accept()) return true;
    this.position = start;
    return false;
  }

  /** Goes deeper. The caller puts back the depth that this gives. */
  descend(weight: number): number {
    this.#depth += weight;
    if (this.#depth > MOST_DEPTH) {
      this.fail(
        `this is nested too deeply: the limit is ${MOST_DEPTH / BRACKET} brackets, or a chain of ${MOST_DEPTH} links`,
      );
    }
    return this.#depth - weight;
  }

  ascend(depth: number): void {
    this.#depth = depth;
  }

  fail(message: string, hint?: string, start = this.position): never {
    throw new StaticError({ text: this.text, start, end: Math.max(this.position, start + 1) }, message, hint);
  }

  expected(what: string, hint?: string): never {
    const rest = this.text.content.slice(this.position, this.position + 3);
    const token = this.peekWord() ?? /^(?:&&|\|\||\$[({]|.)/su.exec(rest)?.[0] ?? '';
    const found = this.atEnd
      ? 'the end of the source'
      : token === '\n'
        ? 'the end of the line'
        : `\`${token.slice(0, 40)}\``;
    const at = { text: this.text, start: this.position, end: this.position + token.length };
    throw new StaticError(
      at,
      `expected ${what}, but found ${found}`,
      HABITS.find(([habit]) => habit.test(rest))?.[1] ?? hint,
      this.atEnd,
    );
  }

  /** At the end of the source, the opening bracket is the more useful place to point at. */
  close(bracket: string, openedAt: number, alternative = ''): void {
    if (this.take(bracket)) return;
    if (!this.atEnd) this.expected(`${alternative}\`${bracket}\``);
    this.unfinished(bracket, openedAt);
  }

  unfinished(closer: string, openedAt: number): never {
    throw new StaticError(
      { text: this.text, start: openedAt, end: openedAt + 1 },
      `expected ${closer} to close this, but found the end of the source`,
      undefined,
      true,
    );
  }
}
