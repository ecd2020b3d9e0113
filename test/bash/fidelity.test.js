import { spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { describe, expect, test } from 'vitest';
import { evalTurn } from '../../src/index.ts';
import { isLinux, open, tempDir } from '../support/shells.js';
import { bashVersion } from '../support/tools.js';
import scripts from './scripts.js';

/** They are errors there. */
const NOT_IN_BASH_3 = ['extglob switched on half-way', 'xtrace to another descriptor'];

async function compare(source, { backend, env: extra, args = [] }) {
  const cwd = tempDir();
  const path = `${cwd}/script.sh`;
  const env = { PATH: process.env.PATH, LANG: 'C.UTF-8', _: '/caller', ...extra };
  writeFileSync(path, source);
  const plain = spawnSync('bash', [path, ...args], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], encoding: 'utf8' });
  rmSync(`${cwd}/f`, { force: true });

  const frame = { io: { regime: 'capture' }, script: { path, args } };
  const { stdout, stderr, status } = await evalTurn(open({ cwd, env, backend }), source, frame);
  const plainStatus = plain.status ?? 128 + constants.signals[plain.signal];
  expect({ stdout, stderr, status }).toEqual({ stdout: plain.stdout, stderr: plain.stderr, status: plainStatus });
}

describe.each(isLinux ? ['native', 'portable'] : ['portable'])('a turn equals `bash FILE` on %s', (backend) => {
  test.each(Object.entries(scripts).filter(([name]) => bashVersion >= 4 || !NOT_IN_BASH_3.includes(name)))(
    '%s',
    (_, source) => compare(source, { backend }),
  );

  test('arguments', () => compare('printf "<%s>" "$@"', { backend, args: ['a b', '', '-x', '$HOME'] }));

  test.each([
    { POSIXLY_CORRECT: '1' },
    { SHELLOPTS: 'errexit:nounset' },
    { SHELLOPTS: 'xtrace' },
    { BASHOPTS: 'nullglob' },
    { TMOUT: '1' },
    { OLDPWD: '/usr' },
    { 'odd.name': 'kept', 'BASH_FUNC_read%%': '() { echo mine; }' },
  ])('with %j in the environment', (env) =>
    compare('echo $- $SHELLOPTS ${OLDPWD-}; shopt -s; read; /usr/bin/printenv odd.name POSIXLY_CORRECT', {
      backend,
      env,
    }),
  );

  test("the user's own BASH_ENV is read", async () => {
    const dir = tempDir();
    writeFileSync(`${dir}/rc`, 'declare greeting=hello; trap "echo bye" EXIT');
    await compare('echo $greeting $BASH_ENV', { backend, env: { DIR: dir, BASH_ENV: '$DIR/rc' } });
  });
});
