import { readFileSync } from 'node:fs';
import { quietly } from '../errors.ts';
import { findProgram, SYSTEM_PATH } from '../paths.ts';

export interface Tools {
  readonly bwrap: string;
  readonly nsenter: string;
  readonly setpriv: string;
  readonly prlimit: string;
  /** Real root needs no user namespace, and without one it can use other users' files. */
  readonly privileged: boolean;
}

const CAP_SYS_ADMIN = 21n;

/** What root keeps, by number: enough for files, users and its own processes, and nothing that reaches outside. */
export const KEPT_CAPABILITIES: Readonly<Record<string, number>> = {
  chown: 0,
  dac_override: 1,
  fowner: 3,
  fsetid: 4,
  kill: 5,
  setgid: 6,
  setuid: 7,
  net_bind_service: 10,
  audit_write: 29,
  setfcap: 31,
};

export const sandboxError = (reason: string): Error =>
  Object.assign(new Error(`fs and net limits cannot be enforced, because ${reason}`), { name: 'SandboxError' });

export const namespaceArguments = ({ privileged }: Tools): string[] => [
  ...(privileged ? [] : ['--unshare-user']),
  ...['--unshare-pid', '--unshare-ipc', '--as-pid-1', '--cap-drop', 'ALL'],
];

const readText = (path: string): string | undefined => quietly(() => readFileSync(path, 'utf8').trim());

/** The cause of bubblewrap's failure and its remedy, from what it printed and from the system's settings. */
export function explain(printed: string, read: (path: string) => string | undefined = readText): string {
  const said = ` (${printed.trim().split('\n')[0]})`;
  if (!/namespace|uid map|Operation not permitted|Permission denied/.test(printed)) return `bubblewrap failed${said}`;
  if (read('/proc/sys/kernel/apparmor_restrict_unprivileged_userns') === '1')
    return `AppArmor forbids user namespaces${said}. Give bwrap a profile with "userns,", or set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0`;
  for (const name of ['user.max_user_namespaces', 'kernel.unprivileged_userns_clone'])
    if (read(`/proc/sys/${name.replace('.', '/')}`) === '0')
      return `user namespaces are turned off${said}. Raise the sysctl ${name}`;
  if (read('/.dockerenv') !== undefined || read('/run/.containerenv') !== undefined)
    return `this container allows no sandbox inside it${said}. Start it with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`;
  return `the system refuses to make namespaces${said}. This may already be a sandbox; if so, run outside it`;
}

/** The host's own PATH decides, never that of the code to be confined. */
function findTools(): Tools {
  if (process.platform !== 'linux')
    throw sandboxError('the sandbox needs Linux. On macOS, run inside a Linux container or virtual machine');
  const bwrap = findProgram('bwrap', process.env.PATH);
  if (!bwrap) throw sandboxError('bubblewrap (bwrap) is not installed. Install the package bubblewrap');
  const [nsenter, setpriv, prlimit] = ['nsenter', 'setpriv', 'prlimit'].map((name) => findProgram(name, SYSTEM_PATH));
  if (!nsenter || !setpriv || !prlimit)
    throw sandboxError('nsenter, setpriv or prlimit is not installed. Install the package util-linux');
  const effective = BigInt(`0x${/^CapEff:\s*(\w+)/m.exec(readText('/proc/self/status') ?? '')?.[1] ?? 0}`);
  const tools = {
    bwrap,
    nsenter,
    setpriv,
    prlimit,
    privileged: process.geteuid?.() === 0 && ((effective >> CAP_SYS_ADMIN) & 1n) === 1n,
  };
  const probe = [
    ...namespaceArguments(tools),
    '--ro-bind',
    '/',
    '/',
    '--dev',
    '/dev',
    '--proc',
    '/proc',
    '/bin/sh',
    '-c',
    ':',
  ];
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { status, stderr, error } = spawnSync(bwrap, probe, { env: {}, encoding: 'utf8', timeout: 10_000 });
  if (status !== 0) throw sandboxError(explain(error?.message ?? stderr));
  return tools;
}

let working: Tools | undefined;

/** Throws with the reason when there is no sandbox. */
export function requireSandbox(): Tools {
  working ??= findTools();
  return working;
}
