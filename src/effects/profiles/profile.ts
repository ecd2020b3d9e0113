import { homedir } from 'node:os';
import { quietly } from '../errors.ts';
import { Grant, isBeneath, physicalPath } from '../grants/grant.ts';
import { RUNTIME_FOLDER } from '../sandbox/layout.ts';
import { WorkspaceCache } from './caches.ts';
import { repositoriesOf } from './repositories.ts';
import { HARMLESS, redactedFiles, secretPaths, withoutSecrets, xdgFolder } from './secrets.ts';

export const PROFILES = ['unrestricted', 'workspace', 'read-only'] as const;
export type Profile = (typeof PROFILES)[number];

/** Lists that widen a profile. Relative paths start at the shell's directory. */
export interface Allow {
  /** More paths to write beneath. A guarded file, such as `.git/config`, must be named itself. */
  readonly write?: readonly string[];
  /** Credential stores that may be read. */
  readonly read?: readonly string[];
  /** Variables to pass on although they look like credentials. `*` stands for anything. */
  readonly env?: readonly string[];
  readonly sockets?: readonly string[];
}

interface Start {
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
}

const homeOf = (env: Readonly<Record<string, string | undefined>>): string => physicalPath(env.HOME || homedir(), '/');

/** A directory that nobody would mean as a workspace without saying so. */
export const holdsHome = (cwd: string, env: Readonly<Record<string, string | undefined>>): boolean =>
  [homeOf(env), homeOf({})].some((home) => isBeneath(home, physicalPath(cwd, '/')));

/** The grant and the environment that a profile gives a shell. `spare` makes a temporary folder, for a home that cannot be written. */
export function applyProfile(
  profile: Profile,
  allow: Allow,
  { cwd, env }: Start,
  spare: () => string,
): { grant: Grant; env: Start['env']; cache?: WorkspaceCache } {
  if (profile === 'unrestricted') return { grant: Grant.ambient, env };
  const home = homeOf(env);
  const physical = (paths: readonly string[] = []): string[] => paths.map((path) => physicalPath(path, cwd));
  const [workspace, writes, reads] = [physicalPath(cwd, '/'), physical(allow.write), physical(allow.read)];
  const shelf = physicalPath(`${xdgFolder('CACHE', env, home)}/turnscope/workspaces`, '/');
  const cache =
    profile === 'workspace'
      ? (quietly(() => new WorkspaceCache(workspace, shelf)) ?? new WorkspaceCache(workspace, spare()))
      : undefined;
  const repositories = cache ? repositoriesOf(workspace, home) : { write: [], guarded: [] };
  const isOpened = (path: string): boolean => reads.some((read) => isBeneath(path, read)) || writes.includes(path);
  const secrets = [...secretPaths(env, home), ...secretPaths(process.env as Start['env'], homeOf({})), shelf];
  const runtime = env.XDG_RUNTIME_DIR?.startsWith('/run/') ? [env.XDG_RUNTIME_DIR] : [];

  const grant = Grant.ambient
    .narrow(
      {
        fs: { read: ['/'], write: [...(cache ? [workspace, cache.path] : []), ...repositories.write, ...writes] },
        net: cache !== undefined,
      },
      cwd,
    )
    .protecting({
      hidden: [...new Set(physical([...secrets, ...runtime]))].filter((path) => !isOpened(path)),
      // Version managers keep their programs in the runtime folder.
      shown: [
        ...physical(HARMLESS.map((name) => `${home}/${name}`)),
        ...reads,
        ...(env.PATH ?? '').split(':').filter((path) => runtime.some((folder) => isBeneath(path, folder))),
      ],
      redacted: new Map(
        redactedFiles(home)
          .map(([name, lines]) => [physicalPath(name, home), lines] as const)
          .filter(([path]) => !isOpened(path)),
      ),
      guarded: repositories.guarded.filter(
        (path) =>
          !writes.some((write) => write !== workspace && isBeneath(path, write) && !isBeneath(workspace, write)),
      ),
      sockets: physical(allow.sockets),
    });
  const caches = cache?.environment(env, home) ?? {
    XDG_CACHE_HOME: '/tmp/.cache',
    npm_config_cache: '/tmp/.cache/npm',
  };
  const temporary = Object.fromEntries(
    ['TMPDIR', ...['TMP', 'TEMP', 'TMUX_TMPDIR'].filter((name) => name in env)].map((name) => [name, '/tmp']),
  );
  return {
    grant,
    cache,
    env: { ...withoutSecrets(env, allow.env ?? []), ...caches, ...temporary, XDG_RUNTIME_DIR: RUNTIME_FOLDER },
  };
}
