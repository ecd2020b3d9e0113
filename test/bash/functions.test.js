import { writeFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { parseReport } from '../../src/languages/bash/report.ts';
import { open, tempDir } from '../support/shells.js';
import { bashVersion } from '../support/tools.js';

vi.mock('../../src/languages/bash/report.ts', { spy: true });

const LIBRARY = Array.from(
  { length: 60 },
  (_, n) => `lib${n}() { ${`: 'é, and ${n} lines of filler';`.repeat(40)} eval "echo lib${n}"; }`,
).join('\n');

async function withLibrary() {
  const shell = open({ env: { ...process.env, LANG: 'C.UTF-8' } });
  await shell.run(`${LIBRARY}\nf() { echo old; }; redefine() { eval 'f() { echo new; }'; }`);
  await shell.run(':');
  return shell;
}

describe('with a long library of functions', () => {
  test.runIf(bashVersion >= 4)('a turn that changes none does not print them, and they still carry', async () => {
    const shell = await withLibrary();
    await shell.run('x=1; lib7');
    expect(parseReport.mock.lastCall[0].toString()).not.toContain('filler');
    expect((await shell.run('lib59; f; echo $x')).stdout).toBe('lib59\nold\n1\n');
  });

  test.each([
    ['on the first line', 'f() { echo new; }'],
    ['by another function', 'redefine'],
    ['by eval under another name', "e=eval; $e 'f() { echo new; }'"],
    ['after an unset', 'unset -f f; f() { echo new; }'],
    ['in an EXIT trap', "trap 'f() { echo new; }' EXIT"],
    ['in a DEBUG trap', "trap 'f() { echo new; }' DEBUG; :"],
    ['before an exit inside a function', 'g() { f() { echo new; }; exit; }; g'],
  ])('a function that is redefined %s carries', async (_, source) => {
    const shell = await withLibrary();
    await shell.run(source);
    expect((await shell.run('f; lib3')).stdout).toBe('new\nlib3\n');
  });

  test('a function that defines another in its body carries, and so does what it defines', async () => {
    const shell = await withLibrary();
    for (const source of ['outer() { f() { echo new; }; }', ':', 'outer']) await shell.run(source);
    expect((await shell.run('f; type -t outer')).stdout).toBe('new\nfunction\n');
  });

  test('a new function, a removal and a new attribute each carry', async () => {
    const shell = await withLibrary();
    const file = `${tempDir()}/more.sh`;
    writeFileSync(file, 'added() { echo added; }');
    for (const source of [`. ${file}`, 'unset -f lib1', 'export -f f']) await shell.run(source);
    expect((await shell.run('added; type -t lib1; bash -c f')).stdout).toBe('added\nold\n');
  });

  test('the check for changes does not turn extdebug on, or show among the variables', async () => {
    const shell = await withLibrary();
    expect((await shell.run('shopt -q extdebug; echo $? ${!__turnscope_exp*}')).stdout).toBe('1\n');
  });

  test("a script's EXIT trap runs, and the state is still saved, when only those functions use eval", async () => {
    const shell = await withLibrary();
    expect((await shell.run("t=trap; $t 'echo bye' EXIT; y=2")).stdout).toBe('bye\n');
    expect((await shell.run('echo $y')).stdout).toBe('2\n');
  });
});
