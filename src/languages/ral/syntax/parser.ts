import {
  type Binding,
  type Block,
  type Command,
  type Element,
  type Head,
  isHomeRelative,
  type Pattern,
  type Redirect,
  type Stage,
  type Statement,
  type Term,
} from './ast.ts';
import { joinedHint } from './joined.ts';
import { BRACKET, LINK, Scanner } from './scanner.ts';
import type { Text } from './source.ts';
import { isConstant, isName, TermParser } from './terms.ts';

const KEYWORDS: ReadonlySet<string> = new Set(['let', 'return', 'if', 'elsif', 'else']);
const REDIRECT = /2>&1|1>&2|2?>>?(?!&)|<(?!<)/y;
/** These are special at a token's start, but straight after a term they were meant as text. */
const STUCK_MARK = /#+(?!['#])|\?(?=[^\s;}])|\.\.\./y;
const IF_HINT = 'write `if $[…] { … } else { … }`. A command that gives a Bool is a condition as !{command}';

class Parser extends TermParser {
  script(): Statement[] {
    const body = this.#statements();
    if (!this.scan.atEnd) this.scan.expected('a command');
    return body;
  }

  protected block(): Block {
    const { scan } = this;
    const start = scan.position;
    const depth = scan.descend(scan.text.content[start - 1] === '!' ? BRACKET : 0);
    const params: Pattern[] = [];
    scan.take('{');
    if (scan.afterLines(() => scan.take('|'))) {
      do {
        scan.skipSpace();
        params.push(this.#pattern());
        scan.skipSpace();
      } while (!scan.take('|'));
    }
    const body = this.#statements();
    scan.close('}', start);
    scan.ascend(depth);
    return { kind: 'block', at: scan.since(start), params, body };
  }

  #statements(): Statement[] {
    const { scan } = this;
    const body: Statement[] = [];
    for (;;) {
      do scan.skipLines();
      while (scan.take(';'));
      if (scan.atEnd || scan.sees('}')) return body;
      body.push(this.#statement());
      scan.skipSpace();
      if (!scan.atEnd && !scan.peek(/[\n;}]/y)) scan.expected('the end of the statement');
    }
  }

