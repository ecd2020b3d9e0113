import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { work } from '../../examples/ai-sdk.ts';
import { clean, render } from '../../src/hosts/tools/clean.ts';
import { cap, MOST_BYTES } from '../../src/hosts/tools/text.ts';
import { createTools } from '../../src/tools.ts';
import { pidIn, provider, shell, sleeper } from '../support/agents.js';
import { isAlive, isLinux, tempDir } from '../support/shells.js';
import { hasSandbox } from '../support/tools.js';

function open(options) {
  const tools = createTools({ cwd: tempDir(), profile: 'unrestricted', ...options });
  onTestFinished(() => tools.close());
  const text = async (name, input) => (await tools.call(name, input)).text;
  return {
    tools,
    data: async (name, input) => (await tools.call(name, input)).data,
    run: (command, more) => text('shell', { command, ...more }),
    worker: (input) => text('worker', input),
  };
}

test.each([
  ['\x1b[31mred\x1b[0m\r\n1%\r50%\r100%\r\n\x1b]0;title\x07end', 'red\n100%\nend'],
  ['a\0b\0', 'a^@b^@'],
  ['s: line 1: set: pipefail\r: invalid option name', 's: line 1: set: pipefail^M: invalid option name'],
  ['bash: ./s: /bin/sh\r: bad interpreter\n', 'bash: ./s: /bin/sh^M: bad interpreter\n'],
  ['\rCopying a\rCopying b\r\x1b[Kdone', 'done'],
  ['N\bNAME', 'NAME'],
  [
    `start\na 0\nb 0\n${'\x1b[2A\x1b[Ka 1\n\x1b[Kb 1\n'.repeat(3000)}${'x\n'.repeat(5000)}end`,
    `start\na 1\nb 1\n${'x\n'.repeat(5000)}end`,
  ],
])('cleaning %# hides no text, and keeps only the last of a redraw', async (raw, shown) => {
  expect(await render(raw)).toBe(shown);
});

test('capped text fits, is well formed, and says how much is missing', () => {
  const texts = fc
    .tuple(fc.string({ unit: 'binary', minLength: 1 }), fc.nat(9000))
    .map(([unit, times]) => clean(unit.repeat(times)));
  const holds = (text) => {
    const shown = cap(Buffer.from(text), (cursor) => `At cursor ${cursor}`);
    expect(Buffer.byteLength(shown)).toBeLessThan(MOST_BYTES);
    const [head, omitted, cursor, tail] = shown.split(/\n\[… (\d+) bytes omitted.* cursor (\d+) …\]\n/);
    expect(text.startsWith(head) && text.endsWith(tail ?? '')).toBe(true);
    if (omitted) expect(Number(cursor) + Number(omitted) + Buffer.byteLength(tail)).toBe(Buffer.byteLength(text));
  };
  fc.assert(fc.property(texts, holds), { seed: 6 });
});

