import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { check, explore, replay } from '../../src/check.ts';
import { cli } from '../support/hosts.js';
import { tempDir } from '../support/shells.js';

const FOREVER = { runsForever: true };
const nothingRuns = (world) => assert.equal(world.running().join(), '', 'still running');
const escapable = (world, shell) => world.anytime('Esc', () => shell.interrupt());

/** Each takes the world, and whether the bug is mended. */
const BUGS = {
  async 'a fork that is not bound to its exchange'(world, mended) {
    world.program('make', FOREVER);
    const shell = world.createShell();
    const scope = shell.scope();
    escapable(world, shell);
    await world.pause('the model');
    void shell.fork(mended ? { scope } : {}).run('make');
    await world.settle();
    nothingRuns(world);
  },
  async 'an exchange that is used again after Esc'(world, mended) {
    world.program('ls');
    const shell = world.createShell();
    const scope = shell.scope();
    escapable(world, shell);
    await shell.run('ls', { scope });
    await world.settle();
    assert.equal((await shell.run('ls', { scope: mended ? shell.scope() : scope })).status, 0);
  },
  async 'a server that is started on a bound fork'(world, mended) {
    world.program('serve', FOREVER);
    const shell = world.createShell();
    (mended ? shell : shell.fork({ scope: shell.scope() })).spawn('serve');
    escapable(world, shell);
    await world.settle();
    assert.deepEqual(world.running(), ['serve']);
  },
  async 'a signal that is not passed on'(world, mended) {
    world.program(/^npm/, FOREVER);
    const [tools, controller] = [world.createTools(), new AbortController()];
    void tools.call('shell', { command: 'npm test' }, mended ? { signal: controller.signal } : {});
    world.anytime('the client cancels', () => controller.abort());
    await world.settle({ withinMs: 5000 });
    nothingRuns(world);
  },
  async 'a timeout that only stops waiting'(world, mended) {
    world.program('make', { ignores: ['SIGTERM'], descendant: { leavesGroup: true, ...FOREVER }, ...FOREVER });
    const shell = world.createShell();
    await (mended ? shell.run('make', { timeoutMs: 1000 }) : Promise.race([shell.run('make'), world.sleep(1000)]));
    nothingRuns(world);
  },
  async 'a result that is missing after Esc'(world, mended) {
    world.program(/./, { stdout: 'ok\n' });
    const shell = world.createShell();
    const [scope, results] = [shell.scope(), []];
    escapable(world, shell);
    for (const call of ['a', 'b']) if (mended || !scope.cause) results.push(await shell.run(call, { scope }));
    assert.equal(results.length, 2);
  },
  async 'a wait for an abort that has already come'(world, mended) {
    const shell = world.createShell();
    const { signal } = shell.scope();
    escapable(world, shell);
    await world.pause('the model');
    if (!mended || !signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
  },
  async 'a failure that nobody awaits'(world, mended) {
    world.program('lint', { status: 1, stderr: 'bad\n' });
    const linting = world
      .createShell()
      .run('lint')
      .then(({ status, stderr }) => assert.equal(status, 0, stderr));
    if (mended) await assert.rejects(linting, /bad/);
  },
  async 'a close that is not awaited'(world, mended) {
    world.program('serve', FOREVER);
    const shell = world.createShell();
    shell.spawn('serve');
    await world.pause('the user');
    const closing = shell.close();
    if (mended) await closing;
    nothingRuns(world);
  },
};

describe.each(Object.entries(BUGS))('%s', (_, harness) => {
  test('is found, and its schedule repeats it', async () => {
    const [violation] = (await explore((world) => harness(world, false))).violations;
    expect(violation.message).not.toMatch(/repeatable|no program|its rule/);
    const again = await explore((world) => harness(world, false), { schedule: violation.schedule });
    expect(again).toMatchObject({ runs: 1, violations: [violation] });
  });

  test('passes when it is mended', async () => {
    expect(await explore((world) => harness(world, true))).toMatchObject({ violations: [], exhaustive: true });
  });
});

let calls = 0;
test.each([
  ['a real timer', () => new Promise((resolve) => setTimeout(resolve, 1))],
  ['real I/O', () => readFile(import.meta.filename)],
  ['Math.random', () => Math.random()],
  ['state that outlives a run', (world) => Promise.all([world.pause('a'), world.pause(`b${++calls}`)])],
  ['add world.program("make"', (world) => world.createShell().run('make')],
  ["has no option 'exits'", (world) => world.program('make', { exits: 1 })],
  [
    'never returns',
    async (world) => {
      for (;;) await world.pause('the model');
    },
  ],
])('%s is named', async (words, harness) => {
  expect((await explore(harness, { maxSteps: 50 })).violations[0].message).toContain(words);
});

test('past its bound the search goes on at random, and says that it was not exhaustive', async () => {
  const harness = (world) => Promise.all([...'abcdef'].map(world.pause));
  expect(await explore(harness)).toEqual({ runs: 720, exhaustive: true, violations: [] });
  expect(await explore(harness, { maxRuns: 10, randomRuns: 5 })).toEqual({
    runs: 15,
    exhaustive: false,
    violations: [],
  });
});

test('the tools answer each call, and leave nothing, whenever a request is cancelled or the server shuts down', async () => {
  const { violations } = await explore(
    async (world) => {
      world.program('build', { stdout: 'built\n', descendant: FOREVER });
      world.program('serve', { ...FOREVER, ignores: ['SIGTERM'] });
      const [tools, controller] = [world.createTools(), new AbortController()];
      const results = Promise.all([
        tools.call('shell', { command: 'build' }, { signal: controller.signal }),
        tools.call('shell', { command: 'serve', background: true }),
      ]);
      world.anytime('a cancel', () => controller.abort());
      await world.pause('the end of stdin');
      await tools.close();
      nothingRuns(world);
      assert.deepEqual(
        (await results).filter(({ isError }) => isError),
        [],
      );
    },
    { maxRuns: 600, randomRuns: 600 },
  );
  expect(violations).toEqual([]);
});

test('check FILE tells the story, and saves a journal that replays to the violation', async () => {
  const journal = `${tempDir()}/j`;
  const { status, stdout } = await cli(['check', `${process.cwd()}/examples/harness.mjs`, '--journal', journal]).ended;
  expect([status, stdout]).toEqual([
    1,
    expect.stringMatching(/^Violated: something survived Esc.*\n {4}Esc\n.*--schedule \d/s),
  ]);
  let last;
  for await (last of replay(journal));
  expect(last.breach.message).toContain('survived Esc');
});

test.each([
  ["no option 'timeoutMs'", (host) => host.createShell().run({ timeoutMs: 1 })],
  ['given "make"', (host) => host.createShell().run('make')],
  ["no option 'ignore'", (host) => host.createShell().spawn({ leader: { ignore: [] } })],
  ['must not be async', async (host) => host.createShell()],
  ['neither host.anytime', (host) => host.createShell().interrupt()],
  ['needs one of onStep', (host) => host.createShell(), [{ name: 'idle' }]],
])('check refuses misuse: %s', (words, setup, invariants) => {
  expect(() => check({ scenarios: [{ name: 's', bounds: '', actions: 0, setup }], invariants })).toThrow(words);
});
