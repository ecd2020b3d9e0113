import type { Backend } from '../backends/backend.ts';
import { type Grant, physicalPath } from '../grants/grant.ts';
import { removeTree, type Scratch } from '../scratch.ts';
import { isVisible } from './layout.ts';
import { PrivateTmp } from './private-tmp.ts';
import { Sandbox } from './sandbox.ts';
import { requireSandbox } from './tools.ts';

/**
 * How many unused sandboxes stay open. Without a bound, a script that makes a grant for each file would open thousands.
 */
const MOST_IDLE = 8;

/** The sandboxes of one shell and its forks: one for each grant, opened when it is first needed. */
export class Sandboxes {
  readonly #backend: Backend;
  readonly #scratch: Scratch;
  readonly #graceMs: number;
  /** Least recently used first. */
  readonly #current = new Map<string, Sandbox>();
  readonly #open = new Set<Sandbox>();
  /** Grants that differ only in the network share one. */
  readonly #tmps = new Map<string, PrivateTmp>();
  readonly #closing = new Set<Promise<void>>();
  #serial = 0;

  constructor(backend: Backend, scratch: Scratch, graceMs: number) {
    this.#backend = backend;
    this.#scratch = scratch;
    this.#graceMs = graceMs;
  }

  /** Throws when the grant cannot be enforced. `files` must be readable in it, and `cwd` must be there. */
  for(grant: Grant, cwd: string, files: readonly string[] = []): Sandbox {
    requireSandbox();
    const seesAll = isVisible(grant, '/');
    const extraFiles = seesAll
      ? []
      : files.map((path) => physicalPath(path, cwd)).filter((path) => !isVisible(grant, path));
    const place = seesAll ? '/' : physicalPath(cwd, '/');
    const key = JSON.stringify([grant.confinement, extraFiles, isVisible(grant, place) || place]);
    const known = this.#current.get(key);
    const sandbox = known && !known.isStale ? known : this.#make(grant, place, extraFiles);
    this.#current.delete(key);
    this.#current.set(key, sandbox);
    if (sandbox !== known) this.#prune(sandbox);
    return sandbox;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#closing, ...[...this.#open].map((sandbox) => sandbox.close())]);
  }

  #make(grant: Grant, cwd: string, extraFiles: readonly string[]): Sandbox {
    const scratch = physicalPath(this.#scratch.directory(), '/');
    const privateTmp =
      grant.protections && !grant.allowsPath('write', '/tmp') ? this.#tmpFor(grant, scratch) : undefined;
    const folder = `${scratch}/sandbox-${++this.#serial}`;
    const [secluded, shared] = [physicalPath(this.#scratch.secluded(), '/'), physicalPath(this.#scratch.shared(), '/')];
    const places = { secluded, shared, folder, tmp: privateTmp?.path };
    const plan = { grant, cwd, extraFiles, privateTmp, graceMs: this.#graceMs, ...places };
    const sandbox = new Sandbox(this.#backend, plan);
    this.#open.add(sandbox);
    return sandbox;
  }

  #tmpFor({ fs }: Grant, scratch: string): PrivateTmp {
    const key = JSON.stringify(fs);
    const known = this.#tmps.get(key);
    const tmp = known && this.#scratch.has(known.path) ? known : new PrivateTmp(`${scratch}/tmp-${++this.#serial}`);
    this.#tmps.set(key, tmp);
    return tmp;
  }

  #prune(spared: Sandbox): void {
    const recent = [...this.#current.values()].slice(-MOST_IDLE);
    for (const sandbox of this.#open) {
      if (sandbox === spared || !sandbox.isIdle || recent.includes(sandbox)) continue;
      this.#open.delete(sandbox);
      for (const [key, current] of this.#current) if (current === sandbox) this.#current.delete(key);
      const closing = sandbox.close().then(() => removeTree(sandbox.plan.folder));
      this.#closing.add(closing);
      void closing.then(() => this.#closing.delete(closing));
    }
  }
}
