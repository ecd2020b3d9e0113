/** An object, with a number that stands for its content. */
export type Interned<Value> = Value & { readonly code: number };

/**
 * Keeps one object for each content. Equal parts of different worlds are then the same object, and
 * a world is named exactly by a few numbers: there is no hashing, and so no collision.
 */
export function interner<Value extends object>(describe: (value: Value) => string = JSON.stringify) {
  const known = new Map<string, Interned<Value>>();
  return (value: Value): Interned<Value> => {
    const content = describe('code' in value ? { ...value, code: undefined } : value);
    let interned = known.get(content);
    if (!interned) {
      interned = { ...value, code: known.size };
      known.set(content, interned);
    }
    return interned;
  };
}

/** For pure functions of two interned arguments. */
export function memo<First, Second, Result>(compute: (first: First, second: Second) => Result) {
  const results = new Map<First, Map<Second, Result>>();
  return (first: First, second: Second): Result => {
    const known = results.get(first)?.get(second);
    if (known !== undefined) return known;
    const result = compute(first, second);
    results.set(first, (results.get(first) ?? new Map<Second, Result>()).set(second, result));
    return result;
  };
}
