import type { Source } from '../port.ts';
import { Code } from './code.ts';
import { carriedFunctions, type Functions } from './functions.ts';
import { quote, toBytes } from './quote.ts';
import { parseVariables, type Report, type Variable } from './report.ts';

/** bash keeps these itself, or they describe one process. */
const OWN_VARIABLE =
  /^(?:_|BASH|BASHOPTS|BASHPID|BASH_(?:ALIASES|ARG[CV]|ARGV0|CMDS|COMMAND|EXECUTION_STRING|LINENO|MONOSECONDS|REMATCH|SOURCE|SUBSHELL|TRAPSIG|VERSINFO|VERSION|XTRACEFD)|COMP_WORDBREAKS|COPROC|COPROC_PID|DIRSTACK|EPOCHREALTIME|EPOCHSECONDS|EUID|FUNCNAME|GROUPS|HISTCMD|LINENO|OPTARG|OPTIND|PIPESTATUS|PPID|PWD|RANDOM|SECONDS|SHELLOPTS|SHLVL|SRANDOM|UID|__turnscope\w*)$/;

/** bash sets these at start-up, so a shell that unset one must do so again. */
const DEFAULTED = ['IFS', 'PATH', 'PS4', 'SHELL', 'TERM', 'HOSTNAME', 'HOSTTYPE', 'MACHTYPE', 'OSTYPE', 'OPTERR'];

/** With one of these in its environment, bash would skip or disturb our prelude. It gets them afterwards. */
const WITHHELD = ['BASH_ENV', 'POSIXLY_CORRECT', 'POSIX_PEDANTIC', 'SHELLOPTS'];

/** The prelude depends on these, so they get their values and attributes after it. */
const DECLARED_LATE = ['IFS', 'OLDPWD', 'FUNCNEST', 'TMOUT', 'LC_ALL'];

/** The `set` options that last in an interactive shell, with those that bash starts with. */
const LASTING_OPTIONS = 'allexport errexit errtrace functrace noclobber noglob nounset physical pipefail xtrace'.split(
  ' ',
);
const DEFAULT_OPTIONS = ['braceexpand', 'hashall'];

/** The `shopt` options that bash 3.2 starts with. It has no BASHOPTS to list them. */
const OLD_BASHOPTS = 'cmdhist:extquote:force_fignore:hostcomplete:interactive_comments:progcomp:promptvars:sourcepath';

const exported = (value: string): Variable => ({
  flags: 'x',
  assignment: `="${toBytes(value).replace(/["$\\`]/g, '\\$&')}"`,
});

/** What every bash of a shell and its forks starts with. State is restored as a change to this. */
export class Baseline {
  readonly env: Readonly<Record<string, string>>;
  readonly withheld: ReadonlyMap<string, string>;
  readonly functions: readonly string[];
  readonly #marksVariable: string;
  #variables: Map<string, Variable> | undefined;

  constructor(env: Readonly<Record<string, string>>, marksVariable: string) {
    const entries = Object.entries(env);
    this.#marksVariable = marksVariable;
    this.env = Object.fromEntries(entries.filter(([name]) => !WITHHELD.includes(name)));
    this.withheld = new Map(entries.filter(([name]) => WITHHELD.includes(name)));
    this.functions = entries.flatMap(([name]) => /^BASH_FUNC_(.+)(?:%%|\(\))$/.exec(name)?.[1] ?? []);
  }

  /** Worked out on first use, since a shell that runs one turn never needs them. */
  get variables(): ReadonlyMap<string, Variable> {
    this.#variables ??= new Map(
      Object.entries(this.env)
        .filter(([name]) => /^[a-zA-Z_]\w*$/.test(name) && this.carries(name))
        .map(([name, value]) => [name, exported(value)]),
    );
    return this.#variables;
  }

  carries(name: string): boolean {
    return name !== this.#marksVariable && !OWN_VARIABLE.test(name);
  }
}

/** What a shell carries from turn to turn. It never changes, so forks share it. All text is latin1. */
export interface BashState {
  readonly cwd: string;
  /** Worked out on first use, which is after the caller of the last turn has its result. */
  carried(): Carried;
}

interface Carried {
  readonly variables: ReadonlyMap<string, Variable>;
  /** Brings a fresh bash to this state, but for the directory. */
  readonly restore: string;
  /** Runs last, for what would disturb the prelude. */
  readonly finale: string;
  /** Brings back the `set` options of the last interactive turn. */
  readonly setOptions: string;
  readonly functions: Functions;
  /** As `alias -p` lists them. */
  readonly aliases: string;
  /** Carried code that a later turn may call. */
  readonly code: Code;
}

