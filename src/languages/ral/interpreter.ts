import {
  type Compiled,
  directoryFor,
  type Evaluation,
  type Interpreter,
  type Language,
  lostDirectory,
  type Source,
  type SystemPort,
  type TaskPort,
  TurnError,
  type Vocabulary,
} from '../port.ts';
import { compileScript } from './compiler/compiler.ts';
import { constant } from './compiler/emitter.ts';
import { type Bound, definitions, isSilent, libraryEntry } from './library/library.ts';
import { Call, type Closure, PRINTS, type Pure, type Steps } from './runtime/code.ts';
import { type Context, enterSandbox, Run } from './runtime/context.ts';
import { display } from './runtime/display.ts';
import { Fiber } from './runtime/fiber.ts';
import { hostValue } from './runtime/json.ts';
import type { RalMap, Value } from './runtime/values.ts';
import { evaluationOf } from './runtime/workers.ts';
import { loneStage } from './syntax/ast.ts';
import { parse } from './syntax/parser.ts';
import { resolve } from './syntax/resolve.ts';
import { diagnosticAt, StaticError, type Text } from './syntax/source.ts';
import { checkScript } from './types/checker.ts';
import { make, STRING, type Type, typePrinter } from './types/types.ts';
import { vocabularyOf } from './vocabulary.ts';

const envMaps = new WeakMap<Context['env'], RalMap>();

const ENV: Pure = (_, { context: { env } }) => {
  if (!envMaps.has(env)) envMaps.set(env, new Map(Object.entries(env)));
  return envMaps.get(env) as RalMap;
};

/** Drops a byte order mark, and takes CRLF for LF. */
function decode(bytes: Buffer): Text {
  const text = { content: new TextDecoder().decode(bytes).replaceAll('\r\n', '\n'), builtIn: false };
  const wrong = text.content.search(Buffer.from(bytes.toString()).equals(bytes) ? /\0|\r(?!\n)/ : /\uFFFD/);
  if (wrong < 0) return text;
  const character = text.content[wrong];
  // Inside a string, a lone CR is the user's own business.
  if (character === '\r' && text.content.includes('\n')) return text;
  const problem =
    character === '\0' ? 'contains a NUL byte' : character === '\r' ? 'has CR line endings' : 'is not valid UTF-8';
  throw new StaticError(
    { text, start: wrong, end: wrong + 1 },
    `the source ${problem}`,
    'save it as UTF-8, with LF or CRLF',
  );
}

interface Built {
  readonly script: Closure;
  readonly singleCommand: boolean;
  readonly type: Type;
}

class RalInterpreter implements Interpreter {
  cwd: string;
  readonly #system: SystemPort;
  readonly #env: Context['env'];
  readonly #bindings: Map<string, Bound>;
  /** Counts stored bindings, so that a turn can tell when a nested one has changed what it was checked against. */
  #version = 0;

  constructor(system: SystemPort, cwd: string, env: Context['env'], bindings: Map<string, Bound>) {
    this.#system = system;
    this.cwd = cwd;
    this.#env = env;
    this.#bindings = bindings;
  }

