import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { check, exploreWithXStateGraph, faults, replay, saveCounterexample, scenarios } from '../../src/check.ts';
import { stepWith } from '../../src/properties/faults.ts';
import { invariants } from '../../src/properties/invariants/all.ts';
import { stateOnCycle } from '../../src/properties/model/liveness.ts';
import { modelOf } from '../../src/properties/model/world.ts';
import { monitor } from '../../src/properties/monitor.ts';
import { search } from '../../src/properties/search.ts';
import { cli, launch } from '../support/hosts.js';
import { tempDir } from '../support/shells.js';

const named = (name) => scenarios.filter((scenario) => scenario.name === name);

const CAUGHT_BY = {
  'collateral-kill': 'a foreground cancel never signals a worker',
  'subagent-erases-interrupt': 'causes never fall',
  'signals-lost-after-rebuild': 'a cancel reaches exactly its subtree',
  'fork-faces-signals': 'one shell at most faces signals',
  'token-without-eval': 'a cancel reaches exactly its subtree',
  'collect-before-drain': 'wait, classify, drain and collect keep their order',
  'kill-leader-only': 'a cancel reaches exactly its subtree',
  'weaker-cause-overwrites': 'causes never fall',
  'interrupt-latches-root': "an interrupt never latches the trunk's root or reaches a later turn",
  'interrupt-reaches-workers': 'a foreground cancel never signals a worker',
  'done-when-leader-dies': 'a settled turn owns no live process unless it is reported',
  'signal-dead-group': 'nothing is signalled once seen dead',
  'sigterm-for-interrupt': 'each signal fits the cause',
  'escalation-postpones-kill': 'each signal fits the cause',
  'drain-before-wait': 'wait, classify, drain and collect keep their order',
  'static-runs-hooks': 'a static turn runs no hook',
  'close-does-not-wait': 'close leaves nothing',
  'cleanup-unshielded': 'a shield delays delivery until it runs out, or an abort pierces it',
  'shield-never-ends': 'every cancelled turn settles',
  'job-keeps-terminal': 'a stopped job never keeps the terminal',
  'agent-drops-staged-calls': 'every tool call gets exactly one result',
  'agent-repeats-messages': 'each answer and typed message is delivered once',
  'agent-wakes-after-esc': 'nothing is requested after Esc',
  'agent-call-outside-exchange': 'a cancel reaches both the loop and the eval',
  'no-sigkill': 'every cancelled turn settles',
  'no-polite-signal': "a cancel's polite signal goes out as soon as its targets are known",
  'deadline-never-armed': 'each timer is armed, for its stated time',
  'grace-too-long': 'each timer is armed, for its stated time',
  'deadline-outruns-exit': 'a deadline does not cancel work that had ended before it',
  'turn-keeps-its-heir': 'an evaluation is halted exactly when its owner is cancelled',
  'wait-for-the-unkillable': 'every cancelled turn settles',
  'wait-for-eof': 'no deadlock',
};

test('the default check is exhaustive, large and clean', async () => {
  const { status, stdout } = await cli(['check', '--json']).ended;
  const result = JSON.parse(stdout);
  expect({ status, ...result }).toMatchObject({ status: 0, exhaustive: true, violations: [] });
  expect(result.states).toBeGreaterThan(100_000);
  expect(result.transitions).toBeGreaterThan(result.states);
}, 300_000);

test('--list-faults prints one name a line', async () => {
  expect((await cli(['check', '--list-faults']).ended).stdout).toBe(`${Object.keys(CAUGHT_BY).join('\n')}\n`);
  expect(Object.keys(faults)).toEqual(Object.keys(CAUGHT_BY));
});

async function replayed(violation) {
  const path = `${tempDir()}/bug`;
  saveCounterexample(path, violation);
  const found = { story: [], breaches: [] };
  for await (const { story, breach } of replay(path)) {
    found.story.push(...story);
    if (breach) found.breaches.push(breach);
  }
  return found;
}

const asReplayed = ({ story, invariant, message }) => ({
  story: story.map((step, index) => ({ ...step, number: index + 1 })),
  breaches: [{ invariant, message }],
});

