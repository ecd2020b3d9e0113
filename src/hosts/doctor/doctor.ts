import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createShell, deferred, printable, runtime, type Shell } from '../../index.ts';
import { Witness } from './witness.ts';

interface Guarantee {
  readonly claim: string;
  /** Without it, turnscope does not do its job here. The others are limits of a system or a backend. */
  readonly essential: boolean;
  /** False where it cannot be tried, and does not matter. */
  readonly applies?: boolean;
  /** Tries it for real. Gives why it does not hold, or undefined. */
  probe(shell: Shell, cli: string): Promise<string | undefined>;
}

const PROBE = { timeoutMs: 10_000 };

/** The news of a death needs a moment to come through the socket. */
const NOTICE_MS = 200;
const GUARDIAN_MS = 4000;
const NO_HOLDER = 'only the native backend can follow those, with glibc on Linux 6.15 or later';

const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
const node = (args: readonly string[]): string => [process.execPath, ...args].map(quote).join(' ');

/** Starts the probe with no parent, controlling terminal or pipe. Its environment is `env`, a JavaScript expression. */
const daemon = (env: string) => (args: readonly string[]) =>
  node([
    runtime.evaluate,
    `process.getBuiltinModule("child_process").spawn(process.execPath, ${JSON.stringify(args)}, { detached: true, stdio: "ignore", env: ${env} }).unref()`,
  ]);

/** `sourceFor` gives a source that starts Node with these arguments, in a way that tries to get away. */
async function escapesCancel(shell: Shell, sourceFor: (args: readonly string[]) => string): Promise<boolean> {
  const witness = await Witness.open();
  try {
    const launched = deferred<void>();
    const source = `${sourceFor(witness.args)} && echo launched && sleep 30`;
    const turn = shell.run(source, { ...PROBE, onOutput: () => launched.resolve() });
    await witness.arrival(turn.then(({ error, stderr }) => error ?? stderr.trim()));
    // While what started it still lives, it is a plain descendant.
    await Promise.race([launched.promise, turn]);
    shell.interrupt();
    await turn;
    return await witness.livesAfter(NOTICE_MS);
  } finally {
    shell.interrupt();
    witness.close();
  }
}

async function outlivesHost(cli: string): Promise<boolean> {
  const witness = await Witness.open();
  const source = `set -m; ${node(witness.args)} & wait`;
  const host = spawn(process.execPath, [...runtime.run, cli, 'run', '-c', source], { stdio: 'ignore' });
  try {
    await witness.arrival(once(host, 'exit').then(([status]) => `turnscope run exited with ${status}`));
    host.kill('SIGKILL');
    return await witness.livesAfter(GUARDIAN_MS);
  } finally {
    host.kill('SIGKILL');
    witness.close();
  }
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
      (await escapesCancel(shell, (args) => `set -m; { ${node(args)} & }`))
        ? 'neither /proc nor ps lists processes'
        : undefined,
  },
  {
    claim: 'a cancel stops daemons',
    essential: false,
    probe: async (shell) =>
      (await escapesCancel(shell, daemon('process.env'))) ? "other processes' environments cannot be read" : undefined,
  },
  {
    claim: 'a cancel stops daemons that also shed their environment',
    essential: false,
    probe: async (shell) => ((await escapesCancel(shell, daemon('{}'))) ? (whyNotNative() ?? NO_HOLDER) : undefined),
  },
  {
    claim: 'a cancel stops daemons whose limits are reset too, as by a login through su',
    essential: false,
    applies: process.platform === 'linux',
    async probe(shell) {
      const reset = (args: readonly string[]): string => `(ulimit -S -x hard && ${daemon('{}')(args)})`;
      return (await escapesCancel(shell, reset)) ? NO_HOLDER : undefined;
    },
  },
  {
    claim: 'nothing outlives a host that is killed',
    essential: true,
    probe: async (_, cli) =>
      (await outlivesHost(cli)) ? 'the guardian needs /bin/sh, and to be able to run this Node' : undefined,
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
  let shell: Shell;
  try {
    shell = createShell();
  } catch (error) {
    console.log(`NO   turns run\n       ${printable((error as Error).message)}`);
    return 1;
  }
  const bash = await shell.run('printf %s "$BASH_VERSION"', PROBE);
  const system = `${process.platform} ${process.arch}, ${runtime.name}`;
  console.log(`${system}, bash ${printable(bash.stdout) || 'not working'}, ${shell.backend} backend\n`);

  let status = 0;
  for (const { claim, essential, probe } of GUARANTEES.filter(({ applies = true }) => applies)) {
    const why = await probe(shell, cli).catch((error: Error) => error.message);
    console.log(why === undefined ? `yes  ${claim}` : `NO   ${claim}\n       ${printable(why)}`);
    if (why !== undefined && essential) status = 1;
  }
  await shell.close();
  console.log(
    '\nNever stopped: a process that you may not signal, and what a service starts for you, as behind ssh or docker exec.',
  );
  return status;
}
