import {
  Builtin,
  CAPTURES,
  type Capture,
  Closure,
  type Code,
  INHERITED,
  PRINTS,
  type Pure,
  type Site,
  type Steps,
  TAIL,
  TAIL_UNIT,
} from '../runtime/code.ts';
import { firstSuccess, runPipeline } from '../runtime/pipelines.ts';
import { type ProgramStage, runPrograms } from '../runtime/programs.ts';
import { emit as emitOutput, lessNewline, redirected } from '../runtime/streams.ts';
import { joinText } from '../runtime/text.ts';
import type { Value } from '../runtime/values.ts';
import { Handle } from '../runtime/workers.ts';
import {
  type Binding,
  bindingsOf,
  type Command,
  grouped,
  type Redirect,
  type Stage,
  type Statement,
  type Term,
} from '../syntax/ast.ts';
import type { Span } from '../syntax/source.ts';
import { constant, type Destination, slotValue, UNIT_VALUE } from './emitter.ts';
import { segments } from './segments.ts';
import { homeRelative, type Outer, TermCompiler } from './terms.ts';

interface Linkage extends Outer {
  readonly valueEdges: ReadonlySet<Stage>;
  /** No earlier turn has shadowed it. */
  isLibrary(name: string): boolean;
  /** Called as each top-level `let` completes. */
  publish(binding: Binding, value: Value): void;
}

/** Emits code that puts its result in a destination. */
type Part = (to: Destination, capture: Capture) => void;

/** Syntax that the runtime carries out, as a function of its operands. */
const form = (name: string, arity: number, run: (site: Site, ...args: never[]) => Value | Steps): Pure =>
  constant(new Builtin(name, Array(arity).fill(undefined), run));

const ECHO = form('echo', 1, function* (site, values: Value[]): Steps {
  const output = yield* emitOutput(site, `${yield* joinText(values, ' ')}\n`, '');
  return output && lessNewline(output);
});
const PIPELINE = form('|', 1, runPipeline);
const ALTERNATIVES = form('?', 1, firstSuccess);
const BACKGROUND = form('&', 1, (site, block: Value) => new Handle(site, block));

const BASH_WORDS: Readonly<Record<string, string>> = {
  export: 'set variables for a block: within [env: [NAME: value]] { … }',
  source: 'ral has no source. Each top-level let already carries to the next turn',
  while: 'loop with `for $list { |x| … }`, or a recursive block',
  function: 'a function is `let f = { |x| … }`',
};

class Compiler extends TermCompiler {
  readonly #linkage: Linkage;

  constructor(linkage: Linkage) {
    super(linkage);
    this.#linkage = linkage;
  }

  script(body: readonly Statement[], at: Span): Code {
    return { ...this.emit.nested(() => this.statements(body, TAIL, INHERITED, at, true)), params: [], at };
  }

  protected statements(
    body: readonly Statement[],
    to: Destination,
    capture: Capture,
    at: Span,
    topLevel = false,
  ): void {
    const { emit } = this;
    const items = grouped(body);
    for (const item of items) {
      let bound: Binding[] = [];
      if (Array.isArray(item)) {
        bound = item.map(({ binding }) => binding);
        const slots = bound.map((binding) => emit.declare(binding));
        for (const { name } of bound) this.declaredNames.add(name);
        for (const [position, { block }] of item.entries())
          emit.give(slots[position] as number, this.closure(block), block.at);
      } else if (item.pattern) {
        const slot = emit.newSlot();
        this.#statement(item)(slot, CAPTURES);
        if (item.pattern.kind === 'name') {
          emit.declare(item.pattern.binding, slot);
          this.declaredNames.add(item.pattern.binding.name);
        } else this.pattern(item.pattern, slotValue(slot));
        bound = bindingsOf(item.pattern);
      } else if (item === items.at(-1)) {
        this.#statement(item)(to, capture);
        return;
      } else this.#statement(item)(emit.newSlot(), PRINTS);
      if (topLevel && bound.length > 0) this.#publish(bound, at);
    }
    emit.give(to, UNIT_VALUE, at);
  }

