import { spawnSync } from 'node:child_process';
import { requireSandbox } from '../../src/effects/sandbox/tools.ts';

export const hasTmux = spawnSync('tmux', ['-V']).status === 0;

export const hasSandbox = (() => {
  try {
    return Boolean(requireSandbox());
  } catch {
    return false;
  }
})();

export const bashVersion = Number(
  spawnSync('bash', ['-c', 'echo ${BASH_VERSINFO[0]}.${BASH_VERSINFO[1]}'], { encoding: 'utf8' }).stdout,
);

export const has = (program) => spawnSync('sh', ['-c', 'command -v "$0"', program]).status === 0;