test('the omitted part can be read later, until close', async () => {
  const { run, worker, tools } = open();
  const [head, first] = (await run('seq 20000')).split(/\n\[… .* cursor (\d+) …\]/);
  let whole = `${head}\n`;
  for (let cursor = first; cursor; ) {
    const [page, next] = (await worker({ action: 'read', id: 'o1', cursor: Number(cursor) })).split(
      /\n\[(?:next cursor (\d+)|the end)/,
    );
    [whole, cursor] = [whole + page, next];
  }
  expect(whole).toBe(Array.from({ length: 20000 }, (_, index) => `${index + 1}\n`).join(''));
  await tools.close();
  expect(await worker({ action: 'read', id: 'o1' })).toMatch(/^there is no o1/);
});

test("a timeout keeps the output, reports 124 and steers, and the host's limit holds", async () => {
  expect(await open({ maxTimeoutMs: 1000 }).run('echo partial; sleep 30', { timeout_secs: 900 })).toMatch(
    /^partial\n\[exit status 124: timed out after 1 s.*background: true\]\n\[it was doing this: /,
  );
});

test('a worker can be written to, waited for and read by cursor', async () => {
  const { run, worker } = open();
  const [id] = /w\d+/.exec(await run('while read -r line; do echo "got $line"; done; exit 3', { background: true }));
  expect(await worker({ action: 'write', id, text: 'a\n' })).toMatch(
    /^got a\n\[.* waiting for input.* next cursor 6\]$/,
  );
  expect(await worker({ action: 'write', id, text: 'b\n', close_stdin: true })).toMatch(
    /^got b\n\[.* exited with status 3; next cursor 12\]$/,
  );
  expect(await worker({ action: 'read', id, cursor: 0 })).toMatch(/^got a\ngot b\n/);
});

test('a reap is reported once', async () => {
  const { run, tools } = open({ workerLifetimeMs: 2000 });
  await run('sleep 30', { background: true });
  await expect.poll(() => tools.shell.workers()).toEqual([]);
  expect(await run(':')).toContain("the limit on a worker's lifetime");
  expect(await run(':')).toBe('[exit status 0]');
});

test("git's editor accepts only what git has prepared, and gives way to the caller's", async () => {
  const env = {
    PATH: process.env.PATH,
    HOME: tempDir(),
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'user.name',
    GIT_CONFIG_VALUE_0: 'kept',
  };
  const { data, run } = open({ env });
  await run(`git config --global core.editor 'sleep 30'; git config --global user.email a@example.com; git init -qb main
    change() { echo $1 >f; git add f; git commit -qm $1; }; change a; git checkout -qb topic; change t; git checkout -q main; change m
    git checkout -q topic; git rebase main; echo r >f; git add f`);
  const status = async (command) => (await data('shell', { command })).status;
  expect(await status('git rebase --continue')).toBe(0);
  for (const command of ['git commit --allow-empty', 'git rebase -i main', 'echo x >f; git add -e'])
    expect(await status(command), command).not.toBe(0);
  expect(await run(`git -c core.editor='echo own >' commit -qa; git log --format='%an %s'`)).toMatch(
    /^kept own\nkept t\nkept m\n/,
  );
  expect(await open({ env: { ...env, GIT_EDITOR: 'mine' } }).run('git var GIT_EDITOR')).toMatch(/^mine\n/);
});

test('a slow command goes on as a worker, and the call behind it is not started', async () => {
  const { data, worker, run } = open({ yieldAfterMs: 500 });
  const [slow, queued] = await Promise.all([
    data('shell', { command: 'echo begun; until [ -e go ]; do sleep 0.02; done; echo built' }),
    run('touch go'),
  ]);
  expect([slow, queued]).toMatchObject([
    { status: null, output: 'begun\n', notes: expect.stringContaining('will not carry') },
    expect.stringContaining('not started'),
  ]);
  expect(await worker({ action: 'list' })).toMatch(/is running, and will be stopped in \d+ s/);
  expect(await worker({ action: 'wait', id: slow.worker, pattern: 'begun' })).toContain('the pattern matched');
  await run('touch go');
  await expect.poll(() => worker({ action: 'read', id: slow.worker, cursor: 0 })).toMatch(/^built\n.*status 0/);
  const doomed = await data('shell', { command: 'sleep 30', timeout_secs: 0.8 });
  await expect
    .poll(() => data('worker', { action: 'wait', id: doomed.worker }))
    .toMatchObject({ status: 124, cause: 'deadline' });
});

test('an interrupt reaches a call that is still queued', async () => {
  const { tools, data } = open();
  const calls = ['sleep 30', 'touch ran'].map((command) => data('shell', { command }));
  tools.shell.interrupt();
  expect(await Promise.all(calls)).toMatchObject([
    { cause: 'interrupt' },
    { cause: 'interrupt', notes: '[not started: cancelled]' },
  ]);
});

test('a second wait does not match the first match, and an end with unread output is told', async () => {
  const { data, run, worker } = open();
  const { worker: id } = await data('shell', {
    command: 'echo built; read; echo built again; read; echo last',
    background: true,
  });
  const wait = () => worker({ action: 'wait', id, pattern: 'built', timeout_secs: 0.2 });
  expect([await wait(), await wait()]).toEqual([
    expect.stringContaining('matched'),
    expect.stringContaining('gave up'),
  ]);
  await run('{ until [ -e go ]; do sleep 0.02; done; echo unseen; } &');
  await expect.poll(() => run('touch go')).toContain('7 bytes of output that you have not read');
});

test('a background command that fails at once, or waits for input, says so', async () => {
  const { data } = open();
  expect(await data('shell', { command: 'no-such-program', background: true })).toMatchObject({
    status: 127,
    output: expect.stringContaining('not found'),
  });
  expect(await data('shell', { command: 'cat', background: true })).toMatchObject({
    status: null,
    waiting: isLinux ? 'input' : null,
  });
});

test.runIf(isLinux)('a terminal takes one call for each line, and a full-screen program gives its screen', async () => {
  const { data, run } = open();
  expect(await run('stty size')).toContain('terminal: true');
  const command = String.raw`trap 'echo caught' INT; read -p '> ' a; echo "<$a>"; read -n 1; printf '\e[?1049h\e[2;3Hdrawn'; read -sn 1; sleep 30; exit 4`;
  const { worker: id, ...first } = await data('shell', { command, terminal: true });
  expect(first).toMatchObject({ waiting: 'input', output: '> ' });
  expect(await data('worker', { action: 'write', id, text: 'hi\n' })).toMatchObject({
    waiting: 'input',
    output: 'hi\n<hi>\n',
  });
  expect(await data('worker', { action: 'write', id, keys: ['space'] })).toMatchObject({ output: '\n  drawn' });
  await data('worker', { action: 'write', id, keys: ['q'], timeout_secs: 0.3 });
  await data('worker', { action: 'signal', id });
  expect(await data('worker', { action: 'wait', id })).toMatchObject({ status: 4, cause: null });
});

test('restart gives a clean shell and spares the workers, and a move is reported', async () => {
  const { run, tools } = open();
  const { cwd } = tools.shell;
  expect(await run('a=1; cd /; sleep 30 &')).toContain('[the directory is now /]');
  expect(await run('echo "$PWD ${a-unset}"', { restart: true })).toMatch(
    new RegExp(`^${cwd} unset\\n[^]*still running`),
  );
});

test('binary output, and text that is not UTF-8, are named', async () => {
  const { run } = open();
  expect([await run('head -c 9000 /bin/sh'), await run("printf 'caf\\xe9'")]).toEqual([
    expect.stringContaining('is binary'),
    expect.stringContaining('not UTF-8'),
  ]);
});

test.runIf(hasSandbox)('in the sandbox, long output can be searched and a refusal names its flag', async () => {
  const { data, run, tools } = open({ profile: 'workspace' });
  const { outputFile } = await data('shell', { command: 'seq 99999; echo FAILED; seq 99999' });
  expect(await run(`grep -n FAILED ${outputFile}`)).toMatch(/^100000:FAILED/);
  expect([tools.definitions[0].description, await run('touch /etc/new; true')]).toEqual([
    expect.stringContaining('sandbox'),
    expect.stringContaining('--allow-write'),
  ]);
});

test('the definitions are short, and have nothing that a provider refuses', () => {
  const text = JSON.stringify(open().tools.definitions);
  // JSON like this takes a token for about every four characters.
  expect([text.length < 3400, text.includes('exclusiveMinimum'), text.match(/"strict":false/g).length]).toEqual([
    true,
    false,
    2,
  ]);
});

test('in the AI SDK example, an abort gives a cancelled result', async () => {
  const { url, cwd } = await provider({ go: [{ calls: [shell(sleeper('pid'))] }] });
  const stop = new AbortController();
  const model = createOpenAICompatible({ name: 'local', baseURL: url })('scripted');
  const working = work(model, 'go', stop.signal, { cwd, profile: 'unrestricted' });
  const pid = await pidIn(cwd, 'pid');
  stop.abort();
  expect((await working).results).toEqual([expect.stringMatching(/^partial\n.*cancelled before it finished/)]);
  expect(isAlive(pid)).toBe(false);
});