  #statement(): Statement {
    const { scan } = this;
    const start = scan.position;
    let pattern: Pattern | undefined;
    if (scan.takeWord('let')) {
      scan.skipSpace();
      pattern = this.#pattern();
      scan.skipSpace();
      if (!scan.takeWord('=')) scan.expected('`=`', 'write `let name = value`, with spaces round the =');
      scan.skipLines();
    }
    const arms = this.#separated(/\?/y, () => this.#separated(/\|(?!\|)/y, () => this.#stage()));
    const at = { text: scan.text, start, end: arms.at(-1)?.at(-1)?.at.end ?? start };
    scan.skipSpace();
    return { at, pattern, arms, background: scan.match(/&(?![&>])/y) !== undefined };
  }

  #separated<Item>(separator: RegExp, item: () => Item): Item[] {
    const { scan } = this;
    const depth = scan.descend(0);
    const items = [item()];
    while (scan.afterLines(() => scan.match(separator) !== undefined)) {
      scan.descend(LINK);
      scan.skipLines();
      items.push(item());
    }
    scan.ascend(depth);
    return items;
  }

  #stage(): Stage {
    const { scan } = this;
    const start = scan.position;
    if (scan.takeWord('if')) return this.#conditional(start);
    if (!scan.takeWord('return')) return this.#command();
    const at = scan.since(start);
    scan.skipSpace();
    const term = this.seesTerm() ? this.#apart(this.term()) : undefined;
    return { kind: 'return', at: term ? scan.since(start) : at, term };
  }

  #conditional(start: number): Stage {
    const { scan } = this;
    const part = (what: string): Term => {
      scan.skipLines();
      return this.seesTerm() ? this.term() : scan.expected(what, IF_HINT);
    };
    const depth = scan.descend(0);
    const arms: { condition: Term; branch: Term }[] = [];
    do {
      scan.descend(LINK);
      if (scan.peek(/\s*\[\[? +(?:-\w |["$!])/y)) scan.fail('this is a test from bash', IF_HINT);
      arms.push({ condition: part('a condition'), branch: part('a block') });
    } while (scan.afterLines(() => scan.takeWord('elsif')));
    const otherwise = scan.afterLines(() => scan.takeWord('else')) ? part('a block') : undefined;
    scan.ascend(depth);
    if (otherwise?.kind === 'word' && otherwise.text === 'if')
      scan.fail('`else if` is one word here', 'write elsif', otherwise.at.start);
    return { kind: 'if', at: scan.since(start), arms, otherwise };
  }

  #command(): Command {
    const { scan } = this;
    const head = this.#head();
    const args: Element[] = [];
    const redirects: Redirect[] = [];
    for (let end = scan.position; ; end = scan.position) {
      scan.skipSpace();
      const start = scan.position;
      const operator = scan.match(REDIRECT) as Redirect['operator'] | undefined;
      const spread = !operator && scan.take('...');
      if (operator === '2>&1' || operator === '1>&2') redirects.push({ at: scan.since(start), operator });
      else if (operator || spread || this.seesTerm()) {
        scan.skipSpace();
        const term = this.#apart(this.term(operator ? 'a file' : 'an argument'));
        if (operator) redirects.push({ at: scan.since(start), operator, target: term });
        else args.push({ spread, term });
      } else return { kind: 'command', at: { ...head.at, end }, head, args, redirects };
    }
  }

  /** Terms never join, so `$d.bak` would be two arguments, of which the first is all of `$d`. */
  #apart(first: Term): Term {
    const { scan } = this;
    const parts: (Term | string)[] = [first];
    for (let part = this.#stuck(); part; part = this.#stuck()) parts.push(part);
    if (parts.length > 1) scan.fail('these parts touch, but ral does not join them', joinedHint(parts), first.at.start);
    return first;
  }

  #stuck(): Term | string | undefined {
    return this.seesTerm() ? this.term() : this.scan.match(STUCK_MARK);
  }

  #head(): Head {
    const { scan } = this;
    const start = scan.position;
    if (scan.take('^')) {
      const name = this.#programName();
      this.#apart({ kind: 'word', at: scan.since(start + 1), text: name });
      return { kind: 'program', at: scan.since(start), name, tilde: false };
    }
    if (KEYWORDS.has(scan.peekWord() ?? '')) scan.expected('a command');
    const term = this.term('a command');
    const { at } = scan.sees('{') ? term : this.#apart(term);
    if (term.kind !== 'word') return { kind: 'value', at, term };
    const tilde = isHomeRelative(term.text);
    return tilde || term.text.includes('/')
      ? { kind: 'program', at, name: term.text, tilde }
      : { kind: 'bare', at, name: term.text };
  }

  #programName(): string {
    const { scan } = this;
    const start = scan.position;
    const word = scan.peekWord();
    if (word !== undefined && scan.take(word)) return word;
    const term = scan.sees('"') || scan.sees("'") ? this.term() : scan.expected("a program's name");
    if (term.kind === 'string' && term.parts.length > 0 && term.parts.every((part) => typeof part === 'string'))
      return term.parts.join('');
    return scan.fail("a program's name must be written out", 'to run a computed name, use `env $name`', start);
  }

  #name(what: string): string {
    const word = this.scan.peekWord() ?? '';
    const hint = word.includes('=')
      ? 'write `let name = value`, with spaces round the ='
      : this.scan.sees('$')
        ? 'a name takes $ only where it is used'
        : undefined;
    if (!isName(word)) this.scan.expected(what, hint);
    this.scan.take(word);
    return word;
  }

  #binding(what: string): Binding {
    const start = this.scan.position;
    const name = this.#name(what);
    if (KEYWORDS.has(name) || isConstant(name))
      this.scan.fail(`\`${name}\` is reserved, and cannot be bound`, undefined, start);
    return { name };
  }

  #pattern(): Pattern {
    const { scan } = this;
    const start = scan.position;
    if (scan.takeWord('_')) return { kind: 'wildcard', at: scan.since(start) };
    if (!scan.take('[')) {
      const binding = this.#binding('a name or a pattern');
      return { kind: 'name', at: scan.since(start), binding };
    }
    const depth = scan.descend(BRACKET);
    const items: Pattern[] = [];
    const fields: Extract<Pattern, { kind: 'map' }>['fields'] = [];
    let rest: Binding | undefined;
    this.bracketed(start, () => {
      if (rest) scan.fail('`...rest` must come last in a pattern');
      const keyed = scan.peek(/[\w-]+\s*:[\s\]]/y) !== undefined;
      if (keyed ? items.length > 0 : fields.length > 0)
        scan.fail('a pattern has either keys for all its parts, or none');
      if (scan.take('...')) rest = this.#binding('a name for the rest');
      else if (!keyed) items.push(this.#pattern());
      else {
        const key = this.#name('a key');
        this.takeColon();
        scan.skipLines();
        const pattern = this.#pattern();
        const hasFallback = scan.afterLines(() => scan.takeWord('='));
        scan.skipLines();
        fields.push({ key, pattern, fallback: hasFallback ? this.term('a default') : undefined });
      }
    });
    scan.ascend(depth);
    const at = scan.since(start);
    return fields.length > 0 ? { kind: 'map', at, fields } : { kind: 'list', at, items, rest };
  }
}

/** Throws a `StaticError`, and nothing else, whatever the text. */
export const parse = (text: Text): Statement[] => new Parser(new Scanner(text)).script();
