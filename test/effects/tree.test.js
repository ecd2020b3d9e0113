import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { MarkedTree } from '../../src/effects/processes/marked-tree.ts';
import { createProcTable } from '../../src/effects/processes/proc-table.ts';
import { parsePs } from '../../src/effects/processes/ps-table.ts';
import { isLinux } from '../support/shells.js';

const MARK = '123456789000000001';
const line = (pid, parent, group, { state = 'S', born = '10:00:00', env = '' } = {}) =>
  `${pid} ${parent} ${group} ${state} Sat Jan  2 ${born} 2027     /bin/sleep 30 ${env}`;

function tree() {
  const subject = new MarkedTree({}, undefined, 100, { marks: [MARK], pipeLinks: [] });
  const look = (...lines) =>
    subject
      .judge(parsePs(lines.join('\n')))
      .members.map(({ pid }) => pid)
      .sort();
  return { subject, look };
}

test("a listing in macOS's format gives the group, descendants and marked orphans, and no zombie or stranger", () => {
  const found = tree().look(
    line(100, 50, 100, { state: 'Ss' }),
    line(101, 1, 100, { state: 'U' }),
    line(102, 100, 102),
    line(103, 102, 103),
    line(104, 1, 104, { env: `TURNSCOPE_MARKS=:${MARK}:` }),
    line(105, 100, 100, { state: 'Z+' }),
    line(106, 1, 106, { env: 'TURNSCOPE_MARKS=:123456789000000002:' }),
  );
  expect(found).toEqual([101, 102, 103, 104]);
});

test("a later process that gets a member's pid, or the leader's group id, is not ours", () => {
  const { subject, look } = tree();
  subject.leaderReaped();
  expect(look(line(101, 1, 100))).toEqual([101]);
  const born = '11:00:00';
  expect(look(line(101, 1, 101, { born }), line(100, 1, 100, { born }), line(107, 100, 100, { born }))).toEqual([]);
  expect(subject.pinned).toBe(false);
});

test('a change seen between two looks is still reported by the second', () => {
  const { subject } = tree();
  const listing = parsePs(line(101, 100, 100));
  subject.absorb(listing);
  expect([subject.judge(listing).changed, subject.judge(listing).changed]).toEqual([true, false]);
});

test('the children of a process that cannot be placed yet are asked for again with it', () => {
  let asked;
  const subject = new MarkedTree({}, { look: (known) => (asked = known) }, 100, { marks: [MARK], pipeLinks: [] });
  const { rows } = parsePs([line(101, 1, 101), line(102, 101, 101), line(103, 1, 103)].join('\n'));
  expect(subject.judge({ rows, carries: ({ pid }) => (pid === 101 ? undefined : false) }).unsure).toBe(true);
  subject.scan();
  expect(asked).toEqual([101, 102]);
});

test.runIf(isLinux)('a process is still found when its parent dies in the middle of a look', async () => {
  const subject = new MarkedTree({}, createProcTable().scanner(), -5, { marks: [MARK], pipeLinks: [] });
  const parent = spawn('/bin/sh', ['-c', '/bin/sleep 30 & echo $!; wait'], { env: { TURNSCOPE_MARKS: `:${MARK}:` } });
  const pid = Number((await once(parent.stdout, 'data'))[0]);
  onTestFinished(() => process.kill(pid, 'SIGKILL'));
  const sighting = subject.scan();
  parent.kill('SIGKILL');
  await once(parent, 'exit');
  expect(subject.judge(sighting).unsure).toBe(true);
  await expect.poll(() => subject.judge(subject.scan()).members.map((row) => row.pid)).toEqual([pid]);
});
