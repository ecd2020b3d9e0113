import { lstatSync, readdirSync, readlinkSync } from 'node:fs';

const OWNER_MAY_WRITE = 0o200;

function openFiles(pid: number | 'self'): { fd: number; target: string; writes: boolean }[] {
  const folder = `/proc/${pid}/fd`;
  const describe = (name: string) => {
    const [target, { mode }] = [readlinkSync(`${folder}/${name}`), lstatSync(`${folder}/${name}`)];
    return { fd: Number(name), target, writes: (mode & OWNER_MAY_WRITE) !== 0 };
  };
  const orNone = <Item>(list: () => Item[]): Item[] => {
    try {
      return list();
    } catch {
      return [];
    }
  };
  return orNone(() => readdirSync(folder)).flatMap((name) => orNone(() => [describe(name)]));
}

/**
 * The descriptors above 2 that the caller gave this process, for before it opens any. Node has marked them all
 * close-on-exec, so they are told from its own by kind. Its own are for its event loops: anonymous ones, and pipes of
 * which it has both ends. So has make's job server, but make then has that pipe too.
 */
export function inheritedDescriptors(): number[] {
  const files = openFiles('self');
  const parents = new Set(openFiles(process.ppid).map(({ target }) => target));
  const isNodes = ({ target, writes }: (typeof files)[number]): boolean =>
    target.startsWith('anon_inode:') ||
    (target.startsWith('pipe:') &&
      !parents.has(target) &&
      files.some((other) => other.target === target && other.writes !== writes));
  return files.filter((file) => file.fd > 2 && !isNodes(file)).map(({ fd }) => fd);
}
