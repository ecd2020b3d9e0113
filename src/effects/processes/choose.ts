import { createProcTable, hasProc } from './proc-table.ts';
import { psTable } from './ps-table.ts';
import type { ProcessTable } from './table.ts';

let procTable: ProcessTable | undefined;

export function chooseTable(): ProcessTable {
  if (process.env.TURNSCOPE_PROCESS_TABLE === 'ps' || !hasProc()) return psTable;
  procTable ??= createProcTable();
  return procTable;
}
