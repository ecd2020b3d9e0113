/** With nobody at a terminal, whatever would wait for a person should fail, or not ask. git's own configuration is untouched. */
const UNATTENDED = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  MANPAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_EDITOR: 'false',
  GIT_SEQUENCE_EDITOR: 'false',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
  DEBIAN_FRONTEND: 'noninteractive',
  PIP_NO_INPUT: '1',
  PYTHONUNBUFFERED: '1',
  TERM: 'dumb',
  NO_COLOR: '1',
};

export const KEY_VARIABLES = {
  anthropic: 'ANTHROPIC_API_KEY',
  openai: 'OPENAI_API_KEY',
  'openai-compatible': 'OPENAI_COMPATIBLE_API_KEY',
} as const;

const WITHHELD = [...Object.values(KEY_VARIABLES), 'ANTHROPIC_AUTH_TOKEN', 'GIT_ASKPASS', 'SSH_ASKPASS'];

export function unattendedEnvironment(
  env: Readonly<Record<string, string | undefined>>,
): Record<string, string | undefined> {
  return { ...env, ...UNATTENDED, ...Object.fromEntries(WITHHELD.map((name) => [name, undefined])) };
}
