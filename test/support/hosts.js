import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { tempDir } from './shells.js';

export const CLI = fileURLToPath(new URL('../../dist/cli.cjs', import.meta.url));
export const LIBRARY = new URL('../../dist/index.js', import.meta.url).href;

/** A process of our own, killed when the test ends. */
export function launch([file, ...args], { input = '', env, cwd = tempDir() } = {}) {
  const child = spawn(file, args, { cwd, env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (printed[name] += text));
  child.stdin.on('error', () => {}).end(input);
  const ended = once(child, 'close').then(([status, signal]) => ({ status, signal, ...printed }));
  const until = (text) => expect.poll(() => printed.stdout + printed.stderr).toContain(text);
  return { child, printed, ended, until };
}

/** As `ps` lists them, zombies aside. */
export function childrenOf(parent) {
  const listing = execFileSync('ps', ['ax', '-o', 'pid=,ppid=,stat=,args='], { encoding: 'utf8' });
  return [...listing.matchAll(/^ *(\d+) +(\d+) +[^Z ]\S* +(.*)$/gm)]
    .filter(([, , ppid]) => Number(ppid) === parent)
    .map(([, pid, , args]) => ({ pid: Number(pid), args }));
}

export const isRoot = process.getuid() === 0;
/** A wrapper that gives a host mounts of its own. */
export const NAMESPACES = ['unshare', ...(isRoot ? [] : ['--map-root-user']), '--mount'];
export const canUnshare =
  spawnSync(NAMESPACES[0], [...NAMESPACES.slice(1), '--pid', '--fork', '--mount-proc', 'true']).status === 0;

export const cli = (args, { wrapper = [], ...options } = {}) =>
  launch([...wrapper, process.execPath, CLI, ...args], options);

/** A Node program that uses the built library. `wrapper` is a command to run it under. */
export function host(body, { wrapper = [], ...options } = {}) {
  const source = `import * as turnscope from ${JSON.stringify(LIBRARY)};\n${body}`;
  return launch([...wrapper, process.execPath, '--input-type=module', '-e', source], options);
}
