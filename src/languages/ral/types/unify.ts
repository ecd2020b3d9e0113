import {
  eachVariable,
  entriesOf,
  prune,
  type RecordType,
  record,
  type Type,
  type Variable,
  variable,
} from './types.ts';

/** Why two types do not unify. */
type Clash =
  | { readonly kind: 'different' }
  | { readonly kind: 'infinite' }
  | { readonly kind: 'missing' | 'surplus'; readonly label: string; readonly known: readonly string[] };

function bind(target: Variable, type: Type): Clash | undefined {
  let occurs = false;
  eachVariable(type, (found) => {
    occurs ||= found === target;
    found.level = Math.min(found.level, target.level);
  });
  if (occurs) return { kind: 'infinite' };
  target.value = type;
  return undefined;
}

const onlyIn = (row: RecordType, other: RecordType): [string, Type][] =>
  [...row.fields].flatMap(([label, types]) =>
    types.slice(other.fields.get(label)?.length ?? 0).map((type): [string, Type] => [label, type]),
  );

/** Lets each row's tail supply the fields that only the other has. */
function joinTails(expected: RecordType, found: RecordType): Clash | undefined {
  const [missing, surplus] = [onlyIn(expected, found), onlyIn(found, expected)];
  const [expectedTail, foundTail] = [expected.tail, found.tail] as [Variable | null, Variable | null];
  if (missing[0] && !foundTail) return { kind: 'missing', label: missing[0][0], known: [...found.fields.keys()] };
  if (surplus[0] && !expectedTail) return { kind: 'surplus', label: surplus[0][0], known: [...expected.fields.keys()] };
  if (expectedTail === foundTail) return missing.length + surplus.length > 0 ? { kind: 'infinite' } : undefined;
  const tail = expectedTail && foundTail && variable(Math.min(expectedTail.level, foundTail.level));
  return (
    (expectedTail ? bind(expectedTail, record(surplus, tail)) : undefined) ??
    (foundTail ? bind(foundTail, record(missing, tail)) : undefined)
  );
}

/** `spend` is called for each pair of parts that is compared. */
export function unify(wanted: Type, given: Type, spend: () => void): Clash | undefined {
  const pending: [Type, Type][] = [[wanted, given]];
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const [expected, found] = [prune(pair[0]), prune(pair[1])];
    let clash: Clash | undefined;
    spend();
    if (expected === found) continue;
    if (expected.kind === 'variable') clash = bind(expected, found);
    else if (found.kind === 'variable') clash = bind(found, expected);
    else if (expected.kind === 'record' && found.kind === 'record') {
      clash = joinTails(expected, found);
      for (const [label, types] of expected.fields) {
        for (const [index, other] of (found.fields.get(label) ?? []).slice(0, types.length).entries())
          pending.push([types[index] as Type, other]);
      }
    } else if (expected.kind === 'record' || found.kind === 'record') {
      const [row, other] = (expected.kind === 'record' ? [expected, found] : [found, expected]) as [RecordType, Type];
      if (other.kind !== 'Map') return { kind: 'different' };
      if (row.tail) clash = bind(row.tail as Variable, record([], null));
      for (const [, field] of entriesOf(row)) pending.push([other.args[0] as Type, field]);
    } else if (expected.kind !== found.kind) return { kind: 'different' };
    else for (const [index, arg] of expected.args.entries()) pending.push([arg, found.args[index] as Type]);
    if (clash) return clash;
  }
  return undefined;
}
