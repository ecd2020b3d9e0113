type Environment = Readonly<Record<string, string | undefined>>;

/** With nobody at a terminal, whatever would wait for a person should fail, or not ask. */
const UNATTENDED = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  MANPAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  // These would outrank `git -c core.editor=…`.
  GIT_EDITOR: undefined,
  GIT_SEQUENCE_EDITOR: undefined,
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
  DEBIAN_FRONTEND: 'noninteractive',
  PIP_NO_INPUT: '1',
  PYTHONUNBUFFERED: '1',
  TERM: 'xterm',
  NO_COLOR: '1',
};

export const KEY_VARIABLES = {
  anthropic: 'ANTHROPIC_API_KEY',
  openai: 'OPENAI_API_KEY',
  'openai-compatible': 'OPENAI_COMPATIBLE_API_KEY',
} as const;

const WITHHELD = [...Object.values(KEY_VARIABLES), 'ANTHROPIC_AUTH_TOKEN', 'GIT_ASKPASS', 'SSH_ASKPASS'];

/**
 * git's editor. It accepts a message that git has prepared, as for `rebase --continue`, and a plan that `--autosquash` has
 * made. git itself refuses a message that is empty. Anything else, such as `add -e`, was meant to be changed, and so fails.
 */
const GIT_EDITOR = `unattended() { case $1 in *COMMIT_EDITMSG | *MERGE_MSG) return ;; *git-rebase-todo) grep -qE '^(fixup|squash) ' "$1" && return ;; esac
echo 'There is no editor here. Pass -m, or a script as GIT_EDITOR or GIT_SEQUENCE_EDITOR.' >&2; false; }; unattended`;

/** An environment for commands that nobody is watching. What `env` sets itself stands, unless it only passes on the host's. */
export function unattendedEnvironment(env: Environment = process.env): Record<string, string | undefined> {
  const settings = Object.entries(UNATTENDED).filter(
    ([name]) => env[name] === undefined || env[name] === process.env[name],
  );
  // Settings given like this outrank the user's files, and go before the caller's own.
  const given = Array.from({ length: Number(env.GIT_CONFIG_COUNT) || 0 }, (_, index) => [
    env[`GIT_CONFIG_KEY_${index}`],
    env[`GIT_CONFIG_VALUE_${index}`],
  ]);
  const git = [['core.editor', GIT_EDITOR], ...given];
  return {
    ...env,
    ...Object.fromEntries([
      ...settings,
      ...git.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
      ...WITHHELD.map((name) => [name, undefined]),
    ]),
    GIT_CONFIG_COUNT: String(git.length),
  };
}
