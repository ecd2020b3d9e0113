import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createShell, printable, type Shell } from '../index.ts';

interface Guarantee {
  readonly claim: string;
  /** Without it, turnscope does not do its job here. The others are limits of a system or a backend. */
  readonly essential: boolean;
  /** Tries it for real. Gives why it does not hold, or undefined. */
  probe(shell: Shell, cli: string): Promise<string | undefined>;
}

const PROBE = { timeoutMs: 10_000 };

function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch {
    return false;
  }
}

/** Whether a probe's process is still there after a while. If so, it is ours to kill. */
async function survives(pid: number, waitMs: number): Promise<boolean> {
  if (!(pid > 1)) throw new Error('the probe could not start its process');
  for (let waited = 0; waited < waitMs && isAlive(pid); waited += 20) await sleep(20);
  if (!isAlive(pid)) return false;
  process.kill(pid, 'SIGKILL');
  return true;
}

/** `source` prints the pid of a process that tries to get away, and then waits. */
async function escapes(shell: Shell, source: string): Promise<boolean> {
  const { stdout, error, cause } = await shell.run(source, { ...PROBE, onOutput: () => shell.interrupt() });
  if (error && !cause) throw new Error(error);
  return survives(Number(stdout), 0);
}

/** A new session, no parent and no pipes. */
function daemon(env: string): string {
  const start = `const c = require("child_process").spawn("/bin/sleep", ["30"], { detached: true, stdio: "ignore", env: ${env} });`;
  return `pid=$("$DOCTOR_NODE" -e '${start} c.unref(); process.stdout.write(String(c.pid))'); echo $pid; sleep 30`;
}

function whyNotNative(): string | undefined {
  try {
    void createShell({ backend: 'native' }).close();
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

const GUARANTEES: readonly Guarantee[] = [
  {
    claim: 'turns run, and state carries between them',
    essential: true,
    async probe(shell) {
      const first = await shell.run('probe=carried', PROBE);
      const second = await shell.run('echo $probe', PROBE);
      if (second.stdout === 'carried\n') return undefined;
      return first.error ?? first.diagnostics[0]?.message ?? 'a variable was lost';
    },
  },
  {
    claim: 'a cancel stops children that left the process group',
    essential: true,
    probe: async (shell) =>
      (await escapes(shell, 'set -m; sleep 30 & echo $!; wait')) ? 'neither /proc nor ps lists processes' : undefined,
  },
  {
    claim: 'a cancel stops daemons',
    essential: false,
    probe: async (shell) =>
      (await escapes(shell, daemon('process.env'))) ? "other processes' environments cannot be read" : undefined,
  },
  {
    claim: 'a cancel stops daemons that also shed their environment',
    essential: false,
    probe: async (shell) =>
      (await escapes(shell, daemon('{}')))
        ? (whyNotNative() ?? 'it needs /proc, and no hard limit on file locks (ulimit -Hx)')
        : undefined,
  },
  {
    claim: 'nothing outlives a host that is killed',
    essential: true,
    async probe(_, cli) {
      const host = spawn(process.execPath, [cli, 'run', '-c', 'sleep 30 & echo $!; wait'], {
        stdio: ['ignore', 'pipe', 'ignore'],
      });
      const [pid] = await Promise.race([once(host.stdout, 'data'), once(host, 'close').then(() => [])]);
      host.kill('SIGKILL');
      host.stdout.destroy();
      return (await survives(Number(pid), 3000)) ? 'the guardian needs /bin/sh, awk, sed and grep' : undefined;
    },
  },
  {
    claim: 'grants and profiles confine programs',
    essential: false,
    async probe(shell) {
      const { stdout, error } = await shell.run('[ -w /tmp ] || echo confined', {
        ...PROBE,
        capabilities: { fs: { read: ['/'] }, net: false },
      });
      return stdout === 'confined\n' ? undefined : (error ?? 'a confined program could write to /tmp');
    },
  },
  {
    claim: 'commands can open /dev/stdout',
    essential: false,
    async probe(shell) {
      const { stdout, error } = await shell.run('echo ok >/dev/stdout', PROBE);
      return stdout === 'ok\n' ? undefined : (error ?? '/dev/stdout needs /proc');
    },
  },
  {
    claim: '`turnscope run` lends its terminal, so /dev/tty works',
    essential: false,
    probe: async () => whyNotNative(),
  },
  {
    claim: "a function's locals do not carry when it exits the shell",
    essential: false,
    async probe(shell) {
      await shell.run('f() { local leak=1; exit; }; f', PROBE);
      const { stdout, error } = await shell.run('echo "<$leak>"', PROBE);
      return stdout === '<>\n' ? undefined : (error ?? 'it needs bash 4.2');
    },
  },
];

/** `cli` is the path of this program, which one probe starts and kills. */
export async function runDoctor(cli: string): Promise<number> {
  const shell = createShell({ env: { ...process.env, DOCTOR_NODE: process.execPath } });
  const bash = await shell.run('printf %s "$BASH_VERSION"', PROBE);
  const system = `${process.platform} ${process.arch}, Node ${process.versions.node}`;
  console.log(`${system}, bash ${printable(bash.stdout) || 'not working'}, ${shell.backend} backend\n`);

  let status = 0;
  for (const { claim, essential, probe } of GUARANTEES) {
    const why = await probe(shell, cli).catch((error: Error) => error.message);
    console.log(why === undefined ? `yes  ${claim}` : `NO   ${claim}\n       ${printable(why)}`);
    if (why !== undefined && essential) status = 1;
  }
  await shell.close();
  console.log("\nNever stopped: another user's process, and the far side of ssh or docker exec.");
  return status;
}
