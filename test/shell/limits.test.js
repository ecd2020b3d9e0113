import { expect, test } from 'vitest';
import { open } from '../support/shells.js';

test('forks past the limit are refused, until one closes', async () => {
  const shell = open();
  const forks = Array.from({ length: 1024 }, () => shell.fork());
  expect(() => forks[0].fork()).toThrow('at most 1024 forks');
  await forks[0].close();
  expect((await shell.fork().run('echo room')).stdout).toBe('room\n');
});

test('workers past the limit are refused, in ral as an error that can be caught', async () => {
  const shell = open({ language: 'ral' });
  const turn = await shell.run(`let first = spawn { sleep 600 }
    try { for !{seq 0 5000} { |_| let h = spawn { await $first } } } { |e| echo $e[message] }`);
  expect([turn.stdout, shell.workers().length]).toEqual([expect.stringContaining('at most 4096 workers'), 4096]);
  expect(() => shell.spawn('echo')).toThrow(RangeError);
});

test('a source past the limit is refused', async () => {
  await expect(open().run(' '.repeat(64 * 2 ** 20 + 1))).rejects.toThrow('at most 64 MiB');
});
