import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import type { Program } from '../backends/backend.ts';
import { findProgram, SYSTEM_PATH } from '../paths.ts';
import { Grant, isBeneath, physicalPath } from './grant.ts';

/** What a program needs in order to start, look up names and check certificates. It is readable under any grant. */
const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32'];
const SYSTEM_FILES =
  'ld.so.cache ld.so.conf ld.so.conf.d alternatives localtime locale.alias terminfo resolv.conf hosts nsswitch.conf ssl/certs ssl/openssl.cnf pki/ca-trust pki/tls/certs'
    .split(' ')
    .map((name) => `/etc/${name}`);

/** These make the loader run other code, which must not happen until the sandbox is up. */
const LOADS_CODE = /^(?:LD_|GCONV_PATH$|GLIBC_TUNABLES$|LOCPATH$|NLSPATH$)/;

/** bubblewrap waits outside for the program. Were it to die of a polite signal, the leader would seem gone. */
const POLITE_SIGNALS = 'INT,TERM';

/** Files of our own that a confined program needs. */
export interface Allowance {
  readonly read: readonly string[];
  readonly write: readonly string[];
}

interface Tools {
  readonly bwrap: string;
  readonly env: string;
}

function mounts(grant: Grant, cwd: string, { read, write }: Allowance): string[] {
  if (!grant.fs) return ['--dev-bind', '/', '/'];
  // A path that has become a link since it was granted would lead somewhere else.
  const usable = (paths: readonly string[]): string[] =>
    paths.filter((path) => physicalPath(path, '/') === path && existsSync(path));
  const bind = (flag: string, paths: readonly string[]): string[] => paths.flatMap((path) => [flag, path, path]);
  const [readable, writable] = [usable(grant.fs.read), usable(grant.fs.write)];
  const root = writable.includes('/') ? '--bind' : readable.includes('/') ? '--ro-bind' : undefined;
  const covered = (path: string): boolean =>
    [...SYSTEM_FOLDERS, ...readable, ...writable].some((folder) => isBeneath(physicalPath(path, '/'), folder));

  const system = (): string[] => [
    ...SYSTEM_FOLDERS.filter(existsSync).flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : bind('--ro-bind', [path]),
    ),
    ...(readable.includes('/etc') ? [] : bind('--ro-bind-try', SYSTEM_FILES)),
    ...['--ro-bind', '/proc', '/proc', '--dir', cwd],
  ];
  const belowRoot = (paths: string[]): string[] => paths.filter((path) => path !== '/');
  return [
    ...(root ? [root, '/', '/'] : system()),
    ...['--dev', '/dev'],
    ...(root ? [] : bind('--ro-bind', readable)),
    ...bind('--bind', belowRoot(writable)),
    // Our folders stay read-only even beneath a writable one, or a turn could rewrite the next turn's prelude.
    ...bind(
      '--ro-bind',
      read.filter((path) => existsSync(path) && (lstatSync(path).isDirectory() || !covered(path))),
    ),
    ...bind('--bind', write),
    ...(root ? [] : ['--remount-ro', '/']),
  ];
}

function wrap({ bwrap, env }: Tools, grant: Grant, program: Program, allowance: Allowance): Program {
  const variables = Object.entries(program.env);
  const [name, ...args] = program.argv;
  // `env` finds a plain name on PATH, which keeps argv[0]. It would take a word with `=` for a variable.
  const found = !name.includes('=') && findProgram(name, program.env.PATH) === program.path;
  const command = found
    ? [name]
    : program.path.includes('=')
      ? ['/bin/sh', '-c', 'exec "$0" "$@"', program.path]
      : [program.path];
  const argv = [
    ...[`--ignore-signal=${POLITE_SIGNALS}`, bwrap, '--unshare-user', '--cap-drop', 'ALL'],
    ...(grant.net ? [] : ['--unshare-net']),
    ...mounts(grant, program.cwd, { ...allowance, read: [...allowance.read, program.path, env] }),
    ...variables.flatMap(([key, value]) => (LOADS_CODE.test(key) ? ['--setenv', key, value] : [])),
    ...['--chdir', program.cwd, '--', env, `--default-signal=${POLITE_SIGNALS}`, '--', ...command, ...args],
  ];
  return {
    ...program,
    path: env,
    argv: ['env', ...argv],
    env: Object.fromEntries(variables.filter(([key]) => !LOADS_CODE.test(key))),
  };
}

/** The host's own PATH decides, never that of the code to be confined. */
function findTools(): Tools | string {
  if (process.platform !== 'linux') return 'the sandbox needs Linux';
  const bwrap = findProgram('bwrap', process.env.PATH);
  const env = findProgram('env', SYSTEM_PATH);
  if (!bwrap || !env) return 'bubblewrap (bwrap) is not installed';
  const tools = { bwrap, env };
  const strictest = Grant.ambient.narrow({ fs: {}, net: false }, '/');
  const probe = { path: '/bin/sh', argv: ['sh', '-c', ':'], env: {}, cwd: '/', control: false } as const;
  const [, ...args] = wrap(tools, strictest, probe, { read: [], write: [] }).argv;
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { status, stderr, error } = spawnSync(env, args, { env: {}, encoding: 'utf8', timeout: 10_000 });
  return status === 0 ? tools : `bubblewrap does not work here: ${error?.message ?? stderr.trim().split('\n')[0]}`;
}

let working: Tools | undefined;

/** Throws with the reason when there is no sandbox. */
export function requireSandbox(): Tools {
  const found = working ?? findTools();
  if (typeof found === 'string') {
    throw Object.assign(new Error(`fs and net limits cannot be enforced, because ${found}`), { name: 'SandboxError' });
  }
  working = found;
  return found;
}

/** The same program, confined as the grant says. It never gives an unconfined one in its place. */
export function confine(grant: Grant, program: Program, allowance: Allowance): Program {
  return grant.confines ? wrap(requireSandbox(), grant, program, allowance) : program;
}
