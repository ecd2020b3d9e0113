// What the guardian runs once its host has gone. It is the one place outside the machines that chooses a signal.
import { setTimeout as sleep } from 'node:timers/promises';
import { sendSignal } from '../backends/backend.ts';
import { tableNamed } from '../processes/choose.ts';
import { HeldTree } from '../processes/held-tree.ts';
import { MarkedTree } from '../processes/marked-tree.ts';
import { readHolderTag, type TreeLabel, youngHolderName } from '../processes/marks.ts';
import { listPids, readProc, readRow } from '../processes/proc-files.ts';
import type { ProcessRow } from '../processes/table.ts';
import type { Tree } from '../processes/tree.ts';
import { removeScratch } from '../scratch.ts';
import { readNotes } from './notes.ts';

type Note = ReturnType<typeof readNotes>['trees'][number];

const GRACE_PAUSE_MS = 10;
const LONGEST_KILLING_MS = 5000;
/** A search can miss a process that keeps moving to a new pid, but not this many times in a row. */
const EMPTY_LOOKS = 5;
const NO_LEADER = -1;

/** One search serves all these notes, since each search reads every process. */
function search(notes: readonly Note[], known: readonly ProcessRow[] = []): Tree {
  const table = tableNamed((notes[0] as Note).table);
  const sids = new Set(notes.flatMap(({ sid }) => sid || []));
  const births = new Map([...notes.flatMap(({ strays }) => strays), ...known].map(({ pid, born }) => [pid, born]));
  return new MarkedTree(table, table.scanner(true), NO_LEADER, {
    marks: notes.map(({ mark }) => mark),
    pipeLinks: notes.flatMap(({ pipeLinks }) => pipeLinks),
    knows: ({ pid, born, sid, group }) => sids.has(sid) || sids.has(group) || births.get(pid) === born,
  });
}

async function stop(tree: Tree, graceMs: number): Promise<void> {
  const killAt = performance.now() + graceMs;
  let asked = false;
  for (let emptyLooks = 0; emptyLooks < EMPTY_LOOKS && performance.now() < killAt + LONGEST_KILLING_MS; ) {
    const look = await (async () => tree.look())().catch(() => undefined);
    const members = look?.members ?? [];
    const graceIsOver = performance.now() >= killAt;
    const signals = !asked ? (['SIGTERM', 'SIGCONT'] as const) : graceIsOver ? (['SIGKILL'] as const) : [];
    for (const signal of signals) for (const { pid } of members) sendSignal({ pid }, signal);
    asked ||= members.length > 0;
    emptyLooks = look && !look.unsure && members.length === 0 ? emptyLooks + 1 : 0;
    await sleep(graceIsOver || members.length === 0 ? tree.pauseMs : GRACE_PAUSE_MS);
  }
}

const labelOf = (pid: number, mark: string): TreeLabel | undefined =>
  readHolderTag(readProc(`${pid}/cmdline`)?.split('\0').at(-2) ?? '', mark);

/** Those of the host that made this mark. A holder has its label only once it is some milliseconds old. */
async function findHolders(mark: string): Promise<(TreeLabel & { pid: number })[]> {
  if (process.platform !== 'linux') return [];
  // In the middle of its `execve` it has the new name, and no command line yet.
  const isYoung = (pid: number): boolean => {
    const name = readRow(pid)?.name;
    return name === youngHolderName(mark) || (name === 'cat' && readProc(`${pid}/cmdline`) === '');
  };
  for (let tries = 0; tries < 100 && listPids().some(isYoung); tries++) await sleep(GRACE_PAUSE_MS);
  return listPids().flatMap((pid) => {
    const label = labelOf(pid, mark);
    return label ? { ...label, pid } : [];
  });
}

async function sweep(): Promise<void> {
  const { trees, folders, mark } = readNotes(process.env);
  const holders = await findHolders(mark);
  const stopping = holders.map(async ({ pid, ...label }) => {
    const note: Note = { table: 'proc', sid: 0, pipeLinks: [], strays: [], ...label };
    const holder = { pid, isAlive: () => readRow(pid) !== undefined };
    await stop(new HeldTree(holder, undefined, (known) => search([note], known)), label.graceMs);
    if (labelOf(pid, mark)) sendSignal({ pid }, 'SIGKILL');
  });
  const held = new Set(holders.map((holder) => holder.mark));
  const unheld = new Map<string, Note[]>();
  for (const note of trees.filter((each) => !held.has(each.mark))) {
    const kind = `${note.table} ${note.graceMs}`;
    unheld.set(kind, [...(unheld.get(kind) ?? []), note]);
  }
  for (const notes of unheld.values()) stopping.push(stop(search(notes), (notes[0] as Note).graceMs));
  await Promise.allSettled(stopping);

  for (const prefix of folders) removeScratch(prefix);
}

for (const signal of ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM']) process.on(signal, () => {});
void sweep();
