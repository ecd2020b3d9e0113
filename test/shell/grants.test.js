import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Grant } from '../../src/effects/grants/grant.ts';
import { evalTurn } from '../../src/index.ts';
import { cli } from '../support/hosts.js';
import { open, tempDir } from '../support/shells.js';
import { hasSandbox } from '../support/tools.js';

test('narrowing is intersection: an action is allowed exactly when every layer allows it', () => {
  const paths = fc
    .array(fc.constantFrom('a', 'ab', 'b'), { maxLength: 3 })
    .map((parts) => ['/nowhere', ...parts].join('/'));
  const names = fc.constantFrom('git', 'ls', 'constructor');
  const args = fc.constantFrom('log', 'push');
  const some = { requiredKeys: [] };
  const layers = fc.record(
    {
      exec: fc.dictionary(names, fc.array(args, { maxLength: 2 })),
      fs: fc.record({ read: fc.array(paths), write: fc.array(paths) }, some),
      net: fc.boolean(),
    },
    some,
  );
  fc.assert(
    fc.property(
      fc.array(layers, { maxLength: 4 }),
      paths,
      names,
      fc.option(args, { nil: undefined }),
      (stack, path, name, arg) => {
        const grant = stack.reduce((outer, layer) => outer.narrow(layer, '/'), Grant.ambient);
        for (const access of ['read', 'write']) {
          expect(grant.allowsPath(access, path)).toBe(
            stack.every(({ fs }) => !fs || (fs[access] ?? []).some((root) => `${path}/`.startsWith(`${root}/`))),
          );
        }
        const listed = (exec) => Object.hasOwn(exec, name) && (exec[name].length === 0 || exec[name].includes(arg));
        expect(grant.allowsProgram(name, arg)).toBe(stack.every(({ exec }) => !exec || listed(exec)));
        expect(grant.net).toBe(stack.every(({ net }) => net !== false));
      },
    ),
    { seed: 1, numRuns: 2000 },
  );
});

/** A folder `in` to be granted, with links that lead from it to `out`. */
function garden() {
  const cwd = tempDir();
  for (const name of ['in', 'out', 'inside']) mkdirSync(`${cwd}/${name}`);
  writeFileSync(`${cwd}/in/note`, 'mine\n');
  writeFileSync(`${cwd}/out/secret`, 'secret\n');
  symlinkSync('../out', `${cwd}/in/door`);
  symlinkSync('../out/new', `${cwd}/in/dangling`);
  const untouched = () =>
    expect([readdirSync(`${cwd}/out`), readFileSync(`${cwd}/out/secret`, 'utf8')]).toEqual([['secret'], 'secret\n']);
  return { cwd, untouched, capabilities: { fs: { read: ['in'], write: ['in'] } } };
}

test.each([
  'from-string < out/secret',
  'from-string < in/../out/secret',
  'from-string < in/door/secret',
  'from-string < in/door/../out/secret',
  'echo x > in/dangling',
  'echo x > inside/new',
  'write-json in/door/secret 1',
  'make-dir in/new/../../out/new',
  'remove-file in/door/secret',
  'exists out',
  "glob 'out/*'",
  'line-count out/secret',
  'cd in/door',
  'within [dir: out] { }',
  'grant [fs: [read: [/], write: [/]]] { echo x > out/new }',
  'await !{spawn { echo x > out/new }}',
])('the port denies %j', async (source) => {
  const { cwd, capabilities, untouched } = garden();
  expect(await open({ cwd, language: 'ral' }).run(source, { capabilities })).toMatchObject({
    status: 1,
    error: expect.stringContaining('denied'),
  });
  untouched();
});

test('the port allows what is granted, and a link is removed itself', async () => {
  const { cwd, capabilities, untouched } = garden();
  const source =
    "echo a > in/new; echo b > /dev/null; remove-file in/door; [...!{from-lines < in/note}, ...!{glob 'in/n*'}]";
  expect((await open({ cwd, language: 'ral' }).run(source, { capabilities })).value).toEqual([
    'mine',
    'in/new',
    'in/note',
  ]);
  untouched();
});

