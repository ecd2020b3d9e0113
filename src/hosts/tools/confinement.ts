import type { ShellOptions } from '../../index.ts';

/** What the model is told of its sandbox: beforehand, and when a command seems to have run into it. */
export interface Confinement {
  readonly description: string;
  explain(output: string, failed: boolean): string | undefined;
}

const WRITE =
  /Read-only file system|EROFS|(?:\.git|\.mcp\.json|\.vscode|\.claude).*(?:resource busy|EBUSY)|could not (?:write|commit) config file/i;
const CREDENTIAL =
  /\.(?:ssh|aws|gnupg|kube|netrc|docker|git-credentials)\b|Permission denied \(publickey|Unable to locate credentials|could not read Username|gh auth login|No secret key/;
const VARIABLE =
  /\b[A-Z_]*(?:TOKEN|SECRET|PASSWORD|_KEY)\b.*(?:not set|unbound|missing|required)|(?:missing|set the).*\b[A-Z_]*(?:TOKEN|SECRET|PASSWORD|_KEY)\b/;
const SOCKET = /Docker daemon|\.sock\b|\.s\.PGSQL|authentication agent|connecting to agent|connect to (?:\w+ )*bus/i;
const NETWORK =
  /resolve host|ENOTFOUND|EAI_AGAIN|ENETUNREACH|Network is unreachable|failure in name resolution|(?:n't|not|to) connect|tunnel.*403|403.*(?:proxy|CONNECT)|sandbox does not allow/i;

export function confinementOf({ profile, capabilities, allow }: ShellOptions): Confinement {
  const net = profile !== 'read-only' && (capabilities?.net ?? true);
  const network =
    net === true
      ? ''
      : net
        ? `The network has only ${net.hosts.join(', ')}, over HTTP and HTTPS.`
        : 'There is no network but its own loopback.';
  const hasProfile = profile !== 'unrestricted';
  const writable = capabilities?.fs
    ? 'some paths'
    : [...(profile === 'workspace' ? ['the workspace'] : []), ...(allow?.write ?? []), 'a private /tmp'].join(', ');
  const files = hasProfile || capabilities?.fs ? `Commands run in a sandbox, and can write only to ${writable}.` : '';
  const secrets =
    hasProfile &&
    "git's config and hooks are read-only. The user's credentials, sockets and processes are out of reach.";
  const refusals: [applies: unknown, sign: RegExp, line: string][] = [
    [files, WRITE, 'refuses writes there. The user can allow them with --allow-write PATH (allow.write)'],
    [
      network,
      NETWORK,
      `limits the network. The user can change that with ${profile === 'read-only' ? '--profile workspace' : '--net HOST,... (capabilities.net)'}`,
    ],
    [hasProfile, SOCKET, "blocks the user's sockets. The user can allow one with --allow-socket PATH (allow.sockets)"],
    [hasProfile, CREDENTIAL, 'hides credentials. The user can show some with --allow-read PATH (allow.read)'],
    [
      hasProfile,
      VARIABLE,
      'withholds variables that look like credentials. The user can pass one with --allow-env NAME (allow.env)',
    ],
  ];
  return {
    description: [files, secrets, network].filter(Boolean).join(' '),
    explain(output, failed) {
      // A script often carries on after a failed write and exits with 0, so a refused write is explained whatever the
      // status.
      const [, , line] =
        refusals.find(([applies, sign]) => applies && (failed || sign === WRITE) && sign.test(output)) ?? [];
      return line && `[the sandbox ${line}]`;
    },
  };
}
