import { expect } from 'vitest';
import { replay } from '../../src/check.ts';

/** Holds the journal of a closed shell against every invariant. */
export async function expectCleanJournal(path) {
  let state;
  const breaches = [];
  for await (const item of replay(path)) {
    state = item.state;
    if (item.breach) breaches.push(item.breach);
  }
  expect(breaches).toEqual([]);
  expect(state).toMatchObject({ session: [], scope: [], turn: [], worker: [], child: [] });
}
