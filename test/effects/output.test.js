import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BoundedBuffer } from '../../src/effects/output/bounded-buffer.ts';
import { Pump } from '../../src/effects/output/pump.ts';

const SEEDED = { seed: 2, numRuns: 500 };
const text = fc.string({ unit: fc.constantFrom('a', '\n', 'é', '€', '😀'), maxLength: 60, size: 'max' });
const cuts = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

function pieces(bytes, sizes) {
  const result = [];
  for (let at = 0; at < bytes.length; at += result.at(-1).length) {
    result.push(bytes.subarray(at, at + sizes[result.length % sizes.length]));
  }
  return result;
}

test('a bounded buffer keeps a whole-character head and tail, and accounts for the rest', () => {
  fc.assert(
    fc.property(text, cuts, fc.nat(80), fc.nat(60), (whole, sizes, limit, skip) => {
      const buffer = new BoundedBuffer(limit);
      const bytes = Buffer.from(whole);
      for (const piece of pieces(bytes, sizes)) buffer.write(piece);
      const from = Buffer.byteLength([...whole].slice(0, skip).join(''));
      const wanted = bytes.toString('utf8', from);

      const { text, cursor, omittedBytes } = buffer.read(from);
      const [head, tail = ''] = text.split(`\n[... ${omittedBytes} bytes omitted ...]\n`);
      expect(cursor).toBe(bytes.length);
      expect(wanted.startsWith(head) && wanted.endsWith(tail)).toBe(true);
      expect(Buffer.byteLength(head + tail) + omittedBytes).toBe(bytes.length - from);
      expect(Buffer.byteLength(head + tail)).toBeLessThanOrEqual(limit);
      // Each cut gives up at most the three bytes of a split character.
      expect(omittedBytes).toBeLessThanOrEqual(bytes.length > limit ? bytes.length - limit + 6 : 0);
    }),
    SEEDED,
  );
});

test('a pump delivers the same text however the bytes are cut, invalid ones included', () => {
  fc.assert(
    fc.property(fc.oneof(text.map(Buffer.from), fc.uint8Array().map(Buffer.from)), cuts, (bytes, sizes) => {
      let heard = '';
      const pump = new Pump((_, chunk) => (heard += chunk));
      for (const piece of pieces(bytes, sizes)) pump.write('stdout', piece);
      pump.end();
      expect(heard).toBe(bytes.toString());
    }),
    SEEDED,
  );
});
