import { existsSync, lstatSync, readdirSync, readlinkSync, type Stats, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { quietly } from '../errors.ts';
import { type Grant, isBeneath, physicalPath } from '../grants/grant.ts';
import { userSockets } from './sockets.ts';

/** What a sandbox has of ours lies under /dev, the one place where it can always be mounted. */
export const HOST_TMP = '/dev/host-tmp';
export const OUR_FILES = '/dev/turnscope';
export const RUNTIME_FOLDER = '/dev/runtime';

/** What a program needs in order to start, look up names and check certificates. It is readable under any grant. */
const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32'];
const SYSTEM_FILES =
  'ld.so.cache ld.so.conf ld.so.conf.d alternatives localtime locale.alias terminfo resolv.conf hosts nsswitch.conf ssl/certs ssl/openssl.cnf pki/ca-trust pki/tls/certs'
    .split(' ')
    .map((name) => `/etc/${name}`);
const ACCELERATORS = /^(?:kvm|dri|kfd|dxg|accel|nvidia.*)$/;

/** One mount. `source` is the host's path, and `path` is where a command sees it. */
export interface Mount {
  readonly kind: 'write' | 'read' | 'hide';
  readonly path: string;
  readonly source: string;
  readonly isFolder: boolean;
  /** Differs once the host's file has been replaced, which takes the mount away. */
  readonly identity: string;
}

/** What a sandbox is made from. */
export interface Blueprint {
  readonly grant: Grant;
  /** A script or a program that it must read although the grant does not list it. */
  readonly extraFiles: readonly string[];
  /** The host's folder that is its /tmp, if it has its own. */
  readonly tmp: string | undefined;
  /** The host's folder that it sees as OUR_FILES. */
  readonly folder: string;
  /** The folder with the temporary files of the user's shells. It is hidden, except for this shell's `shared` one. */
  readonly secluded: string;
  readonly shared: string;
}

export const isVisible = (grant: Grant, physical: string): boolean =>
  !grant.fs || [...SYSTEM_FOLDERS, ...grant.fs.read, ...grant.fs.write].some((root) => isBeneath(physical, root));

export const look = (path: string): Stats | undefined => quietly(() => lstatSync(path, { throwIfNoEntry: false }));

/**
 * Tells a file from its replacement. A new file often reuses the old inode number, so the time of birth is included.
 */
export const identityOf = (stats: Stats | undefined): string =>
  stats ? `${stats.dev}:${stats.ino}:${stats.birthtimeMs}` : '';

/**
 * One mount, or none if the path is missing or is now a link. Following a link would mount something that was never
 * granted.
 */
function mount(kind: Mount['kind'], path: string, source = path): Mount[] {
  const stats = look(source);
  if (!stats || stats.isSymbolicLink()) return [];
  return [{ kind, path, source, isFolder: stats.isDirectory(), identity: identityOf(stats) }];
}

const isPhysical = (path: string): boolean => physicalPath(path, '/') === path;

const writableRoot = ({ fs }: Grant, path: string): string | undefined =>
  fs?.write.find((root) => isBeneath(path, root));

/**
 * The mounts that give access to the granted paths. If the host replaces one of those paths, the sandbox must be made
 * again.
 */
export function foundation({ grant, extraFiles, tmp, folder }: Blueprint): Mount[] {
  const { read = [], write = ['/'] } = grant.fs ?? {};
  const seesAll = [...read, ...write].includes('/');
  // A folder on the way to a guarded file could be renamed, unless it is a mount too.
  const pinned = (grant.protections?.guarded ?? []).filter(existsSync).flatMap((path) => {
    const [root, above] = [writableRoot(grant, path), [] as string[]];
    for (let up = dirname(path); root && up !== root && isBeneath(up, root); up = dirname(up)) above.push(up);
    return above;
  });
  // The host's own folder in /tmp has to be there for a path inside it to be.
  const inTmp = tmp && seesAll ? write.flatMap((path) => /^\/tmp\/[^/]+(?=\/)/.exec(path) ?? []) : [];
  const readable = [...(seesAll ? read.filter((path) => path === '/') : read), ...inTmp, ...extraFiles];
  return [
    ...[...new Set(readable)]
      .filter((path) => !writableRoot(grant, path) && isPhysical(path))
      .flatMap((path) => mount('read', path)),
    ...[...new Set([...write, ...pinned])].filter(isPhysical).flatMap((path) => mount('write', path)),
    ...(tmp ? mount('write', '/tmp', tmp) : []),
    ...(tmp && seesAll ? mount('read', HOST_TMP, physicalPath('/tmp', '/')) : []),
    ...mount('read', OUR_FILES, folder),
    ...mount('write', `${OUR_FILES}/drop`, `${folder}/drop`),
  ];
}

/**
 * The mounts that hide secrets and sockets, and make guarded files read-only. More can be added while the sandbox runs.
 * `base` is the result of `foundation`.
 */
export function covers({ grant, tmp, folder, secluded }: Blueprint, base: readonly Mount[]): Mount[] {
  const { hidden = [], guarded = [], redacted = new Map() } = grant.protections ?? {};
  const sockets = grant.protections ? userSockets(grant) : [];
  const found = [
    ...guarded
      .filter((path) => look(path))
      .map((path) => physicalPath(path, '/'))
      .filter((path) => writableRoot(grant, path))
      .flatMap((path) => mount('read', path)),
    ...[...hidden, ...sockets, ...(grant.fs ? [secluded] : [])].flatMap((path) => mount('hide', path)),
    ...[...redacted.keys()].flatMap((path, index) =>
      mount('read', path).map((original) => ({ ...original, source: `${folder}/redacted-${index}` })),
    ),
  ].filter(({ path }) => isVisible(grant, path));
  const isOpenAgain = (path: string, above: string): boolean =>
    base.some((root) => isBeneath(root.path, above) && isBeneath(path, root.path));
  const outermost = found.filter(
    ({ path }) =>
      !found.some(
        (other) =>
          other.kind === 'hide' && other.path !== path && isBeneath(path, other.path) && !isOpenAgain(path, other.path),
      ),
  );
  return outermost.flatMap((each) => {
    if (!tmp || !isBeneath(each.path, '/tmp')) return each;
    const isBound = base.some(({ path, source }) => path === source && path !== '/' && isBeneath(each.path, path));
    const isMirrored = each.kind !== 'read' || each.source !== each.path;
    return [
      ...(isBound ? [each] : []),
      ...(isMirrored && base.some(({ path }) => path === HOST_TMP)
        ? [{ ...each, path: HOST_TMP + each.path.slice('/tmp'.length) }]
        : []),
    ];
  });
}

function system(): string[] {
  return [
    ...SYSTEM_FOLDERS.filter(existsSync).flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path],
    ),
    ...SYSTEM_FILES.flatMap((path) => ['--ro-bind-try', path, path]),
  ];
}

