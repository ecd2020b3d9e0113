import { expect, test } from 'vitest';
import { Roster } from '../../src/effects/processes/roster.ts';
import { isLinux } from '../support/shells.js';

test.runIf(isLinux)("another leader's process is skipped, until its pid may have been issued again", () => {
  const { pid } = process;
  const counter = {
    last: pid + 1000,
    lapped: false,
    lastPid: () => counter.last,
    mark: (at) => ({ pid: at }),
    mayHaveLapped: () => counter.lapped,
  };
  const roster = new Roster(counter);
  const [ours, theirs, stranger] = [-1, -2, -3];
  roster.leaders.add(ours).add(theirs);
  const reads = (leader) => roster.candidates(leader).includes(pid);
  expect(reads(ours)).toBe(true);
  roster.saw(pid, stranger);
  expect(reads(ours)).toBe(true);
  roster.saw(pid, theirs);
  expect([reads(ours), reads(theirs)]).toEqual([false, true]);

  // The counter wraps round: first short of the pid, and then past it.
  counter.last = pid - 1;
  expect(reads(ours)).toBe(false);
  counter.last = pid + 20;
  expect(reads(ours)).toBe(true);
  roster.saw(pid, theirs);
  counter.lapped = true;
  expect(reads(ours)).toBe(true);
});
