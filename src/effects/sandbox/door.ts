import { closeSync, constants, openSync, readlinkSync } from 'node:fs';
import type { Program } from '../backends/backend.ts';
import { findProgram } from '../paths.ts';
import { KEPT_CAPABILITIES, type Tools } from './tools.ts';

/** These make the loader run other code, which must not happen until the program is confined. */
const LOADS_CODE = /^(?:LD_|GCONV_PATH$|GLIBC_TUNABLES$|LOCPATH$|NLSPATH$)/;

/** A shell stays outside the pid namespace and waits. Were it to die of a polite signal, the leader would seem gone. */
const WAITING =
  'trap : INT TERM; cd "$0" || exit 126; exec 9>&2 2>/dev/null; (unset OLDPWD; exec "$@" 2>&9 9>&-); exit';

const NSENTER_OPTIONS = { user: 'user', mnt: 'mount', pid: 'pid', ipc: 'ipc', net: 'net' };

export interface Namespace {
  readonly type: keyof typeof NSENTER_OPTIONS;
  readonly fd: number;
  /** What /proc shows for it. */
  readonly link: string;
}

export function openNamespace(pid: number, type: Namespace['type']): Namespace {
  const fd = openSync(`/proc/${pid}/ns/${type}`, 'r');
  return { type, fd, link: readlinkSync(`/proc/self/fd/${fd}`) };
}

/** The way into a sandbox. It holds the namespaces open, so that nothing inside can swap them. */
export class Door {
  /** In the order in which to join them. A second user namespace is the one that has no rights over the others. */
  readonly namespaces: readonly Namespace[];
  /** A descriptor for the sandbox's `/`. */
  readonly root: number;
  readonly #tools: Tools;

  /** `owner` is the user namespace that owns the others, unless the host's does. */
  constructor(tools: Tools, pid: number, owner: Namespace | undefined, ownNetwork: boolean) {
    const inner = owner && readlinkSync(`/proc/${pid}/ns/user`) !== owner.link;
    const types = [
      'mnt',
      'pid',
      'ipc',
      ...(ownNetwork ? ['net'] : []),
      ...(inner ? ['user'] : []),
    ] as Namespace['type'][];
    this.#tools = tools;
    this.namespaces = [...(owner ? [owner] : []), ...types.map((type) => openNamespace(pid, type))];
    this.root = openSync(`/proc/${pid}/root`, constants.O_RDONLY | constants.O_DIRECTORY);
  }

  /** The command that runs what follows it in these namespaces, with all rights over them. */
  unconfined(types: readonly Namespace['type'][]): [string, ...string[]] {
    const joined = this.namespaces.filter(({ type }, index) => (type === 'user' ? index === 0 : types.includes(type)));
    const options = joined.map(({ type, fd }) => `--${NSENTER_OPTIONS[type]}=/proc/${process.pid}/fd/${fd}`);
    return [this.#tools.nsenter, ...options, '--preserve-credentials', '--no-fork', '--'];
  }

  /** For a backend that cannot join by itself: the same program, started by tools that join and then give up their rights. */
  leadingIn(program: Program, mark: string): Program {
    const { prlimit, nsenter, setpriv } = this.#tools;
    const [name, ...args] = program.argv;
    const variables = Object.entries(program.env);
    // sh would drop the names that it cannot hold.
    const isLate = ([key]: [string, string]): boolean => LOADS_CODE.test(key) || !/^[a-zA-Z_]\w*$/.test(key);
    const late = variables.filter(isLate).map((variable) => variable.join('='));
    // A plain name is found on PATH, which keeps argv[0]. `env` would take a word with `=` for a variable.
    const command = findProgram(name, program.env.PATH) === program.path ? name : program.path;
    const starting = command.includes('=') ? ['/bin/sh', '-c', 'exec "$0" "$@"', command] : [command];
    const kept = ['-all', ...Object.keys(KEPT_CAPABILITIES).map((capability) => `+${capability}`)];
    const argv = [
      // The mark must be there before the first fork.
      ...[prlimit, `--locks=${mark}:`, '--'],
      ...this.unconfined(['mnt', 'pid', 'ipc', 'net']),
      ...(this.namespaces.at(-1)?.type === 'user'
        ? [nsenter, '--user=/proc/1/ns/user', '--preserve-credentials', '--']
        : []),
      ...[
        setpriv,
        '--no-new-privs',
        ...(process.geteuid?.() === 0 ? [`--bounding-set=${kept}`, '--inh-caps=-all'] : []),
        '--',
      ],
      ...[
        '/bin/sh',
        '-c',
        WAITING,
        program.cwd,
        ...(late.length > 0 ? ['/usr/bin/env', ...late] : []),
        ...starting,
        ...args,
      ],
    ] as const;
    return {
      ...program,
      path: prlimit,
      argv: argv as unknown as Program['argv'],
      cwd: '/',
      env: Object.fromEntries(variables.filter((variable) => !isLate(variable))),
    };
  }

  close(): void {
    for (const fd of [this.root, ...this.namespaces.map((each) => each.fd)]) closeSync(fd);
  }
}
