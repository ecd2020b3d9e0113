import { execFileSync } from 'node:child_process';
import { expect, onTestFinished } from 'vitest';
import { childrenOf } from './hosts.js';
import { tempDir } from './shells.js';

/** An interactive bash in a real terminal, on a tmux server of its own. */
export async function terminal(env = {}) {
  const cwd = tempDir();
  const tmux = (...args) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', `${cwd}/.tmux`, ...args], { cwd, encoding: 'utf8' });
  const settings = Object.entries({ PS1: 'outer$ ', HISTFILE: '', ...env }).map((entry) => entry.join('='));
  tmux('new-session', '-d', '-x', '200', '-y', '50', 'env', ...settings, 'bash', '--norc');
  onTestFinished(() => void tmux('kill-server'));
  const screen = () => tmux('capture-pane', '-p', '-J').trimEnd();
  const session = {
    cwd,
    screen,
    tmux,
    press: (...keys) => tmux('send-keys', ...keys),
    type: (line) => tmux('send-keys', '-l', '--', `${line}\r`),
    /** Of the program that was typed at the outer prompt. */
    hostPid: () => childrenOf(Number(tmux('display-message', '-p', '#{pane_pid}')))[0].pid,
    until: (pattern) => expect.poll(screen).toMatch(pattern),
  };
  await session.until('outer$');
  return session;
}
