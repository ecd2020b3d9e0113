import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { sequenceFor } from '../../src/effects/terminal/keys.ts';
import { cli } from '../support/hosts.js';
import { expectCleanJournal } from '../support/journals.js';
import { INTERACTIVE, NOT_ASKING } from '../support/programs.js';
import { hasHolders, isAlive, isLinux, onEachBackend, open, pidsIn, tempDir } from '../support/shells.js';
import { has, hasSandbox } from '../support/tools.js';

const node = (source) => `${process.execPath} -e '${source}'`;
const asks = async (worker) =>
  expect(await worker.wait({ input: true, timeoutMs: 20_000 })).toMatchObject({ reason: 'input', guess: false });
const installed = (rows) => rows.filter(([program]) => has(program)).map(([, ...rest]) => rest);
const terminals = () =>
  readdirSync('/proc/self/fd').filter((fd) => {
    try {
      return readlinkSync(`/proc/self/fd/${fd}`).includes('/dev/pt');
    } catch {
      return false;
    }
  });

test.each([
  ['up', false, '\x1b[A'],
  ['up', true, '\x1bOA'],
  ['Ctrl+C', false, '\x03'],
  ['C-d', false, '\x04'],
  ['alt+x', false, '\x1bx'],
  ['shift+f5', false, '\x1b[15;2~'],
  ['ctrl+left', true, '\x1b[1;5D'],
  ['+', false, '+'],
  ['constructor', false, undefined],
])('the key %s, with application cursor keys %s, sends %j', (key, mode, sequence) => {
  expect(sequenceFor(key, mode)).toBe(sequence);
});

onEachBackend((open, { backend, table }) => {
  test.runIf(backend === 'portable')('a terminal is refused, with the reason', async () => {
    expect((await open().run('touch ran', { terminal: true })).error).toContain('native backend');
  });

  test.runIf(backend === 'native')('a turn has a controlling terminal, keeps its state and leaks nothing', async () => {
    const before = terminals();
    const shell = open({ env: { PATH: process.env.PATH, TERM: 'dumb' } });
    expect((await shell.run('x=1; stty size </dev/tty; echo $TERM >&2', { terminal: true })).stdout).toBe(
      '40 120\r\nxterm-256color\r\n',
    );
    for (let count = 0; count < 20; count++)
      expect((await shell.run('seq 3000', { terminal: { rows: 9 } })).stdout).toMatch(/\n3000\r\n$/);
    expect((await shell.run('echo $x $TERM; test -t 1')).stdout).toBe('1 dumb\n');
    await shell.close();
    expect(terminals()).toEqual(before);
  });

  test.runIf(backend === 'native')("a cancel ends an interactive shell's jobs", async () => {
    const worker = open({ graceMs: 100 }).spawn('HISTFILE= bash --norc', { terminal: true });
    await asks(worker);
    worker.write("nohup sleep 30 & echo pid $!; setsid -f sh -c 'echo pid $$; exec sleep 30'; while :; do :; done &\n");
    await expect.poll(() => pidsIn(worker.read().text)).toHaveLength(2);
    await asks(worker);
    expect((await worker.cancel()).unstoppable).toEqual([]);
    expect(pidsIn(worker.read().text).map(isAlive)).toEqual([false, false]);
  });

  test.runIf(table === 'proc')('a plain worker asks only once it has read all that was written', async () => {
    const worker = open().spawn('while read -r line; do sleep 0.05; echo "got $line"; done');
    worker.write('a\nb\n');
    await asks(worker);
    expect(worker.read().text).toBe('got a\ngot b\n');
  });

  test.runIf(table === 'proc')('a signal reaches the programs, and is no cancel', async () => {
    const worker = open().spawn(
      `${node('process.on("SIGHUP", () => process.exit(7)); console.log("up"); setInterval(() => {}, 99)')}; echo "then $?"`,
    );
    await worker.wait({ until: 'up' });
    worker.signal('SIGHUP');
    expect([await worker.wait(), worker.read().text]).toMatchObject([{ status: 0, cause: null }, 'up\nthen 7\n']);
  });

  test.runIf(table === 'proc')('a timeout says what each process was doing', async () => {
    const { activity } = await open().run('touch f; flock f flock f true & sleep 30 | cat', { timeoutMs: 1000 });
    expect(activity.map(({ name, doing }) => `${name} ${doing}`).sort()).toEqual([
      'bash child',
      'cat pipe',
      'flock child',
      'flock lock',
      'sleep sleeping',
    ]);
  });

  test.runIf(table === 'proc')("a wait for a port ends when the worker's own tree listens", async () => {
    const shell = open();
    const [server, idle] = [
      shell.spawn(node('require("net").createServer().listen(0, "127.0.0.1")')),
      shell.spawn('sleep 30'),
    ];
    const { reason, port } = await server.wait({ port: true });
    expect([reason, (await idle.wait({ port, timeoutMs: 100 })).reason]).toEqual(['listening', 'timeout']);
    await expect
      .poll(() => server.activity())
      .toContainEqual(expect.objectContaining({ doing: 'listening', ports: [port] }));
  });

  test.runIf(table === 'proc').each([
    [
      'memory',
      { memoryBytes: 150e6 },
      node('const kept = []; setInterval(() => kept.length < 40 && kept.push(Buffer.alloc(1e7, 1)), 10)'),
    ],
    ['processes', { processes: 20 }, 'for n in {1..60}; do sleep 30 & done; wait'],
  ])('a tree that passes its limit on %s is stopped, and keeps its output', async (limit, limits, source) => {
    const turn = await open({ limits }).run(`echo before; ${source}`, { limits: { processes: 1000 } });
    expect(turn).toMatchObject({
      limit,
      cause: 'explicit',
      stdout: 'before\n',
      workers: [],
      error: expect.stringContaining(limit),
    });
  });
});

