import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { Backend } from '../backends/backend.ts';
import { quietly } from '../errors.ts';
import { PROXY_VARIABLES } from '../grants/hosts.ts';
import type { Door } from './door.ts';
import { type Blueprint, covers, foundation, HOST_TMP, type Mount, mountArguments } from './layout.ts';
import type { PrivateTmp } from './private-tmp.ts';
import { Room } from './room.ts';
import { requireSandbox } from './tools.ts';

/** Looking for new secrets and sockets takes at most this share of the time. */
const LOOKING_SHARE = 1 / 10;
/** A socket can go between the look and the mount. */
const MOST_TRIES = 3;

const keyOf = ({ path, identity }: Mount): string => `${identity} ${path}`;

export interface SandboxPlan extends Blueprint {
  readonly privateTmp: PrivateTmp | undefined;
  readonly cwd: string;
  readonly graceMs: number;
}

/** Where the commands of one shell and grant run. They share its /tmp, its processes and its loopback. */
export class Sandbox {
  readonly plan: SandboxPlan;
  /** What its programs get besides their own. */
  readonly environment: Readonly<Record<string, string>>;
  readonly #users = new Set<object>();
  readonly #backend: Backend;
  readonly #base: readonly Mount[];
  readonly #covered = new Set<string>();
  #room: Room | undefined;
  #ready: Promise<Room> | undefined;
  #failed = false;
  #nextLookAt = 0;
  #stopProxy: (() => void) | undefined;

  constructor(backend: Backend, plan: SandboxPlan) {
    this.#backend = backend;
    this.plan = plan;
    this.environment = typeof plan.grant.net === 'object' ? PROXY_VARIABLES : {};
    mkdirSync(`${plan.folder}/drop`, { recursive: true, mode: 0o700 });
    this.#base = foundation(plan);
  }

  /** It has gone, or something that it is built on has been replaced, so later commands need another. */
  get isStale(): boolean {
    return (
      this.#failed ||
      this.#room?.isOver === true ||
      String(foundation(this.plan).map(keyOf)) !== String(this.#base.map(keyOf))
    );
  }

  get isIdle(): boolean {
    return this.#users.size === 0;
  }

  /** It stays open for a user until that leaves. */
  enter(user: object): void {
    this.#users.add(user);
  }

  leave(user: object): void {
    this.#users.delete(user);
  }

  /** Opens it if need be. */
  async door(): Promise<Door> {
    return (await (this.#ready ?? this.#await(this.#open()))).door;
  }

  /** The same, once it has caught up with the host's new files. */
  async freshDoor(): Promise<Door> {
    if (this.#ready) this.#await(this.#ready.then((room) => this.#refresh(room)));
    return this.door();
  }

  /** Lets what is in it outlive the shell. */
  keep(): void {
    this.#room?.keep();
  }

  async close(): Promise<void> {
    await this.#ready?.catch(() => {});
    this.#stopProxy?.();
    await this.#room?.close();
  }

  #await(ready: Promise<Room>): Promise<Room> {
    this.#ready = ready;
    ready.catch(() => {
      this.#failed = true;
    });
    return ready;
  }

  async #open(): Promise<Room> {
    const { plan } = this;
    const { net } = plan.grant;
    for (let tries = 1; !this.#room; tries++) {
      this.#covered.clear();
      const mounts = mountArguments(plan, this.#base, this.#newCovers(), plan.cwd);
      const opening = Room.open(this.#backend, requireSandbox(), {
        mounts,
        ownNetwork: net !== true,
        graceMs: plan.graceMs,
      });
      this.#room = await (tries < MOST_TRIES ? opening.catch(() => undefined) : opening);
    }
    this.#mirror();
    if (typeof net === 'object') this.#stopProxy = await (await import('./proxy.ts')).openProxy(this.#room.door, net);
    return this.#room;
  }

  async #refresh(room: Room): Promise<Room> {
    this.#mirror();
    const startedAt = performance.now();
    if (startedAt < this.#nextLookAt) return room;
    const fresh = this.#newCovers();
    this.#nextLookAt = startedAt + (performance.now() - startedAt) / LOOKING_SHARE;
    if (fresh.length > 0) await room.cover(fresh);
    return room;
  }

  #mirror(): void {
    const paths = this.#base.map(({ path }) => path);
    if (paths.includes(HOST_TMP)) this.plan.privateTmp?.mirror(paths);
  }

  #newCovers(): Mount[] {
    const { grant, folder } = this.plan;
    const fresh = covers(this.plan, this.#base).filter((mount) => !this.#covered.has(keyOf(mount)));
    for (const mount of fresh) this.#covered.add(keyOf(mount));
    for (const [index, [path, lines]] of [...(grant.protections?.redacted ?? [])].entries()) {
      const copy = `${folder}/redacted-${index}`;
      if (fresh.some(({ source }) => source === copy))
        writeFileSync(copy, (quietly(() => readFileSync(path, 'utf8')) ?? '').replace(lines, ''), { mode: 0o600 });
    }
    return fresh;
  }
}
