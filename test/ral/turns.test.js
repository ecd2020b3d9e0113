import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { evalTurn } from '../../src/index.ts';
import { cli } from '../support/hosts.js';
import { expectCleanJournal } from '../support/journals.js';
import {
  isAlive,
  NO_KILL,
  onEachBackend,
  open as openShell,
  pidsIn,
  SLEEPER,
  signalsSent,
  started,
  tempDir,
} from '../support/shells.js';

const ral = (options) => openShell({ language: 'ral', ...options });
const io = { regime: 'capture' };

test("a turn's value is plain JSON, and false is status 1", async () => {
  const shell = ral();
  const { value } = await shell.run('[a: [1.5], b: unit, c: { }, d: 9223372036854775807, __proto__: true]');
  expect(JSON.stringify(value)).toBe('{"a":[1.5],"b":null,"c":"<block>","d":"9223372036854775807","__proto__":true}');
  expect(await shell.run('false')).toMatchObject({ status: 1, value: false, error: null });
  expect(
    await evalTurn(shell, 'guard { try { exit 3 } { |_| echo caught } } { echo clean }; echo later', { io }),
  ).toMatchObject({
    result: { type: 'exit', status: 3 },
    stdout: 'clean\n',
  });
});

test('each completed let carries with its scheme, whatever comes after it', async () => {
  const shell = ral();
  await shell.run('let pair = { |x| [$x, $x] }; cd /usr; ^false; let unreached = 1');
  await shell.run('let kept = 1; sleep 30', { timeoutMs: 100 });
  expect((await shell.run('let kept = a; upper 1')).kind).toBe('static');
  expect(await shell.run('echo !{pair $kept} !{pair a}; $unreached')).toMatchObject({
    stdout: '[1, 1] [a, a]\n',
    status: 1,
    cwd: '/usr',
  });
  expect((await shell.run('upper $kept')).kind).toBe('static');
  await shell.fork().run('let kept = 2');
  await shell.spawn('let kept = 3').wait();
  expect((await shell.run('$kept')).value).toBe(1);
});

test('stdin, mergeStderr, surface and watch follow the frame', async () => {
  const shell = ral();
  expect((await shell.run("sh -c 'read x'; from-lines", { stdin: 'a\nb\n' })).value).toEqual(['b']);
  expect((await shell.run("echo a 1>&2; sh -c 'echo b; echo c >&2; echo d'", { mergeStderr: true })).stdout).toBe(
    'a\nb\nc\nd\n',
  );
  const events = [];
  await shell.run('surface [n: 1]; await !{spawn { surface 2 }}', { onSurface: (value) => events.push(value) });
  expect(events).toEqual([{ n: 1 }]);

  expect((await shell.run('$watch')).error).toContain('not bound');
  const lines = [];
  await evalTurn(shell, "await !{watch job { printf 'a\\nb'; echo c 1>&2 }}", {
    io,
    onWatch: (line) => lines.push(line),
  });
  expect(lines).toEqual(['[job] a', '[job:err] c', '[job] b']);
});

test.each([
  ['a tight loop', 'let spin = { spin }; echo ready; spin'],
  ['a huge seq', 'echo ready; seq 0 90000000'],
  ['a map over a library function', 'let xs = seq 0 1000000; echo ready; map { |_| map $str $xs } $xs'],
  ['a sort', 'let xs = reverse !{seq 0 1000000}; echo ready; for $xs { |_| sort-list $xs }'],
  ['the text of a value that doubles', 'let xs = seq 0 100000; let ys = map { |_| $xs } $xs; echo ready; str $ys'],
  ['a runaway regex', `echo ready; retry 99 { match '(a+)+$' ${'a'.repeat(60)}b }`],
  ['an endless file', 'echo ready; line-count /dev/zero'],
  ['a blocked pipe', 'let flood = { echo y; flood }; echo ready; flood | sleep 30'],
  ['a retry of a failure', 'echo ready; retry 9999999999 { fail [status: 1] }'],
])('%s lets the event loop turn, and stops when cancelled', async (_, source) => {
  const shell = ral();
  const { turn } = await started(shell, source);
  for (let count = 0; count < 5; count++) await new Promise(setImmediate);
  shell.interrupt();
  expect(await turn).toMatchObject({ cause: 'interrupt', status: 130 });
});

