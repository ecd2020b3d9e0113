import type { Code } from './code.ts';
import type { Places } from './files.ts';
import { quote } from './quote.ts';

/**
 * Silences a hook, traces included. A redirection's expansion is not traced, so this one can move
 * BASH_XTRACEFD before the first command.
 */
const silently = (commands: string, assignment = ''): string =>
  `${commands} >/dev/null 2>&"$((${assignment}\${BASH_XTRACEFD:-0} ? BASH_XTRACEFD = 1 : 1))"`;

const assignments = (values: Readonly<Record<string, string>>): string[] =>
  Object.entries(values).map(([name, text]) => `__turnscope_${name}=${quote(text)}`);

const DIE = '\\builtin enable trap; \\builtin trap - INT; \\builtin kill -INT "$$";';
/** Left alone, bash carries on after a child that handles SIGINT. */
const ON_INT = silently(`{ ${DIE} }`);

const saving = ({ directory, files, report }: Places): string =>
  `\\builtin . ${quote(`${directory}/save.sh`)} ${quote(files)} ${quote(report)} "$#" >>${quote(report)}`;

const onExit = (places: Places): string => silently(`{ ${saving(places)} || \\builtin :; }`);

/** The text of our traps, as variables for the prelude. */
export const defineHooks = (places: Places): string =>
  assignments({ on_exit: onExit(places), on_int: ON_INT }).join('\n');

/** Defines the `trap` wrapper, with what it puts round a script's own actions. `alone` disables the builtin. */
export function defineWrapper(places: Places, alone: boolean): string {
  const { directory, files } = places;
  const wrappings = {
    // The script's own EXIT trap may call `exit`, so a subshell saves first, and passes $? on.
    before_exit: `${silently(`{ ( __turnscope_status=$? __turnscope_early=1; ${saving(places)}; \\builtin exit "$__turnscope_status" ); }`, '__turnscope_saver = ${BASHPID:-$$}, ')} && ${silently('{ ((1)); }')}; `,
    after_exit: `\n\n${onExit(places)}`,
    // The host removes the state file when it cancels, which tells its SIGINT from a script's own.
    after_int: `\n\n{ [[ -e ${quote(`${files}/state`)} ]] || { ${DIE} }; } 2>/dev/null`,
    unless_ours: 'case ${FUNCNAME-} in trap) ;; *) ',
    end_unless: '\n;; esac # turnscope',
  };
  // A comment is an action that does nothing, in every bash.
  const noErr = '# no action';
  const errNow = '\\builtin eval "$__turnscope_err_now"';
  const lines = [
    `${quote(onExit(places))} EXIT`,
    `${quote(ON_INT)} SIGINT`,
    `${quote(ON_INT)} INT`,
    `${quote(noErr)} ERR`,
    `${quote(errNow)} ERR`,
  ];
  const array = (name: string, items: readonly string[]): string =>
    `__turnscope_${name}=(${items.map(quote).join(' ')})`;
  return [
    ...assignments({ ...wrappings, no_err: noErr, run_err_now: errNow, alone: alone ? '1' : '' }),
    array(
      'own_lines',
      lines.map((line) => `trap -- ${line}`),
    ),
    array(
      'wrappings',
      Object.values(wrappings).map((text) => quote(text).slice(1, -1)),
    ),
    `\\builtin . ${quote(`${directory}/trap.sh`)}`,
  ].join('\n');
}

const NAMES_THE_BUILTIN = /\b(?:builtin|command)\s+(?:-\S+\s+)*["']?trap\b/;
const ENTERS_POSIX_MODE = /-\w*o\s+posix\b|POSIXLY_CORRECT/;

/**
 * What keeps a script's traps apart from ours. The wrapper shows in `declare -F`, so it is only for code that may
 * call `trap`. POSIX mode prefers the builtin to a function, so there the builtin is disabled too, unless the code may
 * ask for it by name. The wrapper can then be `bypassed`.
 */
export function trapDefence(code: Code): 'none' | 'wrapper' | 'wrapperAlone' | 'bypassed' {
  if (!code.isOpenEnded && !code.mayRun('trap')) return 'none';
  if (code.has(NAMES_THE_BUILTIN)) return 'bypassed';
  if (!code.has(ENTERS_POSIX_MODE)) return 'wrapper';
  return code.isOpenEnded || code.has(/extdebug/) ? 'bypassed' : 'wrapperAlone';
}
