import {
  type Binding,
  type Block,
  bindingsOf,
  type Command,
  type Definition,
  grouped,
  type Stage,
  type Statement,
  type Term,
} from '../syntax/ast.ts';
import { components, type Dependencies } from '../syntax/resolve.ts';
import { type Span, StaticError, type Text } from '../syntax/source.ts';
import { parseSignature } from './signature.ts';
import { type OuterSchemes, TermChecker } from './terms.ts';
import { BOOL, generalise, make, prune, STRING, type Type, typePrinter, UNIT } from './types.ts';

interface Checked {
  readonly type: Type;
  readonly schemes: ReadonlyMap<Binding, Type>;
  /** The stages that take the result to their left as an argument, instead of its bytes. */
  readonly valueEdges: ReadonlySet<Stage>;
}

/** The names that the source does not bind itself. */
interface Surroundings {
  readonly scheme: OuterSchemes;
  /** No earlier turn has shadowed it. */
  isLibrary(name: string): boolean;
  /** A program on PATH has this name. */
  isProgram(name: string): boolean;
  /** The library function of this name only gives a value, and can write nothing. */
  isSilent(name: string): boolean;
}

const ATTEMPT = parseSignature('{a} → Outcome a');

/** For a library function, the arguments whose result nothing uses: always, and when its own is unused. */
const DISCARDS: ReadonlyMap<string | undefined, readonly [number[], number[]]> = new Map([
  ['for', [[1], [1]]],
  ['attempt', [[0], [0]]],
  ['guard', [[1], [0, 1]]],
  ['try', [[], [0, 1]]],
  ['retry', [[], [1]]],
  ['within', [[], [1]]],
  ['grant', [[], [1]]],
]);

const lacksArguments = (type: Type, given: number): boolean =>
  type.kind === 'Function' && (given === 0 || lacksArguments(type.args[1] as Type, given - 1));

class Checker extends TermChecker {
  readonly valueEdges = new Set<Stage>();
  /** The blocks, written in place, whose result nothing uses. */
  readonly #unused = new Set<Term | undefined>();
  readonly #dependencies: Dependencies;
  readonly #surroundings: Surroundings;

  constructor(text: Text, dependencies: Dependencies, surroundings: Surroundings) {
    super(surroundings.scheme, { text, start: 0, end: text.content.length });
    this.#dependencies = dependencies;
    this.#surroundings = surroundings;
  }

  script(body: readonly Statement[]): Type {
    try {
      return this.#statements(body, true);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      throw new StaticError(this.at, 'the types here are too large, or too deeply nested, to check');
    }
  }

  protected block(block: Block): Type {
    const { params, body } = block;
    const types = params.map((param) => {
      const type = this.fresh();
      this.pattern(param, type);
      return type;
    });
    const result = this.#statements(body, this.#unused.has(block));
    return types.length === 0
      ? make('Block', result)
      : types.reduceRight((to, from) => make('Function', from, to), result);
  }