test('busy workers starve neither a turn nor each other', async () => {
  const shell = ral();
  await shell.run('let spin = { spin }; for !{seq 0 20} { |_| spawn $spin }');
  expect((await shell.run('sum !{await !{spawn { map { |x| $x } !{seq 0 100000} }}}[value]')).value).toBe(
    4_999_950_000,
  );
});

test('large inputs work', async () => {
  const shell = ral();
  const script = Array.from({ length: 10_000 }, (_, n) =>
    n % 2 ? `let x${n} = f${n - 1} ${n}` : `let f${n} = { |x| $[$x + 1] }`,
  );
  expect((await shell.run(`${script.join('\n')}\n$x9999`)).value).toBe(10_000);
  const group = Array.from({ length: 10_000 }, (_, n) => `let g${n} = { |x| g${n + 1} $x }`);
  expect((await shell.run(`${group.join('\n')}\nlet g10000 = { |x| $x }; g0 5`)).value).toBe(5);
  expect((await shell.run('seq 0 1000000 | map $str | to-lines | cat | from-lines | length')).value).toBe(1_000_000);
  expect((await shell.run('head -c 100000000 /dev/zero | from-bytes | to-bytes | wc -c')).stdout.trim()).toBe(
    '100000000',
  );
});

test('`run` picks ral by flag or by extension, and --check runs nothing in either language', async () => {
  const cwd = tempDir();
  const run = (...args) => cli(['run', ...args], { cwd, input: 'in\n' }).ended;
  writeFileSync(`${cwd}/a.ral`, '\uFEFFtouch ran\r\necho $args !{from-lines}\r\nexit 256\r\n');
  expect(await run('--check', 'a.ral')).toMatchObject({ status: 0, stdout: '', stderr: '' });
  expect(await run('--check', '-c', 'touch ran')).toMatchObject({ status: 0, stderr: '' });
  expect((await run('--check', '-c', 'fi')).status).toBe(1);
  expect((await run('--check', '--lang', 'ral', '-c', 'upper 1')).stderr).toMatch(
    /^turnscope: -c:1:7: expected String/,
  );
  expect(existsSync(`${cwd}/ran`)).toBe(false);
  expect(await run('a.ral', 'x')).toMatchObject({ status: 1, stdout: '[x] [in]\n', stderr: '' });
  expect(await run('--lang', 'ral', '-c', 'await !{watch w { echo hi }}; nope')).toMatchObject({
    status: 127,
    stdout: '[w] hi\n',
  });
});

