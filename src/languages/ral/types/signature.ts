import { type Constructed, GENERIC, make, record, type Type, variable } from './types.ts';

const OUTCOME = 'ok: Bool, value: a, status: Num, cmd: String, message: String, line: Num, col: Num';
const OUTPUT = 'stdout: Bytes, stderr: Bytes';

const ABBREVIATIONS: Readonly<Record<string, string>> = {
  'Outcome a': `[${OUTCOME}]`,
  'Done a': `[value: a, ${OUTPUT}]`,
  'Poll a': `[${OUTCOME}, done: Bool, ${OUTPUT}]`,
};

/** Reads a type as the library's documentation writes it. */
export function parseSignature(signature: string): Type {
  const expanded = signature.replace(/(?:Outcome|Done|Poll) a/g, (name) => ABBREVIATIONS[name] as string);
  const tokens = (expanded.match(/\.\.|\w+:?|\S/g) as string[]).reverse();
  const variables = new Map<string, Type>();
  const take = (token: string): boolean => tokens.at(-1) === token && tokens.pop() !== undefined;
  const closedBy = (token: string, type: Type): Type => {
    if (!take(token)) throw new Error(`turnscope bug: ${token} is missing in the type ${signature}`);
    return type;
  };

  function row(): Type {
    const fields: [string, Type][] = [];
    do {
      if (take('..')) return record(fields, atom());
      fields.push([(tokens.pop() as string).slice(0, -1), arrow()]);
    } while (take(','));
    return record(fields, null);
  }

  function atom(): Type {
    const token = tokens.pop() as string;
    if (token === '(') return closedBy(')', arrow());
    if (token === '{') return closedBy('}', make('Block', arrow()));
    if (token === '[') return closedBy(']', tokens.at(-1)?.endsWith(':') ? row() : make('List', arrow()));
    if (token === 'Map' || token === 'Handle') return make(token, atom());
    if (/^[A-Z]/.test(token)) return make(token as Constructed['kind']);
    if (!variables.has(token)) variables.set(token, variable(GENERIC));
    return variables.get(token) as Type;
  }

  function arrow(): Type {
    const left = atom();
    return take('→') ? make('Function', left, arrow()) : left;
  }

  return arrow();
}
