import { readlinkSync } from 'node:fs';
import { attempt } from './proc-files.ts';
import { createProcTable } from './proc-table.ts';
import { psTable } from './ps-table.ts';
import type { ProcessTable } from './table.ts';

let procTable: ProcessTable | undefined;

export function tableNamed(name: ProcessTable['name']): ProcessTable {
  if (name === 'ps') return psTable;
  procTable ??= createProcTable();
  return procTable;
}

export const chooseTable = (): ProcessTable =>
  tableNamed(process.platform !== 'linux' || process.env.TURNSCOPE_PROCESS_TABLE === 'ps' ? 'ps' : 'proc');

/** On Linux even `ps` reads /proc, and the pids in another namespace's are not the ones that we can signal. */
export function requireOwnProc(): void {
  if (process.platform !== 'linux') return;
  const self = attempt(() => readlinkSync('/proc/self'));
  if (self === String(process.pid)) return;
  const problem = self === undefined ? 'does not list this process' : 'belongs to another pid namespace';
  throw new Error(
    `/proc ${problem}, so what a command starts could not be found and stopped; mount one for this namespace, as \`unshare --mount-proc\` does`,
  );
}
