import { compileScript } from '../compiler/compiler.ts';
import { constant } from '../compiler/emitter.ts';
import { Builtin, type Closure, type Instruction } from '../runtime/code.ts';
import type { Kind, Value } from '../runtime/values.ts';
import { parse } from '../syntax/parser.ts';
import { resolve } from '../syntax/resolve.ts';
import { parseSignature } from '../types/signature.ts';
import type { Type } from '../types/types.ts';
import { codecs } from './codecs.ts';
import { concurrency } from './concurrency.ts';
import { control } from './control.ts';
import type { Definition } from './define.ts';
import { files } from './files.ts';
import { lists } from './lists.ts';
import { scoping } from './scoping.ts';
import { strings } from './strings.ts';
import { values } from './values.ts';

export const sections = { values, lists, strings, codecs, files, control, scoping, concurrency };

export const definitions: ReadonlyMap<string, Definition> = new Map(Object.values(sections).flatMap(Object.entries));

/** Those about lists and text write nothing, unless they are given a function that does. */
export const isSilent = (name: string): boolean =>
  [lists, strings].some((section) => Object.hasOwn(section, name) && !section[name]?.type.includes('('));

/** A name's value, with its type scheme. */
export interface Bound {
  readonly value: Value;
  readonly scheme: Type;
}

function paramKinds(type: Type): (Kind | undefined)[] {
  if (type.kind !== 'Function') return [];
  const [{ kind }, result] = type.args as [Type, Type];
  return [
    kind === 'variable' ? undefined : kind === 'record' ? 'Map' : kind === 'Function' ? 'Block' : kind,
    ...paramKinds(result),
  ];
}

/** The source is one block, so the script's only instruction makes its closure. */
function fromSource(content: string): Value {
  const text = { content, builtIn: true };
  const body = parse(text);
  resolve(body);
  const script: Closure = compileScript(
    body,
    { text, start: 0, end: content.length },
    {
      value: (name) => constant((libraryEntry(name) as Bound).value),
      names: () => [],
      valueEdges: new Set(),
      isLibrary: () => true,
      publish: () => {},
    },
  );
  return (script.code.instructions[0] as Instruction).value([], undefined as never);
}

const built = new Map<string, Bound>();

/** Each is built on first use. */
export function libraryEntry(name: string): Bound | undefined {
  const definition = definitions.get(name);
  if (definition && !built.has(name)) {
    const { type, run } = definition;
    const scheme = parseSignature(type);
    built.set(name, {
      scheme,
      value: typeof run === 'string' ? fromSource(run) : new Builtin(name, paramKinds(scheme), run),
    });
  }
  return built.get(name);
}
