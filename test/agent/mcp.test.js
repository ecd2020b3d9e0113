import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { boundedLines } from '../../src/hosts/mcp/lines.ts';
import { pidIn, sleeper } from '../support/agents.js';
import { CLI } from '../support/hosts.js';
import { isAlive, tempDir } from '../support/shells.js';
import { hasSandbox } from '../support/tools.js';

const UNRESTRICTED = [CLI, 'mcp', '--profile', 'unrestricted'];

async function connect(args = UNRESTRICTED, place = {}, roots = undefined) {
  const cwd = tempDir();
  const client = new Client({ name: 'test', version: '1' }, { capabilities: roots && { roots: {} } });
  if (roots) client.setRequestHandler('roots/list', () => ({ roots }));
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd, ...place }));
  onTestFinished(() => client.close());
  const call = async (name, input, options) =>
    (await client.callTool({ name, arguments: input }, options)).content[0].text;
  return { client, call, cwd };
}

test('a cancel stops that request only, and its output stays readable', async () => {
  const { client, call, cwd } = await connect();
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['shell', 'worker']);
  await call('shell', { command: sleeper('server'), background: true });
  const stop = new AbortController();
  const progress = [];
  const doomed = call(
    'shell',
    { command: sleeper('pid') },
    { signal: stop.signal, onprogress: ({ message }) => progress.push(message) },
  );
  const next = call('shell', { command: 'echo next' });
  const pid = await pidIn(cwd, 'pid');
  await expect.poll(() => progress).toContain('partial');
  stop.abort();
  await expect(doomed).rejects.toThrow();
  expect(await next).toMatch(/^next\n\[exit status 0\]\n\[still running: w/);
  expect([isAlive(pid), isAlive(await pidIn(cwd, 'server'))]).toEqual([false, true]);
  expect(await call('worker', { action: 'list' })).toMatch(/o1 is stored output .* the cancelled command/);
  expect(await call('worker', { action: 'read', id: 'o1' })).toBe('partial\n\n[the end of o1]');
});

test.runIf(hasSandbox)('the default profile lets a command write only in the workspace', async () => {
  const { call } = await connect([CLI, 'mcp']);
  expect(await call('shell', { command: 'touch here && echo wrote; touch /etc/turnscope-test' })).toMatch(
    /^wrote\n.*Read-only/,
  );
});

test('results are structured too, an unknown tool is a protocol error, and a large request is served', async () => {
  const { client, call, cwd } = await connect();
  expect((await client.listTools()).tools[0]).toMatchObject({
    outputSchema: { type: 'object' },
    annotations: { readOnlyHint: false },
  });
  const { structuredContent } = await client.callTool({ name: 'shell', arguments: { command: 'echo hi; exit 3' } });
  expect(structuredContent).toMatchObject({ status: 3, output: 'hi\n', cwd, notes: '[exit status 3]' });
  await expect(call('nothing', {})).rejects.toMatchObject({ code: -32602 });
  expect(await call('shell', { command: `# ${'a'.repeat(11e6)}\necho big` })).toMatch(/^big/);
});

test('a request past the size limit gets an error, and the shell and its workers live on', async () => {
  const { call, cwd } = await connect();
  await call('shell', { command: 'kept=1' });
  await call('shell', { command: sleeper('server'), background: true });
  await expect(call('shell', { command: 'x'.repeat(81 * 2 ** 20) })).rejects.toThrow('at most 80 MiB');
  expect(await call('shell', { command: 'echo $kept' })).toMatch(/^1\n/);
  expect(isAlive(await pidIn(cwd, 'server'))).toBe(true);
});

test.each([
  [`{"jsonrpc":"2.0","id":7,"params":{"id":1,"text":"${'x'.repeat(900)}"}}`, 7],
  [`{"params":{"id":1,"text":"${'x'.repeat(900)}","id":2},"id":"a-b","jsonrpc":"2.0"}\r`, 'a-b'],
  [`{"params":{"id":1,"text":"${'x'.repeat(900)}","id":2}}`, undefined],
])('the id of a line that is too long is found at either end, however it is split (%#)', async (line, id) => {
  for (const size of [1, 100, 5000]) {
    const ids = [];
    const chunks = `{}\n${line}\n[]\n`.match(new RegExp(`.{1,${size}}`, 'gs')).map((chunk) => Buffer.from(chunk));
    const passed = await text(Readable.from(chunks).pipe(boundedLines(500, (found) => ids.push(found))));
    expect([passed, ids]).toEqual(['{}\n[]\n', [id]]);
  }
});

test("the environment comes from the user's login shell", async () => {
  const home = tempDir();
  writeFileSync(`${home}/.profile`, 'echo welcome; export PATH=$HOME/tools:$PATH MINE=set');
  const { call } = await connect(UNRESTRICTED, { env: { HOME: home, SHELL: '/bin/sh', PATH: '/usr/bin:/bin' } });
  expect(await call('shell', { command: 'echo ${PATH%%:*} $MINE' })).toMatch(`${home}/tools set\n`);
});

test.runIf(hasSandbox)("started in the home folder, it takes the client's root, or else asks for --cwd", async () => {
  const [cwd, root] = [tempDir(), tempDir()];
  const start = (roots) => connect([CLI, 'mcp'], { cwd, env: { HOME: cwd }, stderr: 'ignore' }, roots);
  expect(await (await start()).call('shell', { command: 'pwd' })).toContain('--cwd');
  expect(await (await start([{ uri: `file://${root}` }])).call('shell', { command: 'touch f && pwd' })).toMatch(
    `${root}\n`,
  );
});

test('--lang ral swaps the language and its description', async () => {
  const { client, call } = await connect([...UNRESTRICTED, '--lang', 'ral']);
  expect((await client.listTools()).tools[0].description).toContain('It is not bash');
  expect(await call('shell', { command: '$[1 + 2]' })).toBe('value: 3\n[exit status 0]');
});

test('id 0 can be cancelled, EOF ends even what ignores SIGTERM, and stdout is only protocol', async () => {
  const cwd = tempDir();
  const server = spawn(process.execPath, UNRESTRICTED, { cwd });
  onTestFinished(() => void server.kill('SIGKILL'));
  let stdout = '';
  server.stdout.on('data', (text) => (stdout += text));
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const run = (id, command) => send({ id, method: 'tools/call', params: { name: 'shell', arguments: { command } } });
  const hello = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  send({ id: 'hello', method: 'initialize', params: hello });
  send({ method: 'notifications/initialized' });
  run(0, sleeper('zero'));
  const zero = await pidIn(cwd, 'zero');
  send({ method: 'notifications/cancelled', params: { requestId: 0 } });
  await expect.poll(() => isAlive(zero)).toBe(false);
  run(1, `trap '' TERM INT HUP; ${sleeper('deaf')}`);
  const deaf = await pidIn(cwd, 'deaf');
  server.stdin.end();
  expect([(await once(server, 'close'))[0], isAlive(deaf)]).toEqual([0, false]);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).id),
  ).toEqual(['hello']);
});