  vocabulary(): Vocabulary {
    return vocabularyOf(this.#bindings.keys(), this.#env);
  }

  async isComplete({ bytes }: Source): Promise<boolean> {
    try {
      parse(decode(bytes));
      return true;
    } catch (error) {
      return !(error as StaticError).unfinished;
    }
  }

  fork(): Interpreter {
    return new RalInterpreter(this.#system, this.cwd, this.#env, new Map(this.#bindings));
  }

  async close(): Promise<void> {}

  async compile(source: Source, task: TaskPort): Promise<Compiled> {
    const [version, cwd] = [this.#version, this.cwd];
    let built: Built;
    try {
      built = this.#build(source, task);
    } catch (error) {
      if (!(error instanceof StaticError)) throw error;
      return {
        kind: 'static',
        diagnostics: [
          { ...diagnosticAt(error.at, error.message, error.hint), ...(error.unfinished && { unfinished: true }) },
        ],
      };
    }
    const evaluate = async (): Promise<Evaluation> => {
      if (!task.foreground || version === this.#version)
        return this.#evaluate(built, task, task.foreground ? this.cwd : cwd, source);
      const again = await this.compile(source, task);
      if (again.kind === 'static') throw new TurnError(1, again.diagnostics[0]?.message ?? '');
      return again.evaluate();
    };
    return {
      kind: 'program',
      singleCommand: built.singleCommand,
      shields: true,
      evaluate,
      describe: () => ({ typeText: typePrinter()(built.type) }),
    };
  }

  #build({ bytes, args, argv }: Source, task: TaskPort): Built {
    const text = decode(argv ? Buffer.from(commandFor(argv)) : bytes);
    const body = parse(text);
    const special: Readonly<Record<string, { scheme: Type; value: Pure }>> = {
      env: { scheme: make('Map', STRING), value: ENV },
      args: { scheme: make('List', STRING), value: constant(args) },
    };
    const isLibrary = (name: string): boolean => !this.#bindings.has(name);
    const bound = (name: string): Bound | undefined =>
      this.#bindings.get(name) ?? (name === 'watch' && !task.watch ? undefined : libraryEntry(name));
    const variableOnly = (name: string) =>
      isLibrary(name) && Object.hasOwn(special, name) ? special[name] : undefined;

    const { type, schemes, valueEdges } = checkScript(text, body, resolve(body), {
      scheme: (name, asHead) => bound(name)?.scheme ?? (asHead ? undefined : variableOnly(name)?.scheme),
      isLibrary,
      isProgram: (name) => this.#system.findProgram(name, this.#env.PATH) !== undefined,
      isSilent,
    });
    const script = compileScript(
      body,
      { text, start: 0, end: text.content.length },
      {
        value(name, asHead) {
          const found = bound(name);
          return found ? constant(found.value) : asHead ? undefined : variableOnly(name)?.value;
        },
        names: () => [...this.#bindings.keys(), ...definitions.keys(), 'echo', 'env', 'args'],
        valueEdges,
        isLibrary,
        publish: (binding, value) => {
          if (!task.carries) return;
          this.#bindings.set(binding.name, { value, scheme: schemes.get(binding) as Type });
          this.#version++;
        },
      },
    );
    const stage = body.length === 1 && !body[0]?.pattern ? loneStage(body[0] as never) : undefined;
    const singleCommand =
      stage?.kind === 'command' &&
      !stage.args.some(({ term }) => term.kind === 'block' || term.kind === 'force') &&
      stage.head.kind !== 'value';
    return { script, singleCommand, type };
  }

  async #evaluate(
    { script, singleCommand }: Built,
    task: TaskPort,
    start: string,
    { env: overlay, cwd: own }: Source,
  ): Promise<Evaluation> {
    await enterSandbox(task, start);
    const nearest = this.#system.nearestDirectory(start, task.processes.view);
    let cwd = nearest;
    const move = (to: string): void => {
      cwd = to;
      if (task.carries && !own) this.cwd = to;
    };
    move(nearest);
    if (nearest !== start) throw lostDirectory(start, nearest);
    if (own) move(directoryFor(own, start, this.#system, task.processes.view));

    const run = new Run(this.#system, task, this.#env.PATH);
    const place = Object.defineProperty({ cwd }, 'cwd', { get: () => cwd, set: move });
    const context: Context = {
      run,
      stop: run.cancel,
      place,
      env: overlay ? { ...this.#env, ...overlay } : this.#env,
      grant: task.grant,
      ...(await task.processes.streams()),
    };
    let shown: { value: unknown; display?: string } = { value: null };
    const completion = await new Fiber(context, function* (): Steps {
      const value: Value = yield new Call(script, [], PRINTS);
      if (value !== null) shown = { value: yield* hostValue(value), display: display(value) };
      return null;
    }).ended;
    return completion.unwind
      ? evaluationOf(completion, singleCommand)
      : { result: { type: 'ok', ...shown }, signal: null };
  }
}

const quoted = (word: string): string => `"${word.replace(/[\\"$!]/g, '\\$&').replaceAll('\r', '\\r')}"`;

const commandFor = (argv: readonly string[]): string => `^${argv.map(quoted).join(' ')}`;

export const openRal: Language = (system, { cwd, env }) => new RalInterpreter(system, cwd, env, new Map());
