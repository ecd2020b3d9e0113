import { chmodSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { quietly } from '../errors.ts';
import { HOST_TMP, look } from './layout.ts';
import { Sentry } from './sentry.ts';

/**
 * A sandbox's own /tmp. What the host has in its /tmp is linked into it, through a read-only mount. So a command can
 * read that, fails aloud if it writes to it, and removes only the link.
 */
export class PrivateTmp {
  readonly path: string;
  readonly #linked = new Set<string>();
  readonly #sentry = new Sentry(['/tmp/.']);

  constructor(path: string) {
    this.path = path;
    mkdirSync(path);
    chmodSync(path, 0o1777);
  }

  /**
   * Links what is new. `mounted` are the paths that the sandbox has in place of a link. The link that leads to `needed` is
   * put back if a command has removed it.
   */
  mirror(mounted: readonly string[], needed: string): void {
    const names = this.#sentry.mayHaveChanged() ? readdirSync('/tmp') : [];
    const lost = /^\/tmp\/([^/]+)/
      .exec(needed)
      ?.slice(1)
      .filter((name) => !look(`${this.path}/${name}`));
    for (const name of [...names.filter((each) => !this.#linked.has(each)), ...(lost ?? [])]) {
      if (/^(?:tmux-\d|\.X|\.s\.PGSQL)/.test(name) || mounted.includes(`/tmp/${name}`)) continue;
      this.#linked.add(name);
      quietly(() => symlinkSync(`${HOST_TMP}/${name}`, `${this.path}/${name}`));
    }
  }
}
