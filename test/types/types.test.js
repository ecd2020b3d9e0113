import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('drain before wait, and collect before drain, do not compile', () => {
  const { status, stdout } = spawnSync('node_modules/.bin/tsc', ['-p', 'test/types'], { encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});
