import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CLI, cli, launch } from '../support/hosts.js';
import { isAlive, isLinux, pidsIn, SLEEPER, tempDir } from '../support/shells.js';
import { terminal } from '../support/terminal.js';
import { hasTmux } from '../support/tools.js';

const run = (args, options) => cli(['run', ...args], options).ended;

function withScript(content) {
  const cwd = tempDir();
  writeFileSync(`${cwd}/job.sh`, content);
  return { cwd };
}

test('a file runs under its own name, with its arguments, stdin and status', async () => {
  const place = withScript('echo "$0 ${BASH_SOURCE[0]} $*"; cat; echo err >&2; exit 7');
  expect(await run(['job.sh', '--json', 'b'], { ...place, input: 'in' })).toMatchObject({
    status: 7,
    stdout: 'job.sh job.sh --json b\nin',
    stderr: 'err\n',
  });
});

test('a source comes from -c, stdin or a pipe', async () => {
  expect((await run(['-c', 'echo $1', 'one'])).stdout).toBe('one\n');
  expect((await run(['-', 'two'], { input: 'echo $1' })).stdout).toBe('two\n');
  const piped = launch(['bash', '-c', '"$0" "$1" run /dev/stdin three < <(echo "echo \\$1")', process.execPath, CLI]);
  expect((await piped.ended).stdout).toBe('three\n');
});

test.each(['0.5', '500ms', '0.00833m'])('--timeout %s exits with 124, and keeps the output', async (timeout) => {
  const { status, stdout, stderr } = await run(['--timeout', timeout, '-c', SLEEPER]);
  expect({ status, stderr }).toEqual({
    status: 124,
    stderr: expect.stringMatching(/^turnscope: timed out after 0.5 s.*sleep/s),
  });
  expect(pidsIn(stdout).map(isAlive)).toEqual([false]);
});

test.each([
  ['SIGINT', 130],
  ['SIGQUIT', 131],
  ['SIGTERM', 143],
  ['SIGHUP', 129],
])('output is live, and %s stops the tree and exits with %d', async (signal, status) => {
  const running = cli(['run', '--grace', '10ms', '-c', `trap '' INT TERM; ${SLEEPER}`]);
  await running.until('ready');
  running.child.kill(signal);
  expect((await running.ended).status).toBe(status);
  expect(pidsIn(running.printed.stdout).map(isAlive)).toEqual([false]);
});

test('leftover workers are stopped and named', async () => {
  const { status, stdout, stderr } = await run(['-c', 'sleep 30 & echo pid $! # \x1b[2J']);
  expect(status).toBe(0);
  expect(stderr).toMatch(
    /^turnscope: stopped a leftover worker: \w+ \(pid \d+\), from sleep 30 & echo pid \$! # \[2J\n$/,
  );
  expect(pidsIn(stderr)).toEqual(pidsIn(stdout));
  expect(pidsIn(stdout).map(isAlive)).toEqual([false]);
});

test('--json prints the outcome alone, and --journal the events', async () => {
  const cwd = tempDir();
  const { status, stdout } = await run(['--json', '--journal', 'j', '-c', 'cat; exit 3'], { cwd, input: 'in' });
  expect(status).toBe(3);
  expect(JSON.parse(stdout)).toMatchObject({ kind: 'runtime', status: 3, stdout: 'in', cwd });
  expect(readFileSync(`${cwd}/j`, 'utf8')).toContain('"type":"child.exited"');
});

test('a syntax error is shown with its line, as text, and nothing runs', async () => {
  expect(await run(['job.sh'], withScript('echo ran\n) \x1b[2J'))).toMatchObject({
    status: 1,
    stdout: '',
    stderr: "turnscope: job.sh:2: syntax error near unexpected token `)'\n  2 | ) \\x1b[2J\n",
  });
});

test.each([
  ['echo a\r\necho b\r\n', 'CRLF'],
  ['echo a\recho b\r', 'CR line endings'],
  ['\uFEFFecho a\n', 'byte order mark'],
  [Buffer.from('\uFEFFecho a\n', 'utf16le'), 'UTF-16'],
])('a file saved as %j is refused with the cause', async (content, cause) => {
  expect(await run(['job.sh'], withScript(content))).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining(cause),
  });
});

test.each([
  [['missing.sh'], 127, 'missing.sh: no such file or directory'],
  [['.'], 126, 'directory'],
  [[], 2, 'give a FILE'],
  [['--timeout', '-1', '-c', ':'], 2, "argument '-1' is invalid"],
  [['--grace', 'soon', '-c', ':'], 2, "argument 'soon' is invalid"],
  [['--nope'], 2, "unknown option '--nope'"],
  [['--journal', '/no/such/j', '-c', ':'], 2, 'cannot open the journal'],
])('run %j exits with %d and names the cause', async (args, status, cause) => {
  expect(await run(args)).toMatchObject({ status, stderr: expect.stringContaining(cause) });
});

