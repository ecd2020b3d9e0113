import { resolve } from 'node:path';
import type { BackendName } from '../effects/backends/backend.ts';
import { chooseBackend } from '../effects/backends/choose.ts';
import type { Capabilities } from '../effects/grants/grant.ts';
import { currentDirectory } from '../effects/paths.ts';
import { type Allow, applyProfile, holdsHome, PROFILES, type Profile } from '../effects/profiles/profile.ts';
import { requireSandbox } from '../effects/sandbox/tools.ts';
import type { Limits } from '../effects/watching/limits.ts';
import type { Language } from '../languages/port.ts';
import { Core } from './core.ts';
import { Engine, type Simulation } from './engine.ts';
import { allowances, capabilities, environment, integerUpTo, knownKeys, limits, oneOf, systemText } from './options.ts';
import { Shell } from './shell.ts';
import { systemPort } from './system.ts';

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
  /** Widens the profile, and keeps all else that it sets up. */
  readonly allow?: Allow;
  /** For each turn and worker by itself. */
  readonly limits?: Limits;
}

const KEYS = [
  'language',
  'cwd',
  'env',
  'graceMs',
  'maxOutputBytes',
  'backend',
  'journal',
  'capabilities',
  'profile',
  'allow',
  'limits',
];
const DEFAULT_GRACE_MS = 500;
const LONGEST_GRACE_MS = 24 * 60 * 60 * 1000;
const DEFAULT_OUTPUT_BYTES = 16 * 2 ** 20;
/** Half the longest string that V8 can make. */
const MOST_OUTPUT_BYTES = 256 * 2 ** 20;

/** The first of `languages` is the default. */
export function openShell(
  languages: Readonly<Record<string, Language>>,
  options: ShellOptions,
  simulation?: Simulation,
): Shell {
  const names = Object.keys(languages);
  knownKeys('createShell', options, KEYS);
  oneOf('language', options.language, names);
  oneOf('backend', options.backend, ['native', 'portable']);
  oneOf('profile', options.profile, PROFILES);
  capabilities(options.capabilities);
  const { profile = 'unrestricted' } = options;
  const allow = allowances(options.allow);
  if (profile !== 'unrestricted') requireSandbox();
  const env = environment(options.env ?? process.env);
  const cwd = options.cwd === undefined ? currentDirectory(env.PWD) : resolve(systemText('cwd', options.cwd));
  if (profile === 'workspace' && options.cwd === undefined && holdsHome(cwd, env)) {
    const message = `started in ${cwd}, and as a workspace all of that could be written. Name the project's folder with --cwd, or the option cwd`;
    throw Object.assign(new Error(message), { name: 'WorkspaceError' });
  }
  const engine = new Engine({
    graceMs: integerUpTo('graceMs', options.graceMs ?? DEFAULT_GRACE_MS, LONGEST_GRACE_MS),
    maxOutputBytes: integerUpTo('maxOutputBytes', options.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES, MOST_OUTPUT_BYTES),
    journal: options.journal === undefined ? undefined : systemText('journal', options.journal),
    limits: limits(options.limits),
    backend: simulation?.backend ?? chooseBackend(options.backend),
    simulation,
  });
  const language = languages[options.language ?? (names[0] as string)] as Language;
  const { supervisor } = engine;
  const start = applyProfile(profile, allow, { cwd, env }, () => {
    // The guardian is what removes the folder if the host is killed.
    void supervisor.guarded();
    return supervisor.scratch.directory();
  });
  const grant = start.grant.narrow(options.capabilities, cwd);
  const interpreter = language(systemPort(supervisor), { cwd, env: start.env });
  const core = new Core(engine, interpreter, grant, { parent: null, cause: null }, []);
  start.cache?.tidy().catch(() => {});
  void core.closed.then(() => start.cache?.close());
  return new Shell(core);
}
