import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

const LONG_TEXT = 'let s = fold { |a b| "$a$a" } x !{seq 0 24}';

test.each([
  ['many small values', 'map { |i| [a: $i] } !{seq 0 3000000}'],
  ['one long list', 'seq 0 90000000'],
  ['a list that doubles', 'let f = { |l| f [...$l, ...$l] }; f [1]'],
  ['strings that double', 'let f = { |s l| f "$s$s" [...$l, !{upper $s}] }; f é []'],
  ['a chain of blocks', 'let f = { |b| f { !$b } }; f { 1 }'],
  ['copies of a list', 'let l = seq 0 1000000; map { |i| reverse $l } $l'],
  ['a split', `${LONG_TEXT}; split '' $s`],
])('%s fails the turn when memory runs out, and the shell goes on', (_, source) => {
  const host = `import { createShell } from ${JSON.stringify(new URL('../../dist/index.js', import.meta.url))};
    const shell = createShell({ language: 'ral' });
    const { status, error } = await shell.run(process.argv[1]);
    console.log(status, /out of memory/.test(error), (await shell.run('length !{seq 0 100000}')).value);
    await shell.close();`;
  const flags = ['--max-old-space-size=128', '--input-type=module'];
  const { stdout } = spawnSync(process.execPath, [...flags, '-e', host, source], { encoding: 'utf8' });
  expect(stdout).toBe('1 true 100000\n');
});