export function isSameState(one: BashState, other: BashState): boolean {
  if (one === other) return true;
  const [a, b] = [one.carried(), other.carried()];
  return one.cwd === other.cwd && a.restore === b.restore && a.finale === b.finale;
}

/**
 * The command that restores one variable. `builtin declare a=(1)` is a syntax error, so the default is a bare
 * `declare`, which must run before a function of that name is restored. Attributes that would evaluate or change the
 * value are set afterwards.
 */
function declare(name: string, { flags, assignment }: Variable, command = 'declare'): string {
  if (!/[iluc]/.test(flags)) return `${command} -${flags || '-'} ${name}${assignment}`;
  return `${command} -${flags.replace(/[ilucr]/g, '') || '-'} ${name}${assignment}; ${command} -${flags} ${name}`;
}

/** The `set` options that the environment asks for apply to every turn, as they would to every script. */
function inheritedOptions({ withheld }: Baseline): string[] {
  const options = withheld.get('SHELLOPTS');
  if (options === undefined) return [];
  const flags = options.split(':').filter((option) => /^[a-z-]+$/.test(option));
  return ['\\builtin export SHELLOPTS', ...flags.map((option) => `\\builtin set -o ${option}`)];
}

export function initialState(baseline: Baseline, cwd: string): BashState {
  const late = [...baseline.withheld].filter(([name]) => name !== 'SHELLOPTS');
  const startup = baseline.withheld.get('BASH_ENV');
  const imported = baseline.functions.map((name) => baseline.env[`BASH_FUNC_${name}%%`]);
  const carried: Carried = {
    get variables() {
      return baseline.variables;
    },
    // bash expands the value of BASH_ENV before it reads that file.
    restore: startup ? `__turnscope_startup="${toBytes(startup).replaceAll('"', '\\"')}"` : '',
    finale: [
      'if [[ $__turnscope_oldpwd ]]; then OLDPWD=$__turnscope_oldpwd; else \\builtin unset -v OLDPWD; \\builtin export OLDPWD; fi',
      ...late.map(([name, value]) => `\\builtin export ${name}${exported(value).assignment}`),
      ...inheritedOptions(baseline),
    ].join('\n'),
    setOptions: '',
    functions: { names: baseline.functions, list: undefined, text: '', restore: [] },
    aliases: '',
    code: new Code(toBytes([startup ? 'source ' : '', ...imported].join('\n'))),
  };
  return { cwd: toBytes(cwd), carried: () => carried };
}

function carriedVariables(
  baseline: Baseline,
  earlier: Carried,
  seen: Map<string, Variable>,
  marked: boolean,
): Map<string, Variable> {
  const variables = new Map<string, Variable>();
  for (const [name, reported] of seen) {
    if (!baseline.carries(name)) continue;
    let variable: Variable | undefined = reported;
    if (marked && !reported.flags.includes('t')) variable = earlier.variables.get(name);
    else if (marked) variable = { ...reported, flags: reported.flags.replace('t', '') };
    if (variable && (variable.flags || variable.assignment || !marked)) variables.set(name, variable);
  }
  return variables;
}

/**
 * Whether a variable is restored only after the prelude. An ordinary LC_ALL is not, since the source must be parsed in
 * that locale. Nor is an IFS with its usual value, which does the prelude no harm.
 */
const isLate = (name: string, variable: Variable | undefined): boolean =>
  name === 'OLDPWD' ||
  (variable !== undefined &&
    DECLARED_LATE.includes(name) &&
    !(name === 'LC_ALL' && /^x?$/.test(variable.flags)) &&
    !(name === 'IFS' && variable.flags === '' && variable.assignment === "=$' \\t\\n'"));

/**
 * Restores a variable after the functions have been restored. It uses `builtin declare`, and so has to quote an array's
 * value.
 */
function declareLate(name: string, variable: Variable | undefined): string {
  const unset = `\\builtin unset -v ${name}`;
  if (!variable) return unset;
  const { flags, assignment } = variable;
  const value = assignment.startsWith('=(') ? `=${quote(assignment.slice(1))}` : assignment;
  return `${unset}; ${declare(name, { flags, assignment: value }, '\\builtin declare')}`;
}