  #statements(body: readonly Statement[], discarded: boolean): Type {
    let type = UNIT;
    for (const item of grouped(body)) {
      type = UNIT;
      if (Array.isArray(item)) {
        this.#group(item);
        continue;
      }
      this.at = item.at;
      const { pattern } = item;
      if (pattern) this.#generalising(bindingsOf(pattern), () => this.pattern(pattern, this.#statement(item, false)));
      else type = this.#statement(item, discarded || item !== body.at(-1));
    }
    return type;
  }

  #generalising(bindings: readonly Binding[], infer: () => void): void {
    this.level++;
    infer();
    this.level--;
    for (const binding of bindings)
      this.schemes.set(binding, generalise(this.schemes.get(binding) as Type, this.level));
  }

  #group(definitions: readonly Definition[]): void {
    const blocks = new Map(definitions.map(({ binding, block }) => [binding, block]));
    for (const component of components([...blocks.keys()], this.#dependencies)) {
      this.#generalising(component, () => {
        // Its shape is known from its parameters, so a recursive use is "a known function" too.
        for (const binding of component) {
          const { params } = blocks.get(binding) as Block;
          const shape = params.reduce((to) => make('Function', this.fresh(), to), this.fresh());
          this.schemes.set(binding, params.length === 0 ? make('Block', shape) : shape);
        }
        for (const binding of component) {
          const block = blocks.get(binding) as Block;
          this.expect(
            this.schemes.get(binding) as Type,
            this.block(block),
            block.at,
            `inside its own block, ${binding.name} is this block. For the program, write ^${binding.name}`,
          );
        }
      });
    }
  }

  /** Nothing uses the result of a `discarded` statement, so its alternatives need not agree. */
  #statement({ arms, background }: Statement, discarded: boolean): Type {
    const lenient = discarded && !background;
    const types = arms.map((arm) => this.#pipeline(arm, lenient));
    const [type] = types as [Type];
    for (const [index, arm] of lenient ? [] : arms.entries()) {
      this.expect(
        type,
        types[index] as Type,
        (arm.at(-1) as Stage).at,
        'the arms of ? must agree when their result is used',
      );
    }
    return background ? make('Handle', type) : type;
  }

  #pipeline(stages: readonly Stage[], lenient: boolean): Type {
    let result: Type | undefined;
    for (const [index, stage] of stages.entries()) {
      const type = prune(this.#stage(stage, lenient && index === stages.length - 1));
      if (result && type.kind === 'Function') {
        const [parameter, returned] = type.args as [Type, Type];
        const left = { ...(stages[0] as Stage).at, end: (stages[index - 1] as Stage).at.end };
        this.expect(
          parameter,
          result,
          left,
          "this is piped in as the last argument. A program's output is one String; for lines, add `| from-lines`",
        );
        this.valueEdges.add(stage);
        result = returned;
      } else {
        if (result) this.#requireOutput(stages[index - 1] as Stage, result);
        result = type;
      }
    }
    if (lenient) this.#requireComplete(stages.at(-1) as Stage, result as Type);
    return result as Type;
  }

  #libraryName(stage: Stage): string | undefined {
    const head = stage.kind === 'command' ? stage.head : undefined;
    return head?.kind === 'bare' && !head.binding && this.#surroundings.isLibrary(head.name) ? head.name : undefined;
  }

  #programHint(library: string | undefined): string | undefined {
    return library && this.#surroundings.isProgram(library)
      ? `${library} is ral's own. For the program, write ^${library}`
      : undefined;
  }

  /** A library function that lacks an argument, and is then dropped, has silently done nothing. */
  #requireComplete(stage: Stage, type: Type): void {
    const library = this.#libraryName(stage);
    const scheme = library && prune(type).kind === 'Function' && this.#surroundings.scheme(library, true);
    if (!scheme || !lacksArguments(scheme, (stage as Command).args.length + Number(this.valueEdges.has(stage)))) return;
    const message = `an argument is missing: \`${library}\` has the type ${typePrinter()(scheme)}`;
    throw new StaticError(stage.at, message, this.#programHint(library));
  }

  /** For a stage whose bytes are piped on. */
  #requireOutput(stage: Stage, type: Type): void {
    this.#requireComplete(stage, type);
    const library = this.#libraryName(stage);
    if (!library || !this.#surroundings.isSilent(library)) return;
    const advice = ['to write the value, add `| to-lines` or `| to-string`', this.#programHint(library)];
    const message = `\`${library}\` gives a value and writes nothing, so the pipe would be empty`;
    throw new StaticError(stage.at, message, advice.filter(Boolean).join('. '));
  }

  #stage(stage: Stage, lenient: boolean): Type {
    if (stage.kind === 'return') return stage.term ? this.term(stage.term) : UNIT;
    if (stage.kind === 'command') {
      const type = this.#command(stage, lenient);
      for (const { target } of stage.redirects) if (target) this.term(target);
      return type;
    }
    const result = stage.otherwise ? this.fresh() : UNIT;
    const branch = (term: Term): void => {
      const isUsed = stage.otherwise !== undefined && !lenient;
      if (!isUsed) this.#unused.add(term);
      const type = this.forced(this.term(term), term.at, 'a branch is a block: { … }');
      if (isUsed || term === stage.otherwise)
        this.expect(
          result,
          type,
          term.at,
          'all branches must agree when their result is used. echo and programs give String',
        );
    };
    for (const arm of stage.arms) {
      this.check(
        arm.condition,
        BOOL,
        'a condition is a Bool: $[…], $flag or !{command}. To test whether a program succeeds, use !{_try { … }}[ok]',
      );
      branch(arm.branch);
    }
    if (stage.otherwise) branch(stage.otherwise);
    return result;
  }

  #command(command: Command, lenient: boolean): Type {
    const { head, args } = command;
    const callee =
      head.kind === 'value' ? this.term(head.term) : head.kind === 'bare' ? this.lookUp(head, true) : undefined;
    if (!callee) {
      for (const { spread, term } of args) this.check(term, spread ? make('List', this.fresh()) : this.fresh());
      return STRING;
    }
    const spread = args.find((arg) => arg.spread);
    if (spread) throw new StaticError(spread.term.at, 'only echo and programs take ...spread arguments');
    if (head.kind !== 'bare') return this.#apply(callee, head.at, args);

    const library = this.#libraryName(command);
    for (const index of DISCARDS.get(library)?.[Number(lenient)] ?? []) this.#unused.add(args[index]?.term);
    if (library === 'try' && lenient && args.length === 2) {
      const [body, handler] = args.map(({ term }) => term) as [Term, Term];
      const outcome = this.#apply(this.instance(ATTEMPT), head.at, [{ term: body }]);
      this.check(handler, make('Function', outcome, this.fresh()));
      return this.fresh();
    }
    if (args.length > 0) return this.#apply(callee, head.at, args, library);
    if (library === 'exit' || library === 'cd') return library === 'cd' ? UNIT : this.fresh();
    if (prune(callee).kind === 'Function') return callee;
    return this.forced(
      callee,
      head.at,
      `${head.name} is a value, not a command. Write $${head.name}, or ^${head.name} for the program`,
    );
  }

  #apply(callee: Type, at: Span, args: readonly { term: Term }[], library?: string): Type {
    let type = callee;
    for (const [index, { term }] of args.entries()) {
      const known = prune(type);
      if (known.kind !== 'Function' && known.kind !== 'variable') {
        const name = at.text.content.slice(at.start, at.end).slice(0, 30);
        const takes = index === 0 ? 'no arguments' : `only ${index} argument${index > 1 ? 's' : ''}`;
        const hint = /^[\w-]+$/.test(name) ? `for the program, write ^${name}` : undefined;
        throw new StaticError(
          term.at,
          `one argument too many: \`${name}\` has the type ${typePrinter()(callee)}, and takes ${takes}`,
          hint,
        );
      }
      const [parameter, result] = (known.kind === 'Function' ? known.args : [this.fresh(), this.fresh()]) as [
        Type,
        Type,
      ];
      if (known.kind === 'variable') this.expect(make('Function', parameter, result), known, at);
      this.check(term, parameter, () => this.#programHint(library) ?? this.wordHint(term));
      type = result;
    }
    return type;
  }
}

/** Hindley-Milner inference with rows. It changes none of the schemes that it is given. */
export function checkScript(
  text: Text,
  body: readonly Statement[],
  dependencies: Dependencies,
  surroundings: Surroundings,
): Checked {
  const checker = new Checker(text, dependencies, surroundings);
  return { type: checker.script(body), schemes: checker.schemes, valueEdges: checker.valueEdges };
}
