import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { connectTools } from '../../src/tools.ts';
import { pidIn, sleeper } from '../support/agents.js';
import { isAlive, tempDir } from '../support/shells.js';

/** The one-file build, away from any node_modules. */
function server() {
  const cwd = tempDir();
  copyFileSync('dist/turnscope.mjs', `${cwd}/turnscope.mjs`);
  return { cwd, command: [process.execPath, `${cwd}/turnscope.mjs`, 'mcp', '--profile', 'unrestricted', '--cwd', cwd] };
}

async function connect(options) {
  const tools = await connectTools(options);
  onTestFinished(() => tools.close());
  return tools;
}

async function expectCancel(tools, cwd, name) {
  const controller = new AbortController();
  const call = tools.call('shell', { command: `${sleeper(name)} & wait` }, { signal: controller.signal });
  const pid = await pidIn(cwd, name);
  controller.abort();
  expect([(await call).data, isAlive(pid)]).toMatchObject([{ cause: 'explicit', output: 'partial\n' }, false]);
}

test('state carries, a wrong call is a result, and a cancel returns with the far tree dead', async () => {
  const { cwd, command } = server();
  const tools = await connect({ command });
  await tools.call('shell', { command: 'x=1' });
  expect((await tools.call('nope', {})).isError).toBe(true);
  await expectCancel(tools, cwd, 'pid');
  expect((await tools.call('shell', { command: 'echo $x' })).text).toBe('1\n[exit status 0]');
});

test('a command that is no server is an error with its last words', async () => {
  await expect(connectTools({ command: ['sh', '-c', 'echo no route >&2; sleep 0.1; exit 255'] })).rejects.toThrow(
    'status 255 (no route)',
  );
  await expect(connectTools({ command: ['no-such-program'] })).rejects.toThrow('ENOENT');
});

test('when the link falls silent, the call is an error and the far side stops everything', async () => {
  const { cwd, command } = server();
  // The relay is stopped, and keeps the server's stdin open.
  const script = `{ sh -c 'echo $$ >${cwd}/relay; exec cat'; } | "$@"`;
  const tools = await connect({ command: ['sh', '-c', script, 'sh', ...command], silenceMs: 3000 });
  const call = tools.call('shell', { command: sleeper('pid') });
  const [pid, relay] = [await pidIn(cwd, 'pid'), await pidIn(cwd, 'relay')];
  process.kill(relay, 'SIGSTOP');
  onTestFinished(() => void (isAlive(relay) && process.kill(relay, 'SIGKILL')));
  expect(await call).toMatchObject({ isError: true, text: expect.stringContaining('connection was lost') });
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect((await tools.call('shell', { command: 'true' })).isError).toBe(true);
});

const CONNECTIONS = Number(process.env.CONNECTIONS ?? 4);

test.runIf(existsSync('/usr/sbin/sshd'))('over a real sshd, several at once', { timeout: 120_000 }, async () => {
  const { cwd, command } = server();
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  for (const key of ['host', 'user'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', `${cwd}/${key}`]);
  writeFileSync(`${cwd}/known`, `[127.0.0.1]:${port} ${readFileSync(`${cwd}/host.pub`)}`);
  // As root, sshd insists on this folder.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });
  const options = (...settings) => settings.flatMap((each) => ['-o', each]);
  const settings = options(
    `ListenAddress=127.0.0.1:${port}`,
    `AuthorizedKeysFile=${cwd}/user.pub`,
    'StrictModes=no',
    'PidFile=none',
    'MaxStartups=100',
    'PasswordAuthentication=no',
  );
  const sshd = spawn('/usr/sbin/sshd', ['-De', '-f', '/dev/null', '-h', `${cwd}/host`, ...settings]);
  onTestFinished(() => void sshd.kill());
  await once(sshd.stderr.resume(), 'data');

  const ssh = [
    'ssh',
    '-F',
    '/dev/null',
    '-p',
    String(port),
    '-i',
    `${cwd}/user`,
    ...options(`UserKnownHostsFile=${cwd}/known`, 'BatchMode=yes'),
    '127.0.0.1',
  ];
  const all = await Promise.all(
    Array.from({ length: CONNECTIONS }, () => connect({ command: [...ssh, ...command], silenceMs: 60_000 })),
  );
  await Promise.all(all.map((tools, index) => expectCancel(tools, cwd, `pid${index}`)));
});
