import { resolve } from 'node:path';
import type { BackendName } from '../effects/backends/backend.ts';
import { chooseBackend } from '../effects/backends/choose.ts';
import { currentDirectory, findProgram, nearestDirectory } from '../effects/paths.ts';
import { MARKS_VARIABLE } from '../effects/processes/marks.ts';
import type { Language } from '../languages/port.ts';
import { Core } from './core.ts';
import { Engine } from './engine.ts';
import { environment, integerUpTo, knownKeys, oneOf, systemText } from './options.ts';
import { Shell } from './shell.ts';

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
}

const KEYS = ['language', 'cwd', 'env', 'graceMs', 'maxOutputBytes', 'backend', 'journal'];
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
  const env = environment(options.env ?? process.env);
  const cwd = options.cwd === undefined ? currentDirectory(env.PWD) : resolve(systemText('cwd', options.cwd));
  const engine = new Engine({
    graceMs: integerUpTo('graceMs', options.graceMs ?? DEFAULT_GRACE_MS, LONGEST_GRACE_MS),
    maxOutputBytes: integerUpTo('maxOutputBytes', options.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES, MOST_OUTPUT_BYTES),
    journal: options.journal === undefined ? undefined : systemText('journal', options.journal),
    backend: chooseBackend(options.backend),
  });
  const language = languages[options.language ?? (names[0] as string)] as Language;
  const system = { scratch: engine.supervisor.scratch, marksVariable: MARKS_VARIABLE, findProgram, nearestDirectory };
  return new Shell(new Core(engine, language(system, { cwd, env }), { parent: null, cause: null }, []));
}