/** bubblewrap's arguments for all of it. `cwd` is there even if nothing in it may be read. */
export function mountArguments(
  { grant, secluded, shared }: Blueprint,
  base: readonly Mount[],
  covering: readonly Mount[],
  cwd: string,
): string[] {
  if (!grant.fs) return ['--dev-bind', '/', '/', '--proc', '/proc'];
  const root = base.find(({ path }) => path === '/');
  const hiddenFolders = covering.filter(({ kind, isFolder }) => kind === 'hide' && isFolder).map(({ path }) => path);
  const { shown = [], sockets = [] } = grant.protections ?? {};
  const showing = [...shown, ...sockets]
    .filter((path) => hiddenFolders.some((hidden) => isBeneath(path, hidden)) && quietly(() => statSync(path)))
    .flatMap((path) => mount('read', path, physicalPath(path, '/')));
  const sharing = covering
    .filter(({ source }) => source === secluded)
    .flatMap(({ path }) => mount('read', path + shared.slice(secluded.length), shared));
  const argumentsOf = ({ kind, path, source, isFolder }: Mount): string[] => {
    if (kind !== 'hide') return [kind === 'write' ? '--bind' : '--ro-bind', source, path];
    // To hide a file, /dev/null is mounted over it. The mount forbids devices, so opening the file fails.
    return isFolder ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
  };
  const depth = ({ path }: Mount): number => path.split('/').length;
  const devices = readdirSync('/dev').filter((name) => ACCELERATORS.test(name));
  return [
    ...(root ? argumentsOf(root) : system()),
    ...['--dev', '/dev', '--proc', '/proc', '--tmpfs', '/dev/shm', '--chmod', '1777', '/dev/shm'],
    ...['--tmpfs', RUNTIME_FOLDER, '--chmod', '0700', RUNTIME_FOLDER],
    ...devices.flatMap((name) => ['--dev-bind-try', `/dev/${name}`, `/dev/${name}`]),
    ...[...base, ...covering, ...showing, ...sharing]
      .filter((each) => each.path !== '/')
      .sort((a, b) => depth(a) - depth(b))
      .flatMap(argumentsOf),
    ...(root ? [] : ['--dir', cwd]),
    ...[...hiddenFolders, '/dev', ...(root ? [] : ['/'])].flatMap((path) => ['--remount-ro', path]),
  ];
}