test('an exec list holds for names, first arguments and an overlaid PATH', async () => {
  const shell = open({ language: 'ral' });
  writeFileSync(`${shell.cwd}/printf`, '#!/bin/sh\necho impostor');
  chmodSync(`${shell.cwd}/printf`, 0o755);
  const run = async (source, exec = { printf: ['ok'] }) => {
    const { stdout, error } = await shell.run(source, { capabilities: { exec } });
    return error?.includes('denied') ? 'denied' : stdout;
  };
  const overlaid = `within [env: [PATH: '${shell.cwd}']] { printf ok }`;
  expect(await run('printf ok')).toBe('ok');
  for (const source of ['printf no', 'printf', 'ls', '/usr/bin/printf ok', 'printf ok | cat', overlaid])
    expect(await run(source)).toBe('denied');
  expect(await run(overlaid, { [`${shell.cwd}/printf`]: [] })).toBe('impostor\n');
});

test('forks and nested turns only narrow, and a worker keeps the grant that it was born under', async () => {
  const shell = open({ language: 'ral' });
  const fork = shell
    .fork({ capabilities: { exec: { ls: [] } } })
    .fork({ capabilities: { exec: { ls: [], touch: [] } } });
  expect((await fork.run('touch a', { capabilities: { exec: { touch: [] } } })).error).toContain('denied');
  expect((await fork.spawn('touch a').wait()).error).toContain('denied');
  let nested;
  const preExec = async (context) => (nested = await context.run('touch a'));
  await evalTurn(shell, '', { io: { regime: 'capture' }, capabilities: { exec: {} }, hooks: { preExec } });
  expect(nested.error).toContain('denied');
  await shell.run(
    'let wait = { if $[not !{exists go}] { sleep 0.01; wait } }; let h = grant [exec: [:]] { spawn { wait; touch a } }',
  );
  expect((await shell.run('touch go; await $h')).error).toContain('denied');
  expect(existsSync(`${shell.cwd}/a`)).toBe(false);
});

test('what cannot be enforced is refused, with the reason', async () => {
  const shell = open();
  expect(await shell.run('touch a', { capabilities: { exec: { touch: [] } } })).toMatchObject({
    status: 126,
    error: expect.stringContaining('exec list'),
  });
  const cwd = tempDir();
  symlinkSync('/bin/bash', `${cwd}/bash`);
  const without = (...args) => cli(['run', ...args], { cwd, env: { PATH: cwd } }).ended;
  expect(await without('--profile', 'workspace', '-c', ': >a')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('cannot be enforced'),
  });
  expect(await without('--lang', 'ral', '-c', "grant [net: false] { bash -c ': >a' }")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('cannot be enforced'),
  });
  expect([shell.cwd, cwd].some((dir) => existsSync(`${dir}/a`))).toBe(false);
  await expect(shell.run('', { capabilities: { fs: { raed: [] } } })).rejects.toThrow("no option 'raed'");
});

describe.runIf(hasSandbox).each(['native', 'portable'])('in the sandbox, on %s', (backend) => {
  test.each(['bash', 'ral'])('programs under %s read and write only what is granted', async (language) => {
    const { cwd, capabilities, untouched } = garden();
    const shell = open({ cwd, backend, language });
    const script = `cat in/note; echo new >in/new; cat in/new out/secret in/door/secret /etc/passwd /proc/${process.pid}/root${cwd}/out/secret; touch out/new in/dangling /tmp/new-${process.pid} 2>/dev/null || echo refused`;
    expect((await shell.run(`sh -c '${script}' | cat`, { capabilities })).stdout).toBe('mine\nnew\nrefused\n');
    untouched();
    expect((await shell.run('cat out/secret')).stdout).toBe('secret\n');
  });

  test('net: false cuts off the network, loopback included', async () => {
    const server = createServer((socket) => socket.end()).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const shell = open({ backend });
    const connect = (net) => shell.run(`: </dev/tcp/127.0.0.1/${server.address().port}`, { capabilities: { net } });
    expect([(await connect(true)).status, (await connect(false)).status, (await connect(true)).status]).toEqual([
      0, 1, 0,
    ]);
  });

  test('a loader variable takes effect only inside', async () => {
    const shell = open({ backend, language: 'ral', profile: 'read-only' });
    const { stdout, stderr } = await shell.run('within [env: [LD_PRELOAD: /no/such.so]] { printenv LD_PRELOAD }');
    // Each program that loads it complains, and only `printenv` may.
    expect([stdout, stderr.match(/such\.so/g).length]).toEqual(['/no/such.so\n', 1]);
  });
});
