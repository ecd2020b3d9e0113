import { resolve } from 'node:path';
import type { BackendName } from '../effects/backends/backend.ts';
import { chooseBackend } from '../effects/backends/choose.ts';
import { type Capabilities, Grant } from '../effects/grants/grant.ts';
import { requireSandbox } from '../effects/grants/sandbox.ts';
import { currentDirectory } from '../effects/paths.ts';
import type { Language } from '../languages/port.ts';
import { Core } from './core.ts';
import { Engine } from './engine.ts';
import { capabilities, environment, integerUpTo, knownKeys, oneOf, systemText } from './options.ts';
import { Shell } from './shell.ts';
import { systemPort } from './system.ts';

const PROFILES = {
  unrestricted: (): Capabilities => ({}),
  workspace: (cwd: string, temporary: string): Capabilities => ({ fs: { read: ['/'], write: [cwd, temporary] } }),
  'read-only': (): Capabilities => ({ fs: { read: ['/'] }, net: false }),
};

export type Profile = keyof typeof PROFILES;

export interface ShellOptions<LanguageName extends string = string> {
  readonly language?: LanguageName;
  readonly cwd?: string;
  /** Replaces `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** The time between the first signal and SIGKILL. 500 by default. */
  readonly graceMs?: number;
  /** How much of each stream is kept, half from its start and half from its end. 16 MiB by default. */
  readonly maxOutputBytes?: number;
  /** By default, native wherever it loads. */
  readonly backend?: BackendName;
  /** A file for every event. An earlier journal there is replaced. */
  readonly journal?: string;
  /** The ceiling for every turn, worker and fork. */
  readonly capabilities?: Capabilities;
  /** A ready-made ceiling, which `capabilities` narrows further. It throws at once if there is no sandbox. */
  readonly profile?: Profile;
}

const KEYS = ['language', 'cwd', 'env', 'graceMs', 'maxOutputBytes', 'backend', 'journal', 'capabilities', 'profile'];
/** Under `workspace` these tools could not write their caches in the home folder, and most would then fail. */
const CACHE_VARIABLES = ['npm_config_cache', 'NPM_CONFIG_CACHE', 'PIP_CACHE_DIR', 'UV_CACHE_DIR', 'GOCACHE'];
const DEFAULT_GRACE_MS = 500;
const LONGEST_GRACE_MS = 24 * 60 * 60 * 1000;
const DEFAULT_OUTPUT_BYTES = 16 * 2 ** 20;
/** Half the longest string that V8 can make. */
const MOST_OUTPUT_BYTES = 256 * 2 ** 20;

/** The first of `languages` is the default. */
export function openShell(languages: Readonly<Record<string, Language>>, options: ShellOptions): Shell {
  const names = Object.keys(languages);
  knownKeys('createShell', options, KEYS);
  oneOf('language', options.language, names);
  oneOf('backend', options.backend, ['native', 'portable']);
  oneOf('profile', options.profile, Object.keys(PROFILES));
  capabilities(options.capabilities);
  if ((options.profile ?? 'unrestricted') !== 'unrestricted') requireSandbox();
  const env = environment(options.env ?? process.env);
  const cwd = options.cwd === undefined ? currentDirectory(env.PWD) : resolve(systemText('cwd', options.cwd));
  const engine = new Engine({
    graceMs: integerUpTo('graceMs', options.graceMs ?? DEFAULT_GRACE_MS, LONGEST_GRACE_MS),
    maxOutputBytes: integerUpTo('maxOutputBytes', options.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES, MOST_OUTPUT_BYTES),
    journal: options.journal === undefined ? undefined : systemText('journal', options.journal),
    backend: chooseBackend(options.backend),
  });
  const language = languages[options.language ?? (names[0] as string)] as Language;
  const temporary = options.profile === 'workspace' ? engine.supervisor.scratch.makeTemporaryFolder() : undefined;
  if (temporary) {
    // The guardian is what removes the folder if the host is killed.
    void engine.supervisor.guarded();
    env.TMPDIR = temporary;
    for (const name of CACHE_VARIABLES) env[name] = `${temporary}/${name.toLowerCase()}`;
  }
  const grant = Grant.ambient
    .narrow(PROFILES[options.profile ?? 'unrestricted'](cwd, temporary as string), cwd)
    .narrow(options.capabilities, cwd);
  const interpreter = language(systemPort(engine.supervisor), { cwd, env });
  return new Shell(new Core(engine, interpreter, grant, { parent: null, cause: null }, []));
}