  #publish(bindings: readonly Binding[], at: Span): void {
    const { publish } = this.#linkage;
    const values = bindings.map((binding) => this.emit.read(binding));
    this.emit.store((slots, fiber) => {
      for (const [position, binding] of bindings.entries()) publish(binding, (values[position] as Pure)(slots, fiber));
      return null;
    }, at);
  }

  /** A part that the runtime is to run when it chooses. It shares the enclosing block's slots. */
  #deferred(part: Part, at: Span): Pure {
    const code = { instructions: this.emit.aside(() => part(TAIL, INHERITED)), params: [], slotCount: 0, at };
    return (slots) => new Closure(code, slots);
  }

  /** One part is itself. Several are handed to `runner`. */
  #joined(runner: Pure, parts: readonly { part: Part; at: Span }[], at: Span): Part {
    if (parts.length === 1) return (parts[0] as { part: Part }).part;
    return (to, capture) =>
      this.emit.call(
        to,
        runner,
        [
          this.list(
            [],
            parts.map((each) => this.#deferred(each.part, each.at)),
          ),
        ],
        capture,
        at,
      );
  }

  #statement({ arms, background, at }: Statement): Part {
    const whole = this.#joined(
      ALTERNATIVES,
      arms.map((arm) => ({ part: this.#pipeline(arm), at })),
      at,
    );
    if (!background) return whole;
    const from = { ...at, start: (arms.flat()[0] as Stage).at.start };
    return (to) => this.emit.call(to, BACKGROUND, [this.#deferred(whole, from)], PRINTS, at);
  }

  /** Everything to the left of a value edge is one more argument of the stage to its right. */
  #pipeline(stages: readonly Stage[]): Part {
    const edge = stages.findLastIndex((stage) => this.#linkage.valueEdges.has(stage));
    const at = { ...(stages[0] as Stage).at, end: (stages.at(-1) as Stage).at.end };
    const isProgram = (stage: Stage): stage is Command =>
      stage.kind === 'command' &&
      (stage.head.kind === 'program' ||
        (stage.head.kind === 'bare' && stage.head.name !== 'echo' && !this.reference(stage.head, true)));
    const parts = segments(stages.slice(edge + 1), isProgram).map((segment) =>
      'programs' in segment
        ? {
            part: this.#programs(segment.programs, segment.redirects),
            at: (segment.programs[0] as { command: Command }).command.at,
          }
        : { part: this.#stage(segment), at: segment.at },
    );
    const fed = stages[edge];
    if (fed)
      parts.unshift({ part: this.#stage(fed, this.#pipeline(stages.slice(0, edge))), at: { ...at, end: fed.at.end } });
    return this.#joined(PIPELINE, parts, at);
  }

  #captured(part: Part): Pure {
    const slot = this.emit.newSlot();
    part(slot, CAPTURES);
    return slotValue(slot);
  }

  #stage(stage: Stage, piped?: Part): Part {
    const { emit } = this;
    const { at } = stage;
    if (stage.kind === 'command') return this.#command(stage, piped);
    if (piped)
      return (to, capture) => emit.call(to, this.#captured(this.#stage(stage)), [this.#captured(piped)], capture, at);
    if (stage.kind === 'return') return (to) => emit.give(to, stage.term ? this.term(stage.term) : UNIT_VALUE, at);

    return (to, capture) => {
      const { arms, otherwise } = stage;
      const inner = otherwise ? to : to < 0 ? TAIL_UNIT : emit.newSlot();
      const from = (position: number): void => {
        const arm = arms[position];
        if (arm)
          emit.branch(
            this.term(arm.condition),
            arm.condition.at,
            inner,
            () => this.force(arm.branch, inner, otherwise ? capture : PRINTS),
            () => from(position + 1),
          );
        else if (otherwise) this.force(otherwise, inner, capture);
        else emit.give(inner, UNIT_VALUE, at);
      };
      from(0);
      if (!otherwise && to >= 0) emit.give(to, UNIT_VALUE, at);
    };
  }

  /** Evaluates the operands and the redirects' targets, and only then opens files and runs `body`. */
  #redirecting(
    at: Span,
    operands: readonly (() => Pure)[],
    redirects: readonly Redirect[],
    body: (values: Pure[]) => Part,
  ): Part {
    const { emit } = this;
    return (to, capture) => {
      const targets = redirects.flatMap(({ target }) => (target ? [() => this.#argument(target)] : []));
      const values = emit.inOrder(at, [...operands, ...targets]);
      if (redirects.length === 0) return body(values)(to, capture);
      const stored = values.map((value) => emit.store(value, at));
      const runner = form('a redirect', 2, (site, names: Value[], block: Value) =>
        redirected(site, redirects, names, block),
      );
      emit.call(
        to,
        runner,
        [this.list([], stored.slice(operands.length)), this.#deferred(body(stored.slice(0, operands.length)), at)],
        capture,
        at,
      );
    };
  }

  /** For `echo` and programs, a number is passed as it was spelled. */
  #argument(term: Term): Pure {
    return term.kind === 'number' ? constant(term.text) : this.term(term);
  }

  #words({ args, at }: Command, name?: Pure): Pure {
    const values = this.emit.inOrder(
      at,
      args.map(
        ({ term }) =>
          () =>
            this.#argument(term),
      ),
    );
    const spreads = args.map(({ spread, term }) => (spread ? term.at : undefined));
    return name ? this.list([undefined, ...spreads], [name, ...values]) : this.list(spreads, values);
  }

  #programs(
    programs: readonly { command: Command; stderr: ProgramStage['stderr'] }[],
    redirects: readonly Redirect[],
  ): Part {
    const nameOf = ({ head }: Command): string => (head as { name: string }).name;
    const stages = programs.map(
      ({ command, stderr }): ProgramStage => ({
        at: command.at,
        stderr,
        hint: () => this.#whyMissing(command, nameOf(command)),
      }),
    );
    const { at } = stages[0] as ProgramStage;
    const runner = form('a program', 1, (site, commands: Value[][]) => runPrograms(site, stages, commands));
    const operands = programs.map(({ command }) => () => {
      const { head } = command;
      return this.#words(
        command,
        head.kind === 'program' && head.tilde ? homeRelative(head.name, head.at) : constant(nameOf(command)),
      );
    });
    return this.#redirecting(
      at,
      operands,
      redirects,
      (values) => (to, capture) => this.emit.call(to, runner, [this.list([], values)], capture, at),
    );
  }

  #whyMissing({ args }: Command, name: string): string | undefined {
    const [first] = args;
    const assigned =
      /^([A-Za-z_][\w-]*)=/.exec(name)?.[1] ??
      (first?.term.kind === 'word' && first.term.text === '=' ? name : undefined);
    if (assigned)
      return `bind a name with \`let ${assigned} = …\`, or set a variable with \`within [env: [${assigned}: …]] { … }\``;
    return Object.hasOwn(BASH_WORDS, name) ? BASH_WORDS[name] : this.suggest(name, '');
  }

  #command(command: Command, piped: Part | undefined): Part {
    const { emit } = this;
    const { head, args, redirects, at } = command;
    const named = head.kind === 'bare' ? this.reference(head, true) : undefined;
    if (head.kind !== 'value' && !named) {
      return this.#redirecting(
        at,
        [() => this.#words(command)],
        redirects,
        (words) => (to, capture) => emit.call(to, ECHO, words, capture, at),
      );
    }
    const operands = [
      ...args.map(
        ({ term }) =>
          () =>
            this.term(term),
      ),
      ...(piped ? [() => this.#captured(piped)] : []),
    ];
    if (head.kind === 'value' && operands.length === 0) {
      const { term } = head;
      if (term.kind === 'force')
        return this.#redirecting(at, [], redirects, () => (to, capture) => this.force(term.term, to, capture));
      return this.#redirecting(
        at,
        [() => this.term(term)],
        redirects,
        ([value]) =>
          (to) =>
            emit.give(to, value as Pure, at),
      );
    }
    if (head.kind === 'bare' && operands.length === 0 && !head.binding && this.#linkage.isLibrary(head.name)) {
      if (head.name === 'exit') operands.push(() => constant(0));
      if (head.name === 'cd') operands.push(() => homeRelative('~', at));
    }
    const callee = (): Pure => named ?? this.term((head as { term: Term }).term);
    return this.#redirecting(
      at,
      [callee, ...operands],
      redirects,
      ([target, ...values]) =>
        (to, capture) =>
          emit.call(to, target as Pure, values, capture, at),
    );
  }
}

/** The script as a block with no parameters. */
export const compileScript = (body: readonly Statement[], at: Span, linkage: Linkage): Closure =>
  new Closure(new Compiler(linkage).script(body, at), []);
