import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evalTurn } from '../../src/index.ts';
import { open } from '../support/shells.js';
import { PRINTS } from './cases.js';

const SEEDED = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 1500) };

const TOKENS = [
  ...'{}[]()|$!^<>"\',;:?&#\n\\=_-~ ',
  ...'let if else elsif return ... 2> 2>&1 $[ $x x 1 1.5 true map echo é \ud83d'.split(' '),
  ' ',
  ' ',
];
const sources = Object.values(PRINTS).flatMap((rows) => rows.map(([source]) => source));
const mutated = fc
  .tuple(fc.constantFrom(...sources), fc.nat(), fc.nat(3), fc.constantFrom('', ...TOKENS))
  .map(
    ([source, at, cut, token]) =>
      source.slice(0, at % source.length) + token + source.slice((at % source.length) + cut),
  );

test('the static phase never throws, whatever the text', async () => {
  const shell = open({ language: 'ral' });
  const texts = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.array(fc.constantFrom(...TOKENS), { maxLength: 25 }).map((tokens) => tokens.join('')),
    mutated,
  );
  await fc.assert(
    fc.asyncProperty(texts, async (text) => {
      const { kind, status, diagnostics, error } = await evalTurn(shell, text, {
        io: { regime: 'capture' },
        checkOnly: true,
      });
      if (kind === 'static')
        expect(diagnostics).toMatchObject([{ line: expect.any(Number), column: expect.any(Number) }]);
      else expect({ status, error }).toEqual({ status: 0, error: null });
    }),
    SEEDED,
  );
}, 600_000);

/** Each arbitrary gives a term of one type, and the value that it must have. */
const { num, bool, text, list, record } = fc.letrec((tie) => {
  const [num, bool, text, list, record] = ['num', 'bool', 'text', 'list', 'record'].map(tie);
  const form = (parts, source, value) =>
    fc
      .tuple(...parts)
      .map((terms) => [source(...terms.map(([term]) => term)), value(...terms.map(([, each]) => each))]);
  const choice = (leaf, same, ...forms) =>
    fc.oneof(
      { maxDepth: 4, depthIdentifier: 'term' },
      leaf,
      form(
        [bool, same, same],
        (test, a, b) => `!{if ${test} { return ${a} } else { return ${b} }}`,
        (test, a, b) => (test ? a : b),
      ),
      form(
        [same, num],
        (a, n) => `!{let id = { |x| $x }; id ${n}; id ${a}}`,
        (a) => a,
      ),
      form(
        [same, text],
        (a, s) => `!{let [k: v, z: _ = 0] = [k: ${a}, other: ${s}]; $v}`,
        (a) => a,
      ),
      form(
        [same],
        (a) => `!{fail [status: 2] ? return ${a}}`,
        (a) => a,
      ),
      form(
        [same],
        (a) => `!{await !{spawn { return ${a} }}}[value]`,
        (a) => a,
      ),
      form(
        [same, list],
        (a, xs) => `!{return ${xs} | { |keep _| $keep } ${a}}`,
        (a) => a,
      ),
      ...forms,
    );
  const operand = (term) => (term.startsWith('$[') ? `(${term.slice(2, -1)})` : term);
  const total = (xs) => xs.reduce((sum, x) => sum + x, 0);
  return {
    num: choice(
      fc.integer({ min: -9, max: 9 }).map((n) => [String(n), n]),
      num,
      form(
        [num, num],
        (a, b) => `$[${operand(a)} - ${operand(b)} % 5]`,
        (a, b) => a - (b % 5),
      ),
      form([list], (xs) => `!{fold { |sum x| $[$sum + $x] } 0 ${xs}}`, total),
      form(
        [text],
        (s) => `!{length ${s}}`,
        (s) => [...s].length,
      ),
      form(
        [record],
        (r) => `!{return ${r}}[n]`,
        (r) => r.n,
      ),
    ),
    bool: choice(
      fc.boolean().map((flag) => [String(flag), flag]),
      bool,
      form(
        [num, num, bool],
        (a, b, c) => `$[${operand(a)} < ${operand(b)} || not ${operand(c)}]`,
        (a, b, c) => a < b || !c,
      ),
      form(
        [list, list],
        (a, b) => `$[!{return ${a}} == !{return ${b}}]`,
        (a, b) => String(a) === String(b),
      ),
    ),
    text: choice(
      fc.constantFrom('', 'a b', 'é😀', '$x').map((s) => [`'${s}'`, s]),
      text,
      form(
        [text, num],
        (s, n) => `"!{return ${s}}:!{return ${n}}"`,
        (s, n) => `${s}:${n}`,
      ),
      form(
        [text],
        (s) => `!{echo ${s}}`,
        (s) => s,
      ),
    ),
    list: choice(
      fc.constant(['[]', []]),
      list,
      form(
        [num, list],
        (n, xs) => `[${n}, ...${xs}]`,
        (n, xs) => [n, ...xs],
      ),
      form(
        [num, list],
        (n, xs) => `!{map !{{ |a b| $[$a + $b] } ${n}} ${xs}}`,
        (n, xs) => xs.map((x) => n + x),
      ),
    ),
    record: choice(
      fc.constant(["[n: 0, s: 'x']", { n: 0, s: 'x' }]),
      record,
      form(
        [num, text],
        (n, s) => `[s: ${s}, n: ${n}]`,
        (n, s) => ({ n, s }),
      ),
    ),
  };
});

test('well-typed programs do not go wrong, and give the value that they must', async () => {
  const shell = open({ language: 'ral' });
  await fc.assert(
    fc.asyncProperty(fc.oneof(num, bool, text, list, record), async ([source, expected]) => {
      const { error, value } = await shell.run(`return ${source}`);
      expect({ error, value }).toEqual({ error: null, value: expected });
    }),
    { ...SEEDED, numRuns: SEEDED.numRuns / 3 },
  );
}, 600_000);
