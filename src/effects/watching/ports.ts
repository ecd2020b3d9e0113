import { readdirSync, readlinkSync } from 'node:fs';
import { quietly } from '../errors.ts';
import { readProc } from '../processes/proc-files.ts';

const LISTEN = '0A';

/** The inode of each socket that a process has, by descriptor. */
export function socketsOf(pid: number): Map<number, string> {
  const fds = quietly(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  return new Map(
    fds.flatMap((fd) => {
      const inode = /^socket:\[(\d+)/.exec(quietly(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? '')?.[1];
      return inode ? [[Number(fd), inode] as const] : [];
    }),
  );
}

/** The TCP sockets of the network that a process is in, by inode. Each is the port that it listens on, or 0. */
function tcpSockets(pid: number): Map<string, number> {
  const rows = ['tcp', 'tcp6'].flatMap((table) => (readProc(`${pid}/net/${table}`) ?? '').split('\n').slice(1, -1));
  return new Map(
    rows.map((row) => {
      const [, local = '', , state, , , , , , inode = ''] = row.trim().split(/\s+/);
      return [inode, state === LISTEN ? Number.parseInt(local.split(':')[1] as string, 16) : 0];
    }),
  );
}

/** Reading the table takes the kernel a millisecond or more, so one look at a tree reads it once, and only if need be. */
export function tcpTable(): (pid: number, fd: number, inode: string) => number | undefined {
  let table: Map<string, number> | undefined;
  return (pid, fd, inode) => {
    // The descriptor on which each bash of ours has its socket to the host, which is no port of the command's.
    if (fd === 187) return undefined;
    if (!table?.size) table = tcpSockets(pid);
    return table.get(inode);
  };
}

export const portsOf = (pid: number, lookUp: ReturnType<typeof tcpTable>, sockets = socketsOf(pid)): number[] => [
  ...new Set([...sockets].flatMap(([fd, inode]) => lookUp(pid, fd, inode) || [])),
];
