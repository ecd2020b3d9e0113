import { lstatSync, readlinkSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { commonHosts } from './hosts.ts';

/** What a turn may do. An omitted key adds no restriction. */
export interface Capabilities {
  /** Programs by name as written. A non-empty list restricts the first argument. ral only. */
  readonly exec?: Readonly<Record<string, readonly string[]>>;
  /** The paths beneath which files may be read or written. A missing list is empty. */
  readonly fs?: { readonly read?: readonly string[]; readonly write?: readonly string[] };
  /** With `hosts`, only HTTP and HTTPS to those: `name`, `*.name` or an address, each with or without `:port`. */
  readonly net?: boolean | { readonly hosts: readonly string[] };
}

/** What a profile keeps from commands, within what they are otherwise granted. Paths are physical. */
export interface Protections {
  /** These cannot be read, but for what is `shown` beneath them. */
  readonly hidden: readonly string[];
  readonly shown: readonly string[];
  /** These are read without the lines that match. */
  readonly redacted: ReadonlyMap<string, RegExp>;
  /** These cannot be changed. */
  readonly guarded: readonly string[];
  /** The only sockets of the host's that can be reached. */
  readonly sockets: readonly string[];
}

export type Access = 'read' | 'write';

const MOST_LINKS = 40;

function linkTarget(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Resolves `..` and links as the kernel would. Unlike `realpath`, it also serves for what does not exist yet. `root` is the host's name for the `/` that is meant. */
export function physicalPath(path: string, cwd: string, root = ''): string {
  const pending = (isAbsolute(path) ? path : `${cwd}/${path}`).split('/').reverse();
  let resolved = '/';
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === '' || name === '.') continue;
    const next = name === '..' ? dirname(resolved) : `${resolved === '/' ? '' : resolved}/${name}`;
    const target = linkTarget(root + next);
    if (target === undefined) resolved = next;
    else {
      if (++links > MOST_LINKS) throw Object.assign(new Error('ELOOP'), { code: 'ELOOP' });
      if (isAbsolute(target)) resolved = '/';
      pending.push(...target.split('/').reverse());
    }
  }
  return resolved;
}

export const isBeneath = (path: string, root: string): boolean =>
  root === '/' || path === root || path.startsWith(`${root}/`);

function commonPaths(outer: readonly string[] | undefined, inner: readonly string[]): string[] {
  if (!outer) return [...inner];
  const within = (paths: readonly string[], roots: readonly string[]): string[] =>
    paths.filter((path) => roots.some((root) => isBeneath(path, root)));
  return [...new Set([...within(inner, outer), ...within(outer, inner)])];
}

type Programs = ReadonlyMap<string, readonly string[]>;

function commonPrograms(outer: Programs | undefined, inner: Programs): Programs {
  const common = new Map<string, readonly string[]>();
  for (const [name, innerArgs] of inner) {
    const outerArgs = outer ? outer.get(name) : [];
    if (!outerArgs) continue;
    if (outerArgs.length === 0 || innerArgs.length === 0) common.set(name, [...outerArgs, ...innerArgs]);
    else {
      // An empty list would mean any argument, so with none in common the program goes.
      const both = innerArgs.filter((arg) => outerArgs.includes(arg));
      if (both.length > 0) common.set(name, both);
    }
  }
  return common;
}

function commonNetwork(outer: Grant['net'], inner: NonNullable<Capabilities['net']>): Grant['net'] {
  if (typeof inner === 'boolean' || !outer) return inner && outer;
  return commonHosts(outer === true ? ['*'] : outer, inner.hosts);
}

/** The intersection of every enclosing set of capabilities. The only way to make another is to narrow it. */
export class Grant {
  static readonly ambient = new Grant(undefined, undefined, true, undefined);

  readonly exec: Programs | undefined;
  /** Physical paths. */
  readonly fs: Readonly<Record<Access, readonly string[]>> | undefined;
  /** A list has the hosts that may be reached. */
  readonly net: boolean | readonly string[];
  readonly protections: Protections | undefined;
  #confinement: string | undefined;

  private constructor(exec: Grant['exec'], fs: Grant['fs'], net: Grant['net'], protections: Grant['protections']) {
    this.protections = protections;
    this.exec = exec;
    this.fs = fs;
    this.net = net;
  }

  get limitsPrograms(): boolean {
    return this.exec !== undefined;
  }

  /** Programs under it need the operating system's sandbox. */
  get confines(): boolean {
    return this.fs !== undefined || this.net !== true;
  }

  /** The same for two grants of one shell exactly when they call for the same sandbox. */
  get confinement(): string {
    this.#confinement ??= JSON.stringify([this.net, this.fs?.read.toSorted(), this.fs?.write.toSorted()]);
    return this.#confinement;
  }

  /** Whether it allows less than the grant that it was narrowed from. */
  isStricterThan(outer: Grant): boolean {
    const programs = ({ exec }: Grant): string => JSON.stringify(exec && [...exec].sort());
    return this !== outer && (this.confinement !== outer.confinement || programs(this) !== programs(outer));
  }

  protecting(protections: Protections): Grant {
    return new Grant(this.exec, this.fs, this.net, protections);
  }

  narrow(capabilities: Capabilities | undefined, cwd: string): Grant {
    if (!capabilities) return this;
    const { exec, fs, net = true } = capabilities;
    const paths = (access: Access): string[] =>
      commonPaths(
        this.fs?.[access],
        (fs?.[access] ?? []).map((path) => physicalPath(path, cwd)),
      );
    return new Grant(
      exec ? commonPrograms(this.exec, new Map(Object.entries(exec))) : this.exec,
      fs ? { read: paths('read'), write: paths('write') } : this.fs,
      commonNetwork(this.net, net),
      this.protections,
    );
  }

  allowsPath(access: Access, physical: string): boolean {
    return !this.fs || physical === '/dev/null' || this.fs[access].some((root) => isBeneath(physical, root));
  }

  allowsProgram(name: string, firstArg: string | undefined): boolean {
    const args = this.exec ? this.exec.get(name) : [];
    return args !== undefined && (args.length === 0 || args.includes(firstArg as string));
  }
}
