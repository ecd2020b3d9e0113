import { basename } from 'node:path';
import { sendSignal } from '../backends/backend.ts';
import { requireDescriptors } from '../descriptors.ts';
import { SYSTEM_PATH } from '../paths.ts';
import { readMarks } from './marks.ts';
import type { ProcessRow, ProcessTable, Sighting } from './table.ts';

/** BSD syntax, which macOS and procps share. `e` appends the environment to the command. */
const PS_ARGUMENTS = ['axeww', '-o', 'pid=,ppid=,pgid=,stat=,lstart=,command='];

const LINE = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+((?:\S+\s+){4}\d{4})\s+(\S*)(.*)$/;

const LONGEST_PS_MS = 3000;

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
      // macOS does not show it.
      sid: Number(group),
      name: basename(command),
      runnable: /^[RDU]/.test(state),
      born,
    });
    environments.set(Number(pid), rest);
  }
  return {
    rows,
    reused: true,
    carries: ({ pid }, { marks }) => readMarks(environments.get(pid) ?? '', marks) === 'ours',
  };
}

/** Not through execa, which the guardian would then have to carry. */
function list(): Promise<Sighting> {
  return new Promise<string>((resolve, reject) => {
    requireDescriptors();
    const ps = process.getBuiltinModule('node:child_process').spawn('ps', PS_ARGUMENTS, {
      env: { LC_ALL: 'C', PATH: `${SYSTEM_PATH}:${process.env.PATH ?? ''}` },
      stdio: ['ignore', 'pipe', 'ignore'],
      // Out of the terminal's reach, or a second Ctrl-C would kill the look that serves the first.
      detached: true,
    });
    const timer = setTimeout(() => {
      if (ps.exitCode === null) sendSignal({ group: ps.pid as number }, 'SIGKILL');
      ps.stdout.destroy();
      ps.unref();
      reject(new Error('ps did not answer'));
    }, LONGEST_PS_MS);
    let listing = '';
    ps.stdout?.setEncoding('utf8').on('data', (text: string) => {
      listing += text;
    });
    ps.on('error', reject).on('close', (status) => {
      clearTimeout(timer);
      if (status === 0) resolve(listing);
      else reject(new Error('ps failed'));
    });
  }).then(parsePs);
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
