import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, onTestFinished, vi } from 'vitest';
import { chooseBackend } from '../../src/effects/backends/choose.ts';
import { createShell } from '../../src/index.ts';

export const isLinux = process.platform === 'linux';

export const hasHolders = chooseBackend().lifeline !== undefined;

export const SETUPS = [
  { name: 'native', backend: 'native', table: 'proc', held: true },
  { name: 'native without holders', backend: 'native', table: 'proc' },
  { name: 'portable', backend: 'portable', table: 'proc' },
  { name: 'portable without /proc', backend: 'portable', table: 'ps' },
]
  .filter(({ table, held }) => (held ? hasHolders : isLinux || table === 'ps'))
  .map((setup) => ({ ...setup, env: { TURNSCOPE_PROCESS_TABLE: setup.held ? '' : setup.table } }));

export function tempDir() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'turn-test-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A shell in a folder of its own, closed when the test ends. */
export function open(options = {}) {
  const shell = createShell({ cwd: tempDir(), ...options });
  onTestFinished(() => shell.abort());
  return shell;
}

/** Declares the same tests for each backend and process table. */
export function onEachBackend(declare) {
  describe.each(SETUPS)('$name', (setup) => {
    declare((options) => {
      vi.stubEnv('TURNSCOPE_PROCESS_TABLE', setup.env.TURNSCOPE_PROCESS_TABLE);
      const shell = open({ backend: setup.backend, ...options });
      vi.unstubAllEnvs();
      return shell;
    }, setup);
  });
}

/** Asks the system, not the engine. A zombie is dead. */
export function isAlive(pid) {
  if (!(pid > 1)) throw new Error(`not a pid: ${pid}`);
  try {
    process.kill(pid, 0);
    return !isLinux || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch {
    return false;
  }
}

/** The pids that a test's source announced, each as `pid N`. */
export const pidsIn = (text) => [...text.matchAll(/pid (\d+)/g)].map(([, pid]) => Number(pid));

/** Starts a turn, and waits until it has printed `ready`. */
export async function started(shell, source, options = {}) {
  let output = '';
  let turn;
  await new Promise((resolve, reject) => {
    const onOutput = (text) => {
      output += text;
      if (output.includes('ready')) resolve();
    };
    turn = shell.run(source, { ...options, onOutput });
    turn.then((early) => reject(new Error(`ended before it was ready: ${JSON.stringify(early)}`)), reject);
  });
  return { turn, pids: pidsIn(output), output: () => output };
}

/** A list that fills with the signals sent from now on, SIGCONT aside. */
export function signalsSent(shell) {
  const sent = [];
  shell.subscribe((_, commands) => {
    for (const command of commands) if (command.type === 'signal') sent.push(command.signals[0]);
  });
  return sent;
}

/** So long that a test which needs SIGKILL by mistake times out. */
export const NO_KILL = { graceMs: 60_000 };

/** A command that has reset its signal handlers by the time it says `ready`. */
export const SLEEPER = `sh -c 'echo pid $$ ready; exec sleep 30'`;
