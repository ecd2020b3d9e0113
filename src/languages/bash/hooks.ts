import { quote } from './quote.ts';

/**
 * Silences a hook, traces included. A redirection's expansion is not traced, so this one can move
 * BASH_XTRACEFD before the first command.
 */
const silently = (commands: string, assignment = ''): string =>
  `${commands} >/dev/null 2>&$((${assignment}\${BASH_XTRACEFD:-0} ? BASH_XTRACEFD = 1 : 1))`;

/**
 * The text of our traps, as variables for the prelude and the `trap` wrapper. `files` is the stem of
 * this turn's files in `directory`.
 */
export function defineHooks(directory: string, files: string): string {
  const save = `\\builtin . ${quote(`${directory}/save.sh`)} >>${quote(`${files}.report`)}`;
  const die = '\\builtin enable trap; \\builtin trap - INT; \\builtin kill -INT $$;';
  const hooks = {
    on_exit: silently(`{ ${save} || \\builtin :; }`),
    // The script's own EXIT trap may call `exit`, so a subshell saves first, and passes $? on.
    before_exit: `${silently(`{ ( __turnscope_status=$?; ${save}; \\builtin exit $__turnscope_status ); }`, '__turnscope_saver = ${BASHPID:-$$}, ')} && ${silently('{ ((1)); }')}; `,
    // Left alone, bash carries on after a child that handles SIGINT.
    on_int: silently(`{ ${die} }`),
    // The host removes the state file when it cancels, which tells its SIGINT from a script's own.
    after_int: `\n\n{ [[ -e ${quote(`${files}.state`)} ]] || { ${die} }; } 2>/dev/null`,
  };
  return Object.entries(hooks)
    .map(([name, text]) => `__turnscope_${name}=${quote(text)}`)
    .join('\n');
}

const BRINGS_IN_CODE = /\b(?:source|eval)\b|(?:^|[\s;&|({`])\.[ \t]+\S/;
const NAMES_THE_BUILTIN = /\b(?:builtin|command)\s+(?:-\S+\s+)*["']?trap\b/;
const ENTERS_POSIX_MODE = /-\w*o\s+posix\b|POSIXLY_CORRECT/;

/**
 * What keeps a script's traps apart from ours. The wrapper shows in `declare -F`, so it is only for code that may
 * call `trap`. POSIX mode prefers the builtin to a function, so there the builtin is disabled too, unless the code may
 * ask for it by name. The wrapper can then be `bypassed`.
 */
export function trapDefence(code: string): 'none' | 'wrapper' | 'wrapperAlone' | 'bypassed' {
  const isOpen = BRINGS_IN_CODE.test(code);
  if (!isOpen && !/\btrap\b/.test(code)) return 'none';
  if (NAMES_THE_BUILTIN.test(code)) return 'bypassed';
  if (!ENTERS_POSIX_MODE.test(code)) return 'wrapper';
  return isOpen || code.includes('extdebug') ? 'bypassed' : 'wrapperAlone';
}
