/** `name`, `*.name` or `*`, or an address with IPv6 in brackets, and then perhaps `:port`. */
export const HOST_PATTERN = /^(\*|(?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i;

function parse(pattern: string): { name: string; port: string | undefined } {
  const [, name = '', port] = HOST_PATTERN.exec(pattern.toLowerCase()) ?? [];
  return { name, port };
}

const covers = (outer: string, inner: string): boolean =>
  outer === inner || (outer.startsWith('*') && inner.endsWith(outer.slice(1)));

export function admitsHost(patterns: readonly string[], host: string, port: number): boolean {
  const wanted = host.includes(':') ? `[${host.toLowerCase()}]` : host.toLowerCase().replace(/\.$/, '');
  return patterns.map(parse).some((each) => covers(each.name, wanted) && Number(each.port ?? port) === port);
}

/** Patterns for exactly the hosts that both lists admit. */
export function commonHosts(outer: readonly string[], inner: readonly string[]): string[] {
  const common = outer.map(parse).flatMap((a) =>
    inner.map(parse).flatMap((b) => {
      const name = covers(a.name, b.name) ? b.name : covers(b.name, a.name) && a.name;
      const port = a.port ?? b.port;
      return name && (b.port ?? port) === port ? `${name}${port ? `:${port}` : ''}` : [];
    }),
  );
  return [...new Set(common)];
}

/** On the sandbox's own loopback. */
export const PROXY_PORT = 39128;
const OWN_HOSTS = 'localhost,127.0.0.1,::1';

/** Sends programs to the proxy, but not for the sandbox's own servers. */
export const PROXY_VARIABLES: Readonly<Record<string, string>> = {
  ...Object.fromEntries(
    ['http', 'https', 'all', 'npm_config', 'npm_config_https']
      .flatMap((use) => [`${use}_proxy`, `${use}_proxy`.toUpperCase()])
      .map((name) => [name, `http://127.0.0.1:${PROXY_PORT}`]),
  ),
  no_proxy: OWN_HOSTS,
  NO_PROXY: OWN_HOSTS,
  NODE_USE_ENV_PROXY: '1',
};
