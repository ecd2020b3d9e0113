import { readdirSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { quietly } from '../errors.ts';

type Environment = Readonly<Record<string, string>>;

const words = (text: string): string[] => text.trim().split(/\s+/);

/** Where credentials are kept, beneath the home folder. */
const IN_HOME = words(`
  .ssh .gnupg .aws .azure .kube .docker/config.json .git-credentials .netrc .pgpass .my.cnf .pypirc .gem/credentials
  .cargo/credentials .cargo/credentials.toml .terraform.d/credentials.tfrc.json .vault-token .password-store .oci
  .boto .s3cfg .m2/settings-security.xml .claude .claude.json .codex .gemini .cache/huggingface/token .Xauthority
  .mozilla .thunderbird .pki snap/firefox snap/chromium .var/app .bash_history .zsh_history`);
const IN_CONFIG = words(`
  gcloud gh/hosts.yml hub glab-cli git/credentials github-copilot containers/auth.json op doctl rclone sops age
  google-chrome google-chrome-beta chromium BraveSoftware microsoft-edge vivaldi opera mozilla`);
const IN_DATA = words('keyrings kwalletd opencode/auth.json');
const IN_SYSTEM = words('/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /run/secrets');
const NAMED_BY = words(`
  GNUPGHOME AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG AZURE_CONFIG_DIR KUBECONFIG
  NETRC PGPASSFILE XAUTHORITY`);

/** These hold no secret, and tools need them. */
export const HARMLESS = words('.ssh/config .ssh/known_hosts');

/** The files that commands get a copy of, and the text that is left out of each. */
export function redactedFiles(home: string): [path: string, lines: RegExp][] {
  // In a user namespace root's files seem to be nobody's, and ssh refuses to include such a file.
  const folder = '/etc/ssh/ssh_config.d';
  const forSsh =
    process.geteuid?.() === 0 ? [] : (quietly(() => readdirSync(folder)) ?? []).map((name) => `${folder}/${name}`);
  return [
    [`${home}/.npmrc`, /^.*(?:_auth|_password).*$/gm],
    [`${home}/.yarnrc.yml`, /^.*npmAuth.*$/gm],
    [`${home}/.m2/settings.xml`, /<(password|passphrase)>[^<]*(?:<!\[CDATA\[[\s\S]*?\]\]>[^<]*)*<\/\1>/g],
    [`${home}/.gradle/gradle.properties`, /^[^=:\n]*(?:passw(?:or)?d|token|secret|key)\s*[=:](?:.*\\\r?\n)*.*$/gim],
    [`${home}/.cargo/config.toml`, /^\s*token\s*=.*$/gm],
    ...[...forSsh, '/etc/crypto-policies/back-ends/openssh.config'].map((path): [string, RegExp] => [path, /(?!)/]),
  ];
}

const XDG_DEFAULTS = { CONFIG: '.config', DATA: '.local/share', STATE: '.local/state', CACHE: '.cache' };

/** A relative setting is ignored, as the XDG specification says. */
export function xdgFolder(
  kind: keyof typeof XDG_DEFAULTS,
  env: Readonly<Record<string, string | undefined>>,
  home: string,
): string {
  const set = env[`XDG_${kind}_HOME`] ?? '';
  return isAbsolute(set) ? set : `${home}/${XDG_DEFAULTS[kind]}`;
}

export function secretPaths(env: Environment, home: string): string[] {
  const beneath = (folder: string, names: readonly string[]): string[] => names.map((name) => `${folder}/${name}`);
  return [
    ...beneath(home, IN_HOME),
    ...beneath(xdgFolder('CONFIG', env, home), IN_CONFIG),
    ...beneath(xdgFolder('DATA', env, home), IN_DATA),
    `${xdgFolder('STATE', env, home)}/turnscope`,
    ...IN_SYSTEM,
    ...['rsa', 'ecdsa', 'ed25519'].map((type) => `/etc/ssh/ssh_host_${type}_key`),
    ...NAMED_BY.flatMap((name) => env[name]?.split(':').filter(isAbsolute) ?? []),
  ];
}

const SECRET_NAME =
  /TOKEN(?!S|IZ)|SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|APIKEY|(?:^|_)(?:KEY|AUTH|PAT|PASS|DSN|JWT|COOKIE)(?:_|$)|_PWD$|WEBHOOK|CONNECTION_STRING/i;
const NOT_SECRET = /^(?:GIT_CONFIG_KEY_\d+|SSH_AUTH_SOCK)$/;
const SECRET_VALUE =
  /^(?:[a-z+]+:\/\/[^\s/@]*:[^\s/@]+@|-----BEGIN .*PRIVATE KEY|gh[pousr]_\w{20}|github_pat_|sk-[\w-]{20}|xox[bpa]-)/;
/** Without these, nothing could be downloaded. */
const LEADS_TO_PACKAGES = /_PROXY$|^GOPROXY$|INDEX|REGISTRY$/i;
/** They name sockets that are out of reach, and would keep a command from starting a server of its own. */
const NAMES_A_SOCKET = /^(?:TMUX|TMUX_PANE|DBUS_SESSION_BUS_ADDRESS)$/;

/** `allowed` are names, in which `*` stands for anything. */
export function withoutSecrets(env: Environment, allowed: readonly string[]): Record<string, string> {
  const patterns = allowed.map((name) => new RegExp(`^${name.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`));
  const isWithheld = (name: string, value: string): boolean =>
    (SECRET_NAME.test(name) && !NOT_SECRET.test(name)) ||
    (SECRET_VALUE.test(value) && !LEADS_TO_PACKAGES.test(name)) ||
    NAMES_A_SOCKET.test(name);
  return Object.fromEntries(
    Object.entries(env).filter(
      ([name, value]) => !isWithheld(name, value) || patterns.some((pattern) => pattern.test(name)),
    ),
  );
}
