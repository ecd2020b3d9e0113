import { readdirSync, readFileSync, statSync } from 'node:fs';
import { quietly } from '../errors.ts';
import { type Grant, isBeneath, physicalPath } from '../grants/grant.ts';

/** Looking up a host or a user goes through these. */
const NAME_SERVICES = ['/run/nscd', '/run/systemd/resolve', '/run/systemd/userdb', '/var/lib/sss/pipes'];

const socketsIn = (folder: string, depth: number): string[] =>
  (quietly(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    return entry.isSocket()
      ? path
      : depth > 0 && entry.isDirectory() && entry.name !== 'udev'
        ? socketsIn(path, depth - 1)
        : [];
  });

/** With the kernel's number for each, so that one which is made anew differs. */
export const socketList = (): string =>
  readFileSync('/proc/net/unix', 'utf8')
    .match(/\d+ \/.*/g)
    ?.join('\n') ?? '';

/**
 * The host's sockets that a grant leaves out of reach. A read-only mount does not stop a connection, so each is covered.
 * The kernel lists those of our network namespace. Others, such as Docker's in a container, are looked for in /run.
 */
export function userSockets({ fs, protections }: Grant): string[] {
  const open = [...NAME_SERVICES, ...(protections?.sockets ?? []), ...(fs?.write ?? [])];
  return [...new Set([...(socketList().match(/\/.*/g) ?? []), ...socketsIn('/run', 1)])].flatMap((named) => {
    const path = quietly(() => statSync(named, { throwIfNoEntry: false }))?.isSocket() && physicalPath(named, '/');
    return path && !open.some((root) => isBeneath(path, root)) ? path : [];
  });
}
