import type { BinaryOperator, Block, Element, Entry, Term } from './ast.ts';
import { BRACKET, LINK, NAME, type Scanner } from './scanner.ts';

const NUMBER = /^-?[0-9]+(?:\.[0-9]+)?$/;
const CONSTANTS: ReadonlyMap<string, boolean | null> = new Map([
  ['true', true],
  ['false', false],
  ['unit', null],
]);
const ESCAPES: Readonly<Record<string, string>> = {
  n: '\n',
  r: '\r',
  t: '\t',
  0: '\0',
  e: '\x1b',
  '\\': '\\',
  '"': '"',
  $: '$',
  '!': '!',
  '\n': '',
};

const VARIABLE = new RegExp(`\\$(?:${NAME.source}|\\(${NAME.source}\\))`, 'y');
const FORCE = new RegExp(`!(?=\\{|${VARIABLE.source})`, 'y');
const COLON = /:(?=[\s\]])/y;
const TERM_START = /["'{[$!]/y;

/** From loosest to tightest. */
const OPERATORS = [/\|\|/y, /&&/y, /[=!<>]=|[<>]/y, /[+-]/y, /[*/%]/y];

export const isName = (word: string): boolean => /^[A-Za-z_][A-Za-z0-9_-]*$/.test(word);
export const isConstant = (word: string): boolean => CONSTANTS.has(word);

/** Everything below a command. Blocks hold statements, so they are left to the subclass. */
export abstract class TermParser {
  protected readonly scan: Scanner;

  constructor(scan: Scanner) {
    this.scan = scan;
  }

  protected abstract block(): Block;

  protected seesTerm(): boolean {
    const { scan } = this;
    return (scan.peek(TERM_START) ?? scan.peekWord() ?? scan.rawCloser()) !== undefined;
  }

  protected term(what = 'a value'): Term {
    const depth = this.scan.descend(BRACKET);
    const term = this.#indexed(this.#base(what));
    this.scan.ascend(depth);
    return term;
  }

  /** The items between square brackets, the first of which has been taken. */
  protected bracketed(openedAt: number, item: () => void): void {
    const { scan } = this;
    for (scan.skipLines(); !scan.sees(']') && !scan.atEnd; scan.skipLines()) {
      item();
      scan.skipLines();
      if (!scan.take(',')) break;
    }
    scan.close(']', openedAt, '`,` or ');
  }

  protected takeColon(): boolean {
    return this.scan.afterLines(() => this.scan.match(COLON) !== undefined);
  }

  #base(what: string): Term {
    const { scan } = this;
    const start = scan.position;
    if (scan.sees('{')) return this.block();
    if (scan.sees('[')) return this.#literal();
    if (scan.sees("'") || scan.sees('"')) return this.#string();
    const special = this.#substitution() ?? this.#rawString();
    if (special) return special;
    const text =
      scan.peekWord() ??
      scan.expected(what, scan.sees('!') ? '! runs a block: !{…} or !$name. Negation is $[not …]' : undefined);
    scan.take(text);
    const at = scan.since(start);
    if (NUMBER.test(text)) return { kind: 'number', at, text };
    return CONSTANTS.has(text)
      ? { kind: 'constant', at, value: CONSTANTS.get(text) ?? null }
      : { kind: 'word', at, text };
  }

  /** A variable, a force or an expression, if one starts here. */
  #substitution(): Term | undefined {
    const { scan } = this;
    const start = scan.position;
    if (scan.take('$[')) return this.#enclosed(start + 1, ']');
    if (scan.match(FORCE)) {
      const term = scan.sees('{') ? this.block() : this.#indexed(this.#substitution() as Term);
      return { kind: 'force', at: scan.since(start), term };
    }
    const variable = scan.match(VARIABLE);
    return variable ? { kind: 'variable', at: scan.since(start), name: variable.replace(/[$()]/g, '') } : undefined;
  }

  #indexed(base: Term): Term {
    const { scan } = this;
    const depth = scan.descend(0);
    let term = base;
    while (scan.take('[')) {
      const openedAt = scan.position - 1;
      scan.descend(LINK);
      scan.skipLines();
      const key = this.term('an index');
      scan.skipLines();
      scan.close(']', openedAt);
      term = { kind: 'index', at: scan.since(base.at.start), target: term, key };
    }
    scan.ascend(depth);
    return term;
  }

  #literal(): Term {
    const { scan } = this;
    const start = scan.position;
    if (scan.match(/\[\s*:\s*\]/y)) return { kind: 'map', at: scan.since(start), entries: [] };
    const items: (Element & Entry)[] = [];
    scan.take('[');
    this.bracketed(start, () => {
      const spread = scan.take('...');
      if (spread) scan.skipLines();
      const term = this.term();
      if (spread || !this.takeColon()) {
        items.push({ spread, key: undefined, term });
        return;
      }
      const text = scan.text.content.slice(term.at.start, term.at.end);
      const named = term.kind !== 'string' && term.kind !== 'variable';
      if (named && !isName(text)) scan.fail('a key must be a name, a string or a variable', 'quote it', term.at.start);
      scan.skipLines();
      items.push({ spread, key: named ? { kind: 'word', at: term.at, text } : term, term: this.term() });
    });
    const at = scan.since(start);
    if (!items.some(({ key }) => key)) return { kind: 'list', at, elements: items };
    const unkeyed = items.find(({ key, spread }) => !key && !spread);
    if (unkeyed)
      scan.fail(
        'this map has an element without a key',
        'write `key: value`, with a space after the colon',
        unkeyed.term.at.start,
      );
    return { kind: 'map', at, entries: items };
  }

  #rawString(): Term | undefined {
    const { scan } = this;
    const closer = scan.rawCloser();
    if (!closer) return undefined;
    const start = scan.position;
    const end = scan.text.content.indexOf(closer, start + closer.length);
    scan.position = end + closer.length;
    return { kind: 'string', at: scan.since(start), parts: [scan.text.content.slice(start + closer.length, end)] };
  }

  #string(): Term {
    const { scan } = this;
    const start = scan.position;
    const quote = scan.character;
    const plain = quote === '"' ? /[^"\\$!]+/y : /[^']+/y;
    const parts: (string | Term)[] = [];
    let text = '';
    scan.take(quote);
    for (;;) {
      text += scan.match(plain) ?? '';
      if (scan.atEnd) scan.unfinished(quote, start);
      if (scan.take(quote)) {
        if (!scan.take(quote)) break;
        text += quote;
      } else if (scan.take('\\')) {
        const escaped = ESCAPES[scan.character];
        text += escaped ?? '\\';
        if (escaped !== undefined) scan.position++;
      } else {
        const takesIndexes = !scan.sees('$(') && !scan.sees('$[') && scan.sees('$');
        const term = this.#substitution();
        if (term) parts.push(text, takesIndexes ? this.#indexed(term) : term);
        text = term ? '' : text + scan.text.content[scan.position++];
      }
    }
    return { kind: 'string', at: scan.since(start), parts: [...parts, text] };
  }

  #enclosed(openedAt: number, bracket: string): Term {
    const depth = this.scan.descend(BRACKET);
    const term = this.#binary(0);
    this.scan.close(bracket, openedAt, 'an operator or ');
    this.scan.ascend(depth);
    return term;
  }

  #binary(level: number): Term {
    const { scan } = this;
    const operators = OPERATORS[level];
    if (!operators) return this.#operand();
    const depth = scan.descend(0);
    let left = this.#binary(level + 1);
    for (let operator = scan.match(operators); operator; operator = scan.match(operators)) {
      scan.descend(LINK);
      const right = this.#binary(level + 1);
      left = {
        kind: 'binary',
        at: { ...left.at, end: right.at.end },
        operator: operator as BinaryOperator,
        left,
        right,
      };
    }
    scan.ascend(depth);
    return left;
  }

  #operand(): Term {
    const { scan } = this;
    scan.skipLines();
    const start = scan.position;
    const depth = scan.descend(LINK);
    let term: Term;
    const number = scan.match(/-?[0-9]+(?:\.[0-9]+)?/y);
    const word = number ? undefined : scan.match(/-|(?:not|true|false)(?![\w])/y);
    if (number) term = { kind: 'number', at: scan.since(start), text: number };
    else if (word === '-' || word === 'not') {
      const operand = this.#operand();
      term = { kind: 'unary', at: { ...operand.at, start }, operator: word, operand };
    } else if (word) term = { kind: 'constant', at: scan.since(start), value: word === 'true' };
    else if (scan.take('(')) term = this.#enclosed(start, ')');
    else {
      const hint = 'operands are numbers, true, false, $variables and !{commands}. Compare text with !{equal $a b}';
      term = this.#indexed(this.#substitution() ?? scan.expected('an operand', hint));
    }
    scan.ascend(depth);
    scan.skipLines();
    return term;
  }
}
