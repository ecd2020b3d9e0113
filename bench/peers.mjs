import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { execa } from 'execa';
import { x } from 'tinyexec';
import { $ } from 'zx';

/** Each runs a bash source, and gives `{ stdout }`. zx quotes what is interpolated, so it gets the source as a template. */
export const peers = {
  execa: (source) => execa('bash', ['-c', source]),
  zx: (source) => $(Object.assign([source], { raw: [source] })),
  tinyexec: (source) => x('bash', ['-c', source]),
  child_process: (source) => promisify(execFile)('bash', ['-c', source]),
};