function restoreVariables(baseline: Baseline, variables: ReadonlyMap<string, Variable>): string[] {
  const changed = [...variables].filter(([name, { flags, assignment }]) => {
    const initial = baseline.variables.get(name);
    const isHeldBack = name === 'POSIXLY_CORRECT' || isLate(name, { flags, assignment });
    return !isHeldBack && (initial?.flags !== flags || initial.assignment !== assignment);
  });
  const removed = [...baseline.variables.keys(), ...DEFAULTED].filter((name) => !variables.has(name));
  // `declare` only adds attributes, so an exported variable that is no longer just that must go first.
  const replaced = changed.filter(
    ([name, { flags, assignment }]) => baseline.variables.has(name) && (flags !== 'x' || !assignment),
  );
  const unset = [...removed, ...replaced.map(([name]) => name)];
  return [`\\builtin unset -v ${unset.join(' ')}`, ...changed.map(([name, variable]) => declare(name, variable))];
}

function restoreDirectoryStack(stack: Variable | undefined): string[] {
  if (!stack?.assignment.includes('[1]=')) return [];
  return [
    declare('__turnscope_stack', stack),
    'for ((__turnscope_index = ${#__turnscope_stack[@]} - 1; __turnscope_index > 0; __turnscope_index--)); do',
    '\\builtin pushd -n -- "${__turnscope_stack[__turnscope_index]}" >/dev/null; done',
    '\\builtin unset -v __turnscope_stack __turnscope_index',
  ];
}

function restoreOptions(shellopts: string): string {
  const enabled = shellopts.split(':');
  const changes = [
    ...DEFAULT_OPTIONS.filter((option) => !enabled.includes(option)).map((option) => `+o ${option}`),
    ...LASTING_OPTIONS.filter((option) => enabled.includes(option)).map((option) => `-o ${option}`),
  ];
  return changes.length > 0 ? `\\builtin set ${changes.join(' ')}` : '';
}

function carry(baseline: Baseline, earlier: Carried, report: Report, { interactive, env = {}, cwd }: Source): Carried {
  const seen = parseVariables(report.variables);
  const variables = carriedVariables(baseline, earlier, seen, report.marked);
  // What was given for one source goes with it.
  for (const name of [...Object.keys(env), ...(cwd ? ['OLDPWD'] : [])]) {
    const before = earlier.variables.get(name);
    if (before) variables.set(name, before);
    else variables.delete(name);
  }
  const enabled: string[] = report.options.match(/(?<=^|:)\w+/gm) ?? [];
  // An alias is of no use to the next turn unless it expands. At start-up, extdebug would call for a debugger.
  const options = [...enabled.filter((option) => option !== 'extdebug'), ...(report.aliases ? ['expand_aliases'] : [])];
  const posix = variables.get('POSIXLY_CORRECT');
  const functions = carriedFunctions(report, earlier.functions);
  // Those such as %1 belong to one turn.
  const aliases = report.aliases.replace(/^alias (%\S*)='fg \1'\n/gm, '');
  const isSameCode = functions === earlier.functions && aliases === earlier.aliases;
  const restore = [
    `__turnscope_index=\${BASHOPTS-${OLD_BASHOPTS}}; \\builtin shopt -u \${__turnscope_index//:/ }; \\builtin unset -v __turnscope_index`,
    ...baseline.functions.map((name) => `\\builtin unset -f ${quote(toBytes(name))}`),
    `\\builtin umask ${report.umask}`,
    ...restoreDirectoryStack(seen.get('DIRSTACK')),
    ...restoreVariables(baseline, variables),
    // Aliases do not expand until the last line, and no function can be named `alias` before the next.
    aliases,
    ...functions.restore,
    // Setting this variable turns the option on.
    variables.has('GLOBIGNORE') ? '\\builtin shopt -u dotglob' : '',
    `\\builtin shopt -s ${options.join(' ')}`,
  ];
  const finale = [
    ...DECLARED_LATE.filter((name) => isLate(name, variables.get(name))).map((name) =>
      declareLate(name, variables.get(name)),
    ),
    posix?.flags.includes('x') ? `\\builtin export POSIXLY_CORRECT${posix.assignment}` : '',
    enabled.includes('extdebug') ? `\\builtin trap '\\builtin trap - DEBUG; \\builtin shopt -s extdebug' DEBUG` : '',
    ...inheritedOptions(baseline),
  ];
  return {
    variables,
    restore: restore.join('\n'),
    finale: finale.filter(Boolean).join('\n'),
    setOptions: interactive ? restoreOptions(report.setOptions) : earlier.setOptions,
    functions,
    aliases,
    code: isSameCode ? earlier.code : new Code(functions.text + aliases),
  };
}

export function nextState(baseline: Baseline, earlier: BashState, report: Report, source: Source): BashState {
  let carried = earlier.carried();
  let pending: Report | undefined = report;
  return {
    cwd: report.cwd.startsWith('/') && !source.cwd ? report.cwd : earlier.cwd,
    carried() {
      if (pending) carried = carry(baseline, carried, pending, source);
      pending = undefined;
      return carried;
    },
  };
}
