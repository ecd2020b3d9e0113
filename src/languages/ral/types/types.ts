export interface Variable {
  readonly kind: 'variable';
  /** What it has been unified with. */
  value: Type | undefined;
  /** How many `let`s enclose its birth. Infinity once it is generalised. */
  level: number;
}

export interface Constructed {
  readonly kind: 'Unit' | 'Bool' | 'Num' | 'String' | 'Bytes' | 'List' | 'Map' | 'Handle' | 'Block' | 'Function';
  readonly args: readonly Type[];
}

/** A label may repeat, and its first type is the visible one. `tail` is null for a closed record. */
export interface RecordType {
  readonly kind: 'record';
  readonly fields: ReadonlyMap<string, readonly Type[]>;
  readonly tail: Type | null;
}

export type Type = Variable | Constructed | RecordType;

export const GENERIC = Infinity;

export const make = (kind: Constructed['kind'], ...args: Type[]): Type => ({ kind, args });
export const [UNIT, BOOL, NUM, STRING] = (['Unit', 'Bool', 'Num', 'String'] as const).map((kind) => make(kind)) as [
  Type,
  Type,
  Type,
  Type,
];
export const variable = (level: number): Variable => ({ kind: 'variable', value: undefined, level });

export function record(entries: Iterable<readonly [string, Type]>, tail: Type | null): RecordType {
  const fields = new Map<string, Type[]>();
  for (const [label, type] of entries) fields.set(label, [...(fields.get(label) ?? []), type]);
  return { kind: 'record', fields, tail };
}

export const entriesOf = ({ fields }: RecordType): [string, Type][] =>
  [...fields].flatMap(([label, types]) => types.map((type): [string, Type] => [label, type]));

function follow(type: Type): Type {
  let found = type;
  while (found.kind === 'variable' && found.value) found = found.value;
  if (type.kind === 'variable' && type.value) type.value = found;
  return found;
}

/** The type with its variables followed. A record's tail is then an unbound variable, or null. */
export function prune(type: Type): Type {
  const found = follow(type);
  if (found.kind !== 'record' || !found.tail || (found.tail.kind === 'variable' && !found.tail.value)) return found;
  const rows: RecordType[] = [];
  let tail: Type | null = found;
  for (; tail?.kind === 'record'; tail = tail.tail && follow(tail.tail)) rows.push(tail);
  const flat = record(rows.flatMap(entriesOf), tail);
  if (type.kind === 'variable') type.value = flat;
  return flat;
}

function partsOf(type: Type): readonly Type[] {
  if (type.kind === 'record') return [...[...type.fields.values()].flat(), ...(type.tail ? [type.tail] : [])];
  return type.kind === 'variable' ? [] : type.args;
}

/** Visits each unbound variable. Shared parts are visited once, so a type that doubles at each step stays cheap. */
export function eachVariable(type: Type, visit: (found: Variable) => void): void {
  const seen = new Set<Type>();
  const pending = [type];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const found = follow(next);
    if (found.kind === 'variable') visit(found);
    else if (!ground.has(found) && !seen.has(found)) {
      seen.add(found);
      for (const part of partsOf(found)) pending.push(part);
    }
  }
}

/** Types that are known to hold no variable, and so need no walking or copying. */
const ground = new WeakSet<Type>([UNIT, BOOL, NUM, STRING]);

export function generalise(type: Type, level: number): Type {
  let isGround = true;
  eachVariable(type, (found) => {
    isGround = false;
    if (found.level > level) found.level = GENERIC;
  });
  const scheme = prune(type);
  if (isGround) ground.add(scheme);
  return scheme;
}

/** `spend` is called for each part that is copied. */
export function instantiate(scheme: Type, level: number, spend: () => void): Type {
  const copies = new Map<Type, Type>();
  function copy(part: Type): Type {
    const type = follow(part);
    if (ground.has(type) || (type.kind === 'variable' && type.level !== GENERIC)) return type;
    let made = copies.get(type);
    if (made) return made;
    spend();
    if (type.kind === 'variable') made = variable(level);
    else if (type.kind !== 'record') made = { kind: type.kind, args: type.args.map(copy) };
    else
      made = record(
        entriesOf(type).map(([label, field]) => [label, copy(field)]),
        type.tail && copy(type.tail),
      );
    copies.set(type, made);
    return made;
  }
  return copy(scheme);
}

const MOST_PARTS_SHOWN = 60;

/** Gives a printer. Types printed by the same one share the names of their variables. */
export function typePrinter(): (type: Type) => string {
  const names = new Map<Type, string>();
  const counts = { abcdefgh: 0, rstu: 0 };
  function nameOf(type: Type, letters: keyof typeof counts): string {
    if (!names.has(type)) {
      const count = counts[letters]++;
      names.set(type, `${letters[count % letters.length]}${Math.floor(count / letters.length) || ''}`);
    }
    return names.get(type) as string;
  }
  let left = 0;
  function show(part: Type, enclosed: readonly Type['kind'][] = []): string {
    const type = prune(part);
    if (left-- <= 0) return '…';
    if (type.kind === 'variable') return nameOf(type, 'abcdefgh');
    if (type.kind === 'record') {
      const fields = entriesOf(type)
        .slice(0, MOST_PARTS_SHOWN)
        .map(([label, field]) => `${label}: ${show(field)}`);
      return `[${[...fields, ...(type.tail ? [`..${nameOf(type.tail, 'rstu')}`] : [])].join(', ') || ':'}]`;
    }
    const [first, second] = type.args as [Type, Type];
    let text: string = type.kind;
    if (type.kind === 'List') text = `[${show(first)}]`;
    else if (type.kind === 'Block') text = `{${show(first)}}`;
    else if (type.kind === 'Function') text = `${show(first, ['Function'])} → ${show(second)}`;
    else if (first) text = `${type.kind} ${show(first, ['Function', 'Map', 'Handle'])}`;
    return enclosed.includes(type.kind) ? `(${text})` : text;
  }
  return (type) => {
    left = MOST_PARTS_SHOWN;
    return show(type);
  };
}
