import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { quote } from '../../src/languages/bash/quote.ts';
import { open, tempDir } from '../support/shells.js';
import { bashVersion } from '../support/tools.js';

const oneOf = (...items) => fc.constantFrom(...items);
const joined = (...parts) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));

// bash 3.2 does not list a variable that is exported and has no value, as OLDPWD is at first.
const OURS = ['IFS', bashVersion < 4 ? 'd' : 'OLDPWD', 'TMOUT', 'CDPATH', 'GLOBIGNORE', 'PS4', 'REPLY', 'GIVEN'];
const NAMES = ['a', 'b', 'c', ...OURS];
const PIECES = [
  ...' \n\t\'"\\$`!=()[]é',
  'x',
  '7',
  '$(touch ran)',
  '\ndeclare -x b="1"\n',
  '}\n',
  'g () \n{ \n',
  'touch ran\n',
];
const text = fc.array(oneOf(...PIECES), { maxLength: 5 }).map((pieces) => pieces.join(''));
const value = text.map(quote);
const name = oneOf(...NAMES);
const functionName = oneOf('f', 'g', 'h-i', 'read', 'cd', 'local', 'printf');
const modern = (...arbitraries) => (bashVersion >= 4.3 ? arbitraries : []);

const step = fc.oneof(
  joined(name, '=', value),
  joined(oneOf('export ', 'readonly ', 'declare -x ', 'declare +x '), name, '=', value),
  joined(oneOf('unset ', 'export -n '), name),
  joined('declare -i ', oneOf('a', 'b', ...OURS.slice(0, 2)), '=4'),
  joined('declare -i ', oneOf('a', 'b')),
  joined(name, '=(', value, ' [5]=', value, ')'),
  joined(oneOf('', 'readonly '), 'FUNCNEST=', oneOf('1', '2')),
  joined(functionName, "() { cat <<'END'\n", text, '\nEND\n}'),
  joined(functionName, '() { echo ', value, '; }'),
  joined(oneOf('export -f ', 'unset -f ', 'readonly -f '), oneOf('f', 'g')),
  joined('alias ', oneOf('al', 'bl'), '=', value),
  joined(
    'shopt ',
    oneOf('-s ', '-u '),
    oneOf('nullglob', 'extglob', 'nocasematch', 'dotglob', 'sourcepath', 'cdable_vars'),
  ),
  joined('umask ', oneOf('022', '077')),
  joined('builtin cd ', oneOf('/', '/usr')),
  ...modern(
    joined(
      'declare -A m=([',
      value.map((key) => `k${key}`),
      ']=',
      value,
      ')',
    ),
    joined('declare -', oneOf('l', 'u'), ' ', name, '=Ab'),
  ),
);

const DUMP = `declare -p ${NAMES.join(' ')} m FUNCNEST 2>/dev/null; declare -f; alias; umask; pwd
shopt nullglob extglob nocasematch dotglob sourcepath cdable_vars; echo done`;

test('turn by turn, generated state ends up as it does in one long bash', { timeout: 120_000 }, () =>
  fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 8, size: 'max' }), async (steps) => {
      const [cwd, env] = [tempDir(), { PATH: process.env.PATH, LANG: 'C.UTF-8', GIVEN: 'yes' }];
      const long = spawnSync('bash', [], { cwd, env, input: [...steps, DUMP].join('\n'), encoding: 'utf8' });
      const shell = open({ cwd, env });
      for (const source of steps) expect(await shell.run(source)).toMatchObject({ kind: 'runtime', diagnostics: [] });
      const { stdout, stderr } = await shell.run(DUMP);
      await shell.close();
      expect({ stdout, stderr }).toEqual({ stdout: long.stdout, stderr: '' });
    }),
    { seed: Number(process.env.SEED ?? 14), numRuns: Number(process.env.RUNS ?? 150) },
  ),
);
