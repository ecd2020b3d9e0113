import { userInfo } from 'node:os';
import { createShell } from '../../index.ts';

const LONGEST_LOGIN_MS = 3000;
const SYSTEM_FOLDER = /^(?:\/usr(?:\/local)?)?\/s?bin$/;
/** These variables describe the login shell's own process, and are not taken over. */
const ITS_OWN = /^(?:_|PWD|OLDPWD|SHLVL|TURNSCOPE_\w+)$/;

function loginShell(): string {
  try {
    return process.env.SHELL || userInfo().shell || '/bin/sh';
  } catch {
    return '/bin/sh';
  }
}

/**
 * A desktop client starts its servers with a bare environment. This adds what the user's login shell sets up, if that is
 * done in time. What the client did set stands.
 */
export async function loginEnvironment(): Promise<NodeJS.ProcessEnv> {
  const shell = createShell({ cwd: '/', graceMs: 0 });
  // A start-up file may print anything before this.
  const printing = `printf '\\0\\0'; /usr/bin/env -0`;
  const { stdout, status } = await shell.run('"$LOGIN" -l -i -c "$PRINTING"', {
    env: { LOGIN: loginShell(), PRINTING: printing },
    timeoutMs: LONGEST_LOGIN_MS,
  });
  await shell.close();
  const entries = (
    status === 0
      ? stdout
          .slice(stdout.lastIndexOf('\0\0') + 2)
          .split('\0')
          .slice(0, -1)
      : []
  )
    .map((entry) => [entry.slice(0, entry.indexOf('=')), entry.slice(entry.indexOf('=') + 1)] as const)
    .filter(([name]) => name && !ITS_OWN.test(name) && !['LOGIN', 'PRINTING'].includes(name));
  const login = Object.fromEntries(entries);
  const [given, found] = [process.env.PATH, login.PATH].map((path) => path?.split(':') ?? []) as [string[], string[]];
  const PATH = [...new Set([...given.filter((folder) => !SYSTEM_FOLDER.test(folder)), ...found, ...given])].join(':');
  return { ...login, ...process.env, PATH };
}
