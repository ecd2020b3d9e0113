import { lstatSync, readlinkSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';

/** What a turn may do. An omitted key adds no restriction. */
export interface Capabilities {
  /** Programs by name as written. A non-empty list restricts the first argument. ral only. */
  readonly exec?: Readonly<Record<string, readonly string[]>>;
  /** The paths beneath which files may be read or written. A missing list is empty. */
  readonly fs?: { readonly read?: readonly string[]; readonly write?: readonly string[] };
  readonly net?: boolean;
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

/** Resolves `..` and links as the kernel would. Unlike `realpath`, it also serves for what does not exist yet. */
export function physicalPath(path: string, cwd: string): string {
  const pending = (isAbsolute(path) ? path : `${cwd}/${path}`).split('/').reverse();
  let resolved = '/';
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === '' || name === '.') continue;
    const next = name === '..' ? dirname(resolved) : `${resolved === '/' ? '' : resolved}/${name}`;
    const target = linkTarget(next);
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

/** The intersection of every enclosing set of capabilities. The only way to make another is to narrow it. */
export class Grant {
  static readonly ambient = new Grant(undefined, undefined, true);

  readonly exec: Programs | undefined;
  /** Physical paths. */
  readonly fs: Readonly<Record<Access, readonly string[]>> | undefined;
  readonly net: boolean;

  private constructor(exec: Grant['exec'], fs: Grant['fs'], net: boolean) {
    this.exec = exec;
    this.fs = fs;
    this.net = net;
  }

  get limitsPrograms(): boolean {
    return this.exec !== undefined;
  }

  /** Programs under it need the operating system's sandbox. */
  get confines(): boolean {
    return this.fs !== undefined || !this.net;
  }

  /** Whether a program would get the same sandbox under the other. */
  confinesLike(other: Grant): boolean {
    return this.net === other.net && (this.fs === other.fs || JSON.stringify(this.fs) === JSON.stringify(other.fs));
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
      this.net && net,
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
