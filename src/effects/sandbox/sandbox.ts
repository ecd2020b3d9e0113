import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { Backend } from '../backends/backend.ts';
import { quietly } from '../errors.ts';
import { PROXY_VARIABLES } from '../grants/hosts.ts';
import type { Door } from './door.ts';
import {
  type Blueprint,
  covers,
  foundation,
  HOST_TMP,
  identityOf,
  look,
  type Mount,
  mountArguments,
} from './layout.ts';
import type { PrivateTmp } from './private-tmp.ts';
import { Room } from './room.ts';
import { Sentry } from './sentry.ts';
import { socketList } from './sockets.ts';
import { requireSandbox } from './tools.ts';

/**
 * Opening fails if a socket that was to be hidden disappears before bubblewrap mounts over it, so it is tried again.
 */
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
  readonly #sentry: Sentry;
  readonly #pinSentry: Sentry;
  #sockets = '';
  #replaced = false;
  #stopProxy: (() => void) | undefined;

  constructor(backend: Backend, plan: SandboxPlan) {
    this.#backend = backend;
    this.plan = plan;
    this.environment = typeof plan.grant.net === 'object' ? PROXY_VARIABLES : {};
    mkdirSync(`${plan.folder}/drop`, { recursive: true, mode: 0o700 });
    this.#base = foundation(plan);
    const { hidden = [], guarded = [], redacted = new Map() } = plan.grant.protections ?? {};
    this.#sentry = new Sentry([...hidden, ...guarded, ...redacted.keys(), '/run/.']);
    this.#pinSentry = new Sentry([...guarded, ...(plan.grant.fs?.read ?? [])]);
  }

  /** It has gone, or something that it is built on has been replaced, so later commands need another. */
  get isStale(): boolean {
    const { fs } = this.plan.grant;
    const isSame = ({ source, identity }: Mount): boolean => identityOf(look(source)) === identity;
    const lacksSome = fs?.write.some((path) => !this.#base.some(({ source }) => source === path));
    if (!this.#base.every(isSame) || lacksSome || this.#pinSentry.mayHaveChanged())
      this.#replaced ||= String(foundation(this.plan).map(keyOf)) !== String(this.#base.map(keyOf));
    return this.#failed || this.#replaced || !existsSync(this.plan.shared) || this.#room?.isOver === true;
  }

  get isIdle(): boolean {
    return this.#users.size === 0;
  }

  /** Keeps the sandbox from being closed as unused, until `leave` is called with the same object. */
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

  /** Like `door`, but first hides any secrets and sockets that have appeared on the host since the last turn. */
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
    const [earlier, sockets] = [this.#sockets, this.plan.grant.protections ? socketList() : ''];
    this.#sockets = sockets;
    const fresh = this.#sentry.mayHaveChanged() || sockets !== earlier ? this.#newCovers() : [];
    if (fresh.length > 0) await room.cover(fresh);
    return room;
  }

  #mirror(): void {
    const paths = this.#base.map(({ path }) => path);
    if (paths.includes(HOST_TMP)) this.plan.privateTmp?.mirror(paths, this.plan.shared);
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
