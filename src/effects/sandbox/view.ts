import { type Grant, isBeneath, physicalPath } from '../grants/grant.ts';
import { HOST_TMP } from './layout.ts';

/** The files as a sandbox has them, for code that runs in the host on a confined task's behalf. */
export class View {
  static readonly host = new View('', undefined);

  readonly root: string;
  readonly #fs: string;

  /** `root` is the host's name for the sandbox's `/`. */
  constructor(root: string, grant: Grant | undefined) {
    this.root = root;
    this.#fs = JSON.stringify(grant?.fs ?? null);
  }

  physical(path: string, cwd: string): string {
    return physicalPath(path, cwd, this.root);
  }

  /** The path by which the host reaches a file of the sandbox's. The argument must have no links or `..` in it. */
  hostName(physical: string): string {
    return this.root + physical;
  }

  /** The same for any absolute path. */
  find(path: string): string {
    return this.root ? this.hostName(this.physical(path, '/')) : path;
  }

  /** The sandbox's temporary folders come with its grant, and not with a narrower one. */
  allows(grant: Grant, access: 'read' | 'write', physical: string): boolean {
    const original = isBeneath(physical, HOST_TMP) ? `/tmp${physical.slice(HOST_TMP.length)}` : physical;
    const isTemporary = this.root !== '' && ['/tmp', '/dev/shm'].some((folder) => isBeneath(physical, folder));
    return grant.allowsPath(access, original) || (isTemporary && JSON.stringify(grant.fs) === this.#fs);
  }
}
