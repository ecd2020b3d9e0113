import { execSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isAlive, onEachBackend, open as openDefault, pidsIn, tempDir } from '../support/shells.js';

const GATE = 'until [ -e go ]; do sleep 0.01; done';

onEachBackend((open, { held }) => {
  const outputOf = async (...sources) => {
    const shell = open();
    const turns = [];
    for (const source of sources) turns.push(await shell.run(source, { mergeStderr: true, timeoutMs: 10_000 }));
    return turns.at(-1).stdout;
  };

  test('wait waits for what an earlier turn started', async () => {
    expect(await outputOf(`{ ${GATE}; sleep 0.05; echo built >f; } &`, 'touch go; wait; echo $?; cat f')).toBe(
      '0\nbuilt\n',
    );
  });

  test('a bare wait leaves out older jobs when the turn has its own', async () => {
    expect(await outputOf('sleep 30 &', 'echo a >f & wait; cat f; (wait); jobs -r')).toMatch(
      /^a\n\[1\]\+ +Running +sleep 30 &\n$/,
    );
  });

  test('the status of a job that ended within its turn is kept', async () => {
    expect(await outputOf('(exit 3) & p=$!; while kill -0 $p 2>&-; do sleep 0.01; done', 'wait $p; echo $?')).toBe(
      '3\n',
    );
  });

  test.runIf(held)('wait gives the status of a job, however soon after its turn it ends', async () => {
    const shell = open();
    for (let status = 1; status <= 30; status++) {
      await shell.run(`{ sleep 0.00${status % 5}; exit ${status}; } & p=$!`);
      expect((await shell.run('wait $p')).status).toBe(status);
    }
  });

  test.runIf(held)("the worker has its job's status", async () => {
    const shell = open();
    const { workers } = await shell.run(`true | { ${GATE}; exit 4; } &`);
    await shell.run('touch go');
    expect(await shell.worker(workers[0].id).wait()).toMatchObject({ status: 4, cause: null, error: null });
  });

  test("jobs lists earlier jobs and the turn's own under one numbering", async () => {
    const printed = await outputOf('sleep 30 | cat & sleep 31 &', 'sleep 32 & jobs');
    expect(printed.replace(/ +/g, ' ')).toBe(
      '[1] Running sleep 30 | cat &\n[2]- Running sleep 31 &\n[3]+ Running sleep 32 &\n',
    );
  });

  test('kill takes the job that is named, and no other', async () => {
    const shell = open();
    const { stdout } = await shell.run('sleep 30 & echo pid $!; sleep 31 & echo pid $!');
    const turn = await shell.run('sleep 32 & kill %3 %2; wait %3; echo $?; wait %2 2>&-; kill %9');
    expect(turn).toMatchObject({ stdout: '143\n', status: 1, stderr: expect.stringContaining('%9: no such job') });
    expect(pidsIn(stdout).map(isAlive)).toEqual([true, false]);
  });

  test('a pool of jobs counts its own', async () => {
    expect(await outputOf('sleep 30 &', 'sleep 31 & sleep 32 & echo $(jobs -r | wc -l)')).toBe('2\n');
  });

  test('a cancel ends a wait, and spares the job', async () => {
    const shell = open({ graceMs: 60_000 });
    const { stdout } = await shell.run('sleep 30 & echo pid $!');
    const turn = shell.run('x=1; echo ready; wait; echo no', {
      onOutput: () => setTimeout(() => shell.interrupt(), 50),
    });
    expect(await turn).toMatchObject({ cause: 'interrupt', stdout: 'ready\n' });
    expect([pidsIn(stdout).map(isAlive), (await shell.run('echo $? $x; declare -F')).stdout]).toEqual([
      [true],
      '130 1\n',
    ]);
  });
});

test('jobs carry although bash inherits descriptors that it was not meant to, as it does from Deno', async () => {
  const folder = tempDir();
  const real = execSync('command -v bash', { encoding: 'utf8' }).trim();
  writeFileSync(`${folder}/bash`, `#!${real} -p\nexec -a bash ${real} "$@" 10</dev/null 11</dev/null`, { mode: 0o755 });
  const shell = openDefault({ env: { ...process.env, PATH: `${folder}:${process.env.PATH}` } });
  await shell.run('sleep 30 &');
  expect((await shell.run('jobs')).stdout).toMatch(/Running.*sleep 30/);
});