test.each(Object.entries(CAUGHT_BY))('%s is caught by "%s", and replays so', async (fault, invariant) => {
  const { violations } = check({ fault });
  expect(violations).toMatchObject([{ invariant }]);
  expect(await replayed(violations[0])).toEqual(asReplayed(violations[0]));
});

test("a counterexample for a user's own invariant replays without it", async () => {
  const invariants = [{ name: 'mine', onCommand: ({ type }) => type === 'drain' && 'it drained' }];
  const [violation] = check({ scenarios: named('the terminal'), invariants }).violations;
  expect(await replayed(violation)).toEqual(asReplayed(violation));
});

test('replay prints the steps of a counterexample as check did, the unseen ones too', async () => {
  const cwd = tempDir();
  const steps = ({ stdout }) => stdout.match(/^ +(?:\d+\.|→) .*/gm);
  const found = await cli(['check', '--fault', 'no-sigkill', '--journal', 'bug'], { cwd }).ended;
  const again = await cli(['replay', 'bug'], { cwd }).ended;
  expect(found.stdout).toMatch(/\d\. \(/);
  expect([again.status, steps(again)]).toEqual([1, steps(found)]);
});

test('lost output is caught by itself, without the invariant on order', () => {
  const alone = invariants.filter(({ name }) => name.startsWith('no byte'));
  const levels = search(() => modelOf(named('one turn')[0], monitor(stepWith('collect-before-drain'), alone)), 1e6);
  let level;
  do level = levels.next(false);
  while (!level.done);
  expect(level.value.failure.breach.message).toBe('t2 was collected with output still in its pipe');
});

test('a cycle of fair moves is found, and a diamond is not one', () => {
  expect(stateOnCycle(4, [0, 1, 0, 2, 1, 3, 2, 3])).toBe(undefined);
  expect([1, 2, 3]).toContain(stateOnCycle(4, [0, 1, 1, 2, 2, 3, 3, 1]));
});

test('xstate/graph finds the same number of states', () => {
  const [scenario] = named('the terminal');
  expect(exploreWithXStateGraph(scenario).states).toBe(check({ scenarios: [scenario] }).states);
});

test('a counterexample is told as a story, and its journal replays to the same violation', async () => {
  const cwd = tempDir();
  const found = await cli(['check', '--fault', 'collateral-kill', '--journal', 'bug'], { cwd }).ended;
  expect(found.status).toBe(1);
  expect(found.stdout).toMatch(
    /1\. shell s1 opens\n.*3\. worker w3 is spawned\n +4\. .*But the worker w3 was cancelled/s,
  );
  const replayed = await cli(['replay', 'bug'], { cwd }).ended;
  expect(replayed).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('VIOLATED at line 5: a foreground cancel'),
  });
});

test('a search that a bound cuts short says so', async () => {
  const { status, stdout } = await cli(['check', '--max-states', '50']).ended;
  expect(status).toBe(0);
  expect(stdout).toMatch(/one turn +3 +50 .*CUT SHORT.*cut the search short/s);
});

test('--deep goes further', async () => {
  const states = async (...flags) =>
    JSON.parse((await cli(['check', '--json', '--scenario', 'signals', ...flags]).ended).stdout).states;
  expect(await states('--deep')).toBeGreaterThan(await states());
});

test.each([
  ['--fault', "there is no fault 'nope'"],
  ['--scenario', "there is no scenario 'nope'"],
  ['--max-states', 'whole number'],
])('a wrong %s exits with 2', async (flag, message) => {
  expect(await cli(['check', flag, 'nope']).ended).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test("the example gets a counterexample for its author's own invariant", async () => {
  const [{ text }] = buildSync({ entryPoints: ['examples/check.ts'], write: false }).outputFiles;
  const { stdout } = await launch([process.execPath, '--input-type=module'], { input: text, cwd: process.cwd() }).ended;
  expect(stdout).toMatch(
    /Violated: Esc never needs SIGKILL.*SIGKILL to group \d+ .*because s1 is interrupted, which reaches x3 → t4; the grace is over/s,
  );
});