onEachBackend((openOn) => {
  const open = (options) => openOn({ language: 'ral', ...options });

  test('a worker outlives the deadline of the turn that spawned it, and the next turn awaits it', async () => {
    const shell = open();
    const source = "let job = spawn { sh -c 'until [ -e go ]; do sleep 0.02; done; echo done'; 42 }; ^sleep 30";
    const turn = await shell.run(source, { timeoutMs: 200 });
    expect(turn).toMatchObject({ cause: 'deadline', workers: [{ name: expect.stringContaining('until') }] });
    expect(shell.workers()).toHaveLength(1);
    expect(await shell.run('touch go; let r = await $job; to-bytes $r[stdout]; $r[value]')).toMatchObject({
      stdout: 'done\n',
      value: 42,
    });
  });

  test('a cancelled par leaves its fan-out running, and listed', async () => {
    const shell = open();
    const turn = shell.run(`par { |_| ${SLEEPER} } [1, 2, 3] 2`);
    await expect.poll(() => shell.workers().flatMap((worker) => pidsIn(worker.read().text))).toHaveLength(2);
    shell.interrupt();
    expect(await turn).toMatchObject({ cause: 'interrupt', workers: [{ name: 'par' }, { name: 'par' }] });
    expect(shell.workers().flatMap((worker) => pidsIn(worker.read().text).map(isAlive))).toEqual([true, true]);
  });

  test('race cancels its losers with Explicit', async () => {
    const shell = open(NO_KILL);
    await shell.run(`let slow = spawn { ${SLEEPER} }`);
    const [loser] = shell.workers();
    await loser.wait({ until: 'ready' });
    await shell.run('race [$slow, !{spawn { echo }}]');
    expect(loser.poll()).toMatchObject({ done: true, cause: 'explicit' });
    expect(pidsIn(loser.read().text).map(isAlive)).toEqual([false]);
  });

  test("workers obey the frame's death-clock", async () => {
    const shell = open();
    await evalTurn(shell, 'let outer = spawn { spawn { ^sleep 30 } }', { io, workerLifetimeMs: 500 });
    expect((await shell.run('_try { await !{await $outer}[value] }')).value).toMatchObject({
      status: 130,
      message: 'the worker was stopped: timed out',
    });
  });

  test('nothing catches a cancel, and captured output is kept', async () => {
    const shell = open();
    const source = `attempt { try { let x = sh -c 'echo kept; echo ready >&2; exec sleep 30' ? echo arm } { |_| echo handler; unit } }; echo later`;
    const { turn } = await started(shell, source);
    shell.interrupt();
    expect(await turn).toMatchObject({ cause: 'interrupt', stdout: 'kept\n' });
  });

  test('the programs of a pipeline share one group, and a cancel ends them all', async () => {
    const shell = open(NO_KILL);
    const group = 'echo pid $$ group $(ps -o pgid= -p $$)';
    const { turn, pids, output } = await started(
      shell,
      `sh -c '${group}; exec sleep 30' | sh -c 'read x; echo $x; ${group} ready; exec sleep 30'`,
    );
    expect(new Set(output().match(/group \d+/g)).size).toBe(1);
    shell.interrupt();
    await turn;
    expect(pids.map(isAlive)).toEqual([false, false]);
  });

  test('guard cleans up within the shield, programs included', async () => {
    const journal = `${tempDir()}/j`;
    const shell = open({ ...NO_KILL, journal });
    const { turn } = await started(
      shell,
      `guard { guard { ${SLEEPER} } { sleep 0.05; ^echo inner } } { sh -c 'sleep 0.05; echo outer' }`,
    );
    shell.interrupt();
    shell.interrupt();
    expect(await turn).toMatchObject({ cause: 'interrupt', stdout: expect.stringMatching(/ready\ninner\nouter\n$/) });
    await shell.close();
    await expectCleanJournal(journal);
  });

  test.each([
    ['a program', SLEEPER, ['SIGKILL']],
    ['a loop', 'echo ready; let spin = { spin }; spin', []],
  ])('a cleanup that is %s gets two graces, which all cleanups share', async (_, cleanup, signals) => {
    const journal = `${tempDir()}/j`;
    const shell = open({ graceMs: 50, journal });
    const sent = signalsSent(shell);
    const { turn, pids } = await started(shell, `guard { guard { } { ${cleanup} } } { echo outer }`);
    shell.interrupt();
    expect((await turn).stdout).not.toContain('outer');
    expect([...new Set(sent)]).toEqual(signals);
    expect(pids.filter(isAlive)).toEqual([]);
    const at = (type) => shell.recentEvents().find((event) => event.type === type).at;
    expect(at('timer.fired') - at('shell.interrupted')).toBeGreaterThanOrEqual(100);
    expect(readFileSync(journal, 'utf8')).toContain('"timer":"shield"');
  });

  test('an abort ends a running cleanup, and skips the others', async () => {
    const shell = open(NO_KILL);
    const { turn, pids } = await started(shell, `guard { guard { } { ${SLEEPER} } } { echo outer }`);
    await shell.abort();
    expect((await turn).stdout).not.toContain('outer');
    expect(pids.map(isAlive)).toEqual([false]);
  });

  test('a yielded turn goes on as a worker, with its shield, and binds nothing more', async () => {
    const shell = open(NO_KILL);
    const { workers } = await shell.run(`sleep 0.2; let late = 1; guard { ${SLEEPER} } { ^echo clean }`, {
      yieldAfterMs: 0,
    });
    const worker = shell.worker(workers[0].id);
    await worker.wait({ until: 'ready' });
    await worker.cancel();
    expect(worker.read().text).toMatch(/ready\nclean\n$/);
    expect((await shell.run('$late')).error).toContain('not bound');
  });

  test('what a program leaves running does not hang a capture, and becomes a worker', async () => {
    const shell = open();
    const turn = await shell.run("let x = sh -c 'sleep 30 & echo pid $!'; $x");
    expect(turn.workers).toHaveLength(1);
    await shell.close();
    expect(pidsIn(turn.value).map(isAlive)).toEqual([false]);
  });
});
