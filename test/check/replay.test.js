import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { CLI, cli, launch } from '../support/hosts.js';
import { open, tempDir } from '../support/shells.js';

/** Written by the first release of format 1. It must never be edited or regenerated. */
const FIXTURE = fileURLToPath(new URL('fixtures/format-1.jsonl', import.meta.url));
const text = readFileSync(FIXTURE, 'utf8');
const lines = text.trimEnd().split('\n');
const CLEAN = `${lines.length - 1} events replayed; every invariant holds.\n`;

function replay(content, ...flags) {
  const cwd = tempDir();
  writeFileSync(`${cwd}/j`, content);
  return cli(['replay', ...flags, 'j'], { cwd }).ended;
}

test('a journal of format 1 opens whole, and says why each process got each signal', async () => {
  const { status, stdout } = await replay(text);
  expect(status).toBe(0);
  expect(stdout.endsWith(`s1 has closed\n${CLEAN}`)).toBe(true);
  expect(stdout).toMatch(
    /SIGTERM to group \d+ \[\d+ \(bash\), \d+ \(sleep\)\] and \d+ \(sleep, which left its group\), because t\d+ reaches its deadline\n/,
  );
  expect(stdout).toMatch(/SIGKILL to group .*, because t\d+ reaches its deadline; the grace is over\n/);
  expect(stdout).toMatch(/SIGINT to group .*, because the host gets SIGINT, which reaches x\d+ → s\d+ → t\d+\n/);
  expect(stdout).toMatch(/SIGTERM to group .*; the leader is gone, and the rest may ignore SIGINT\n/);
  expect(stdout).toMatch(/SIGTERM to group .*, because s1 is closed, which reaches s1 → w\d+\n/);
});

test.each([
  ['CRLF', text.replaceAll('\n', '\r\n')],
  ['blank lines', `\n${text.replaceAll('\n', '\n \n')}`],
  ['a byte order mark', `\uFEFF${text}`],
  ['no last newline', text.trimEnd()],
])('a journal with %s gives the same result', async (_, content) => {
  expect(await replay(content, '-q')).toMatchObject({ status: 0, stdout: CLEAN });
});

test('a torn last line is skipped, and what was at work is named', async () => {
  const { status, stdout } = await replay(`${lines.slice(0, 5).join('\n')}\n${lines[5].slice(0, 20)}`, '-q');
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Line 6 is unfinished.*\nStill at work when the journal ends: t2 \(compiling\)/);
});

const withLine = (number, line) => `${lines.with(number - 1, line).join('\n')}\n`;

test.each([
  ['a gap', lines.toSpliced(6, 1).join('\n'), 'line 7: a gap: expected event 6, but found 7'],
  ['a line that is not JSON', withLine(4, '{"seq":3,'), 'line 4: corrupt'],
  ['a corrupt last line', withLine(lines.length, 'oops'), `line ${lines.length}: corrupt`],
  ['an unknown event', withLine(4, '{"seq":3,"at":1,"type":"nope"}'), 'line 4: corrupt: type'],
  ['a wrong field', withLine(6, lines[5].replace(/"pid":\d+/, '"pid":"x"')), 'line 6: corrupt: pid'],
  ['a reused id', withLine(5, lines[3].replace('"seq":3', '"seq":4')), 'line 5: t2 already exists'],
  ['a newer format', withLine(1, lines[0].replace('"version":1', '"version":99')), 'line 1: format 99 is newer'],
  ['two journals', text + text, `line ${lines.length + 1}: a second header`],
  ['no header', lines.slice(1).join('\n'), 'line 1: no header'],
  ['nothing', '', 'line 1: no header'],
])('a journal with %s is refused, naming the line', async (_, content, message) => {
  expect(await replay(content)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`turnscope: j: ${message}`),
  });
});

test('a missing or endless file is refused', async () => {
  expect((await cli(['replay', 'none']).ended).stderr).toBe(
    'turnscope: cannot read none: no such file or directory (ENOENT)\n',
  );
  expect((await cli(['replay', '/dev/zero']).ended).stderr).toContain('line 1: too long');
});

test('text from a journal cannot drive the terminal', async () => {
  const { stdout } = await replay(text.replace('echo hello', '\\u001b[2J'));
  expect(stdout).toContain('\\x1b[2J');
});

test('a long journal streams in a small heap, and ends quietly in a closed pipe', async () => {
  const journal = `${tempDir()}/j`;
  const shell = open({ journal });
  await shell.run('sleep 30', { timeoutMs: 50 });
  const [, ...turn] = shell.recentEvents();
  await shell.close();
  writeFileSync(journal, `${lines.slice(0, 2).join('\n')}\n`);
  let seq = 1;
  for (let serial = 2; seq < 200_000; serial += 2) {
    const renumber = (entry) =>
      JSON.stringify({ ...entry, seq: ++seq })
        .replace('"t2"', `"t${serial}"`)
        .replace('"c3"', `"c${serial + 1}"`);
    appendFileSync(journal, `${turn.map(renumber).join('\n')}\n`);
  }
  const script = '"$0" --max-old-space-size=32 "$1" replay "$2" | tail -1; "$0" "$1" replay "$2" | head -1 >/dev/null';
  expect(await launch(['sh', '-c', script, process.execPath, CLI, journal]).ended).toMatchObject({
    stdout: `${seq} events replayed; every invariant holds.\n`,
    stderr: '',
  });
}, 120_000);
