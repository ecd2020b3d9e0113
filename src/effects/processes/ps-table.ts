import { basename } from 'node:path';
import { withExeca } from '../execa.ts';
import { readMarks } from './marks.ts';
import type { ProcessRow, ProcessTable, Sighting } from './table.ts';

/** BSD syntax, which macOS and procps share. `e` appends the environment to the command. */
const PS_ARGUMENTS = ['axeww', '-o', 'pid=,ppid=,pgid=,stat=,lstart=,command='];

const LINE = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+((?:\S+\s+){4}\d{4})\s+(\S*)(.*)$/;

export const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin';

export function parsePs(listing: string): Sighting {
  const rows: ProcessRow[] = [];
  const environments = new Map<number, string>();
  for (const line of listing.split('\n')) {
    const [, pid, parent, group, state = '', born = '', command = '', rest = ''] = LINE.exec(line) ?? [];
    if (!pid || /^Z(?!.*l)/.test(state)) continue;
    rows.push({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      // macOS does not show session ids.
      session: Number(group),
      name: basename(command),
      runnable: /^[RDU]/.test(state),
      born,
    });
    environments.set(Number(pid), rest);
  }
  return {
    rows,
    reused: true,
    carries: ({ pid }, { mark }) => readMarks(environments.get(pid) ?? '', mark) === 'ours',
  };
}

async function list(): Promise<Sighting> {
  const options = {
    env: { LC_ALL: 'C', PATH: `${SYSTEM_PATH}:${process.env.PATH ?? ''}` },
    extendEnv: false,
    stdin: 'ignore',
    // Out of the terminal's reach, or a second Ctrl-C would kill the look that serves the first.
    detached: true,
    timeout: 5000,
    maxBuffer: 2 ** 28,
  } as const;
  const { stdout } = await withExeca((execa) => execa('ps', PS_ARGUMENTS, options));
  return parsePs(stdout);
}

let running: Promise<unknown> = Promise.resolve();
let next: Promise<Sighting> | undefined;

/** All who ask while one `ps` runs share the next, which starts after they asked. */
function look(): Promise<Sighting> {
  next ??= running.then(() => {
    next = undefined;
    const listing = list();
    running = listing.catch(() => {});
    return listing;
  });
  return next;
}

/** For systems without /proc. Every look lists every process. */
export const psTable: ProcessTable = { name: 'ps', pauseMs: 10, incremental: false, scanner: () => ({ look }) };
