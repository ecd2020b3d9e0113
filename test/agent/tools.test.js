import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { work } from '../../examples/ai-sdk.ts';
import { cap, clean, MOST_BYTES } from '../../src/hosts/tools/text.ts';
import { createTools } from '../../src/tools.ts';
import { pidIn, provider, shell, sleeper } from '../support/agents.js';
import { isAlive, tempDir } from '../support/shells.js';

function open(options) {
  const tools = createTools({ cwd: tempDir(), profile: 'unrestricted', ...options });
  onTestFinished(() => tools.close());
  const text = async (name, input) => (await tools.call(name, input)).text;
  return {
    tools,
    run: (command, more) => text('shell', { command, ...more }),
    worker: (input) => text('worker', input),
  };
}

test('escape codes go, and a progress line keeps its last state', () => {
  expect(clean('\x1b[31mred\x1b[0m\r\n1%\r50%\r100%\r\n\x1b]0;title\x07end\0')).toBe('red\n100%\nend');
});

test('capped text fits, is well formed, and says how much is missing', () => {
  const texts = fc
    .tuple(fc.string({ unit: 'binary', minLength: 1 }), fc.nat(9000))
    .map(([unit, times]) => clean(unit.repeat(times)));
  const holds = (text) => {
    const shown = cap(text, 'o1');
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
  expect(whole).toBe(Array.from({ length: 20000 }, (_, index) => index + 1).join('\n'));
  await tools.close();
  expect(await worker({ action: 'read', id: 'o1' })).toMatch(/^there is no o1/);
});

test("a timeout keeps the output, reports 124 and steers, and the host's limit holds", async () => {
  expect(await open({ maxTimeoutMs: 1000 }).run('echo partial; sleep 30', { timeout_secs: 900 })).toMatch(
    /^partial\n\[exit status 124: timed out after 1 s.*background: true\]$/,
  );
});

test('a worker can be written to, waited for and read by cursor', async () => {
  const { run, worker } = open();
  const [id] = /w\d+/.exec(await run('while read -r line; do echo "got $line"; done; exit 3', { background: true }));
  await worker({ action: 'write', id, text: 'a\n' });
  expect(await worker({ action: 'wait', id, pattern: '^got' })).toMatch(
    /^got a\n\[the pattern matched; .* next cursor 6\]$/,
  );
  await worker({ action: 'write', id, text: 'b\n', close_stdin: true });
  expect(await worker({ action: 'wait', id })).toMatch(/^got b\n\[.* exited with status 3; next cursor 12\]$/);
  expect(await worker({ action: 'read', id, cursor: 0 })).toMatch(/^got a\ngot b\n/);
});

test('a reap is reported once', async () => {
  const { run, tools } = open({ workerLifetimeMs: 300 });
  await run('sleep 30', { background: true });
  await expect.poll(() => tools.shell.workers()).toEqual([]);
  expect(await run(':')).toContain("reached the limit on a worker's lifetime");
  expect(await run(':')).toBe('[exit status 0]');
});

test("git's editor fails at once, and its configuration is left alone", async () => {
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'user.name',
    GIT_CONFIG_VALUE_0: 'kept',
  };
  const text = await open({ env }).run('git init -q; git config user.name; git -c user.email=a@b commit --allow-empty');
  expect(text).toMatch(/^kept\n.*editor.*\[exit status 1\]$/s);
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
