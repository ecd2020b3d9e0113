import { describe, expect, test } from 'vitest';
import { isLinux, open } from '../support/shells.js';
import { FAILS, PRINTS, STATIC } from './cases.js';

const short = (rows) => rows.map(([source, ...rest]) => [source.slice(0, 70), source, ...rest]);
const WITH_PROCESSES = ['capture', 'pipelines', 'failure'];

describe.each(Object.entries(PRINTS))('%s', (section, rows) => {
  const backends = isLinux && WITH_PROCESSES.includes(section) ? ['native', 'portable'] : [undefined];
  for (const backend of backends) {
    test.each(short(rows))(`%j ${backend ?? ''}`, async (_, source, printed) => {
      const { stdout, error } = await open({ language: 'ral', backend }).run(source);
      expect({ stdout, error }).toEqual({ stdout: `${printed}\n`, error: null });
    });
  }
});

test.each(short(STATIC))('%j is static', async (_, source, part) => {
  const turn = await open({ language: 'ral' }).run(`echo ran\n${source}`);
  expect(turn).toMatchObject({ kind: 'static', status: 1, stdout: '', error: expect.stringContaining(part) });
  expect(turn.diagnostics[0].line).toBeGreaterThan(1);
});

test.each(short(FAILS))('%j fails', async (_, source, status, part) => {
  const turn = await open({ language: 'ral' }).run(source);
  expect(turn).toMatchObject({ kind: 'runtime', status, cause: null, error: expect.stringContaining(part) });
});

test('a diagnostic shows the line, a caret, both types and a hint', async () => {
  const { error } = await open({ language: 'ral' }).run('let n = 1\n\techo 😀 !{upper 42}');
  expect(error).toBe(
    [
      'line 2:17: expected String, but found Num',
      '  2 | \techo 😀 !{upper 42}',
      '    | \t               ^^',
      "  hint: quote it to make it text: '42'",
    ].join('\n'),
  );
});

test('a failed single command gets the short form, and a failure in a script its place', async () => {
  const shell = open({ language: 'ral' });
  expect(await shell.run('test -e none')).toMatchObject({ error: 'test exited with status 1', diagnostics: [] });
  await shell.run('let f = {\n  test -e none\n}');
  expect((await shell.run('echo; f')).error).toBe(
    'line 2:3: test exited with status 1\n  2 |   test -e none\n    |   ^^^^^^^^^^^^',
  );
});