describe.runIf(isLinux)('on a terminal', () => {
  test.each(installed(INTERACTIVE))('%s is seen at each prompt', async (source, ...prompts) => {
    const worker = open().spawn(source, { terminal: true });
    for (const [shown, reply] of prompts) {
      await asks(worker);
      expect((await worker.screen()).text).toMatch(shown);
      worker.write(reply);
    }
    expect((await worker.wait({ timeoutMs: 20_000 })).reason).toBe('done');
  });

  test('what is busy or asleep is never taken to ask', async () => {
    const waits = installed(NOT_ASKING).map(async ([source]) => {
      const { reason } = await open().spawn(source, { terminal: true }).wait({ input: true, timeoutMs: 2000 });
      return reason === 'timeout' ? [] : source;
    });
    expect((await Promise.all(waits)).flat()).toEqual([]);
  });

  test('a prompt makes a turn yield, and the journal has the event but not the keys', async () => {
    const journal = `${tempDir()}/journal`;
    const shell = open({ journal });
    const turn = await shell.run('read -sp "word: " a; echo ${#a}', { terminal: true, yieldOnInput: true });
    expect(turn).toMatchObject({ kind: 'yielded', stdout: 'word: ' });
    const worker = shell.worker(turn.workers[0].id);
    worker.write('hunter2');
    worker.press('enter');
    expect([(await worker.wait()).status, (await worker.screen()).text]).toEqual([0, 'word: 7']);
    await shell.close();
    expect(['task.asked', 'hunter2'].map((text) => readFileSync(journal, 'utf8').includes(text))).toEqual([
      true,
      false,
    ]);
    await expectCleanJournal(journal);
  });

  test('the emulator answers queries, follows a resize, and knows the mode of the cursor keys', async () => {
    const source = String.raw`printf '\e[?1049h\e[5;7H\e[6n\e[?1h'; read -sd R at; read -sn 3 key; printf '%q %q ' "$at" "$key"; stty size; read`;
    const worker = open().spawn(source, { terminal: true });
    await asks(worker);
    worker.resize({ columns: 60 });
    worker.press('up');
    await asks(worker);
    expect(await worker.screen()).toEqual({
      text: "\n\n\n\n      $'\\E[5;7' $'\\EOA' 40 60",
      cursor: { row: 5, column: 0 },
      fullScreen: true,
    });
  });

  test('a flood ends on the right screen', async () => {
    const worker = open().spawn(String.raw`seq 300000; yes $'\e[31mred' | head -n 100000; seq 39`, { terminal: true });
    await worker.wait();
    expect((await worker.screen()).text).toBe(Array.from({ length: 39 }, (_, index) => index + 1).join('\n'));
  });

  test.runIf(hasHolders)('what a turn leaves on it lives on as a worker', async () => {
    const shell = open();
    const { workers } = await shell.run('{ until [ -e go ]; do sleep 0.01; done; echo late; } &', { terminal: true });
    await shell.run('touch go');
    const worker = shell.worker(workers[0].id);
    expect([(await worker.wait()).status, worker.read().text]).toEqual([0, 'late\r\n']);
  });

  test("each of ral's programs has it in turn", async () => {
    const source = `echo a; for [1, 2, 3] { |n| sh -c 'stty size </dev/tty' }; from-string`;
    const { stdout, value } = await open({ language: 'ral' }).run(source, { terminal: true, stdin: '' });
    expect([stdout, value]).toEqual([`a\r\n${'40 120\r\n'.repeat(3)}`, '']);
  });

  test.runIf(hasSandbox)('in the sandbox it has a name, and prompts are seen', async () => {
    const worker = open({ profile: 'workspace' }).spawn('tty; read -p "> " </dev/tty; sleep 30', { terminal: true });
    await asks(worker);
    expect((await worker.screen()).text).toMatch(/^\/dev\/pts\/\d\n>$/);
    worker.press('enter', 'ctrl+c');
    expect(await worker.wait()).toMatchObject({ status: 130, cause: null });
  });

  test('the kernel is to kill a command before the host', async () => {
    const own = readFileSync('/proc/self/oom_score_adj', 'utf8');
    for (const language of ['bash', 'ral'])
      expect((await open({ language }).run(`sh -c 'sleep 0.3; cat /proc/self/oom_score_adj'`)).stdout).toBe('1000\n');
    expect(readFileSync('/proc/self/oom_score_adj', 'utf8')).toBe(own);
  });

  test('run gives it, types its stdin on it, and explains a timeout and a limit', async () => {
    const run = (args, input) => cli(['run', ...args], { input }).ended;
    expect(await run(['--terminal', '-c', 'test -t 0 && tr a-z A-Z'], 'typed\n')).toMatchObject({
      status: 0,
      stdout: 'typed\r\nTYPED\r\n',
    });
    expect((await run(['--timeout', '0.5', '-c', 'sleep 30'])).stderr).toMatch(/sleep \(pid \d+\): sleeping/);
    expect((await run(['--max-processes', '2', '-c', 'sleep 30 | cat | cat'])).stderr).toContain(
      'limit of 2 processes',
    );
  });
});

describe.runIf(isLinux)('a turn has its controlling terminal although a waiting bash had claimed it', () => {
  const onTerminal = async (shell, more = '') =>
    (await shell.run(`echo ok >/dev/tty${more}`, { terminal: true })).stdout;

  test('when a change of state ends a rush of turns', async () => {
    const shell = open();
    const outputs = new Set();
    for (let turn = 1; turn <= 40; turn++) outputs.add(await onTerminal(shell, turn % 8 ? '' : `; x=${turn}`));
    expect([...outputs]).toEqual(['ok\r\n']);
  });

  test("when that bash is another fork's", async () => {
    const shell = open();
    await onTerminal(shell);
    // The next bash is started in the turn of the event loop after the result.
    await new Promise(setImmediate);
    expect([await onTerminal(shell.fork()), await onTerminal(shell)]).toEqual(['ok\r\n', 'ok\r\n']);
  });
});