test('doctor tries each guarantee, and says why one fails', async () => {
  const healthy = await cli(['doctor']).ended;
  expect(healthy.status).toBe(0);
  expect(healthy.stdout).toContain('yes  nothing outlives a host that is killed');
  const broken = await cli(['doctor'], { env: { PATH: '/nowhere' } }).ended;
  expect(broken).toMatchObject({ status: 1, stdout: expect.stringContaining('bash was not found on PATH') });
});

test('the demo shows what it claims', async () => {
  const { stdout } = await launch([process.execPath, 'examples/demo.mjs'], { cwd: process.cwd() }).ended;
  expect(stdout).toMatch(
    /is alive.*cause: deadline.*half-way.*is gone.*spared: pid \d+ is alive.*close: pid \d+ is gone/s,
  );
});

describe.runIf(hasTmux && isLinux)('in a terminal', () => {
  async function running(source, flags = '') {
    const screen = await terminal({ SOURCE: source });
    screen.type(`"${process.execPath}" "${CLI}" run ${flags} -c "$SOURCE"; echo "status $?"`);
    await screen.until('ready');
    return screen;
  }

  test('the script can prompt on /dev/tty, and Ctrl-Z does not wedge it', async () => {
    const screen = await running('echo ready; read -r name </dev/tty; echo "hello $name"');
    screen.press('C-z');
    screen.type('world');
    await screen.until(/hello world\nstatus 0/);
  });

  test("the terminal's Ctrl-C interrupts the turn, and is not sent again", async () => {
    const screen = await running(`set -m; sleep 30 & set +m; echo pid $!; ${SLEEPER}; echo later`, '--journal j');
    screen.press('C-c');
    await screen.until('status 130');
    expect(screen.screen()).not.toMatch(/later|leftover/);
    expect(pidsIn(screen.screen()).map(isAlive)).toEqual([false, false]);
    expect(readFileSync(`${screen.cwd}/j`, 'utf8')).not.toContain('signal.received');
  });

  test('a program that handles Ctrl-C carries on', async () => {
    const screen = await running(`sh -c 'trap "echo caught; exit" INT; echo ready; while :; do :; done'; echo later`);
    screen.press('C-c');
    await screen.until(/caught\nlater\nstatus 0/);
  });

  test("the terminal's modes come back after a timeout", async () => {
    const screen = await terminal();
    screen.type(
      `a=$(stty -g); "${process.execPath}" "${CLI}" run --timeout 1 -c 'stty raw; sleep 30'; [ $a = $(stty -g) ] && echo same-$?`,
    );
    await screen.until('same-0');
  });
});

test.each(['a.ral', 'A.RAL'])('%s is run as ral', async (name) => {
  const cwd = tempDir();
  writeFileSync(`${cwd}/${name}`, 'let x = 2; echo $x');
  expect(await cli(['run', name], { cwd }).ended).toMatchObject({ status: 0, stdout: '2\n' });
});

test('a script file that takes the EXIT trap, or ends in a sourced exec, gets no word about state', async () => {
  const cwd = tempDir();
  writeFileSync(`${cwd}/lib`, 'exec echo bye');
  for (const source of ["builtin trap 'echo bye' EXIT", '. ./lib']) {
    writeFileSync(`${cwd}/a.sh`, source);
    expect(await cli(['run', 'a.sh'], { cwd }).ended).toMatchObject({ status: 0, stdout: 'bye\n', stderr: '' });
  }
});

const inBash = (line) => launch(['bash', '-c', `run() { "$0" "${CLI}" run "$@"; }; ${line}`, process.execPath]).ended;

test.runIf(process.platform === 'linux').each([
  [`run -c 'echo hi >&3' 3>&1`, 'hi\n'],
  [`run -c 'cat <&4 >&3; cat "$1"' <(echo b) 3>&1 4<<<a`, 'a\nb\n'],
  [`run --lang ral -c "sh -c 'echo hi >&3' | sh -c 'cat; echo there >&4'" 3>&1 4>&1`, 'hi\nthere\n'],
  [`run -c 'ls /proc/self/fd' 7</dev/null | grep -vxFf <(ls /proc/self/fd)`, '7\n'],
  [`run --profile unrestricted --json -c 'echo hi >&5' 5>&1 >/dev/null`, 'hi\n'],
])("the caller's other descriptors are passed on, and none of the host's: %s", async (line, stdout) => {
  expect(await inBash(line)).toMatchObject({ status: 0, stdout, stderr: '' });
});

test.runIf(process.platform === 'linux').each(['--json -c true', '--help'])(
  'output that cannot be written is a failure, told in one line: %s',
  async (words) => {
    expect(await inBash(`run ${words} >/dev/full`)).toMatchObject({
      status: 1,
      stderr: 'turnscope: cannot write to stdout: no space left on device (ENOSPC)\n',
    });
  },
);
