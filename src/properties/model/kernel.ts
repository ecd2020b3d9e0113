import type { ChildCommand, SurveyTime } from '../../machines/commands.ts';
import type { EffectEvent, Member, UntimedEvent } from '../../machines/events.ts';
import type { Id } from '../../machines/ids.ts';
import type { Breach } from '../invariant.ts';
import type { Behaviour, ModelProgram } from './scenario.ts';

interface Process {
  readonly life: 'unborn' | 'running' | 'stopped' | 'dead';
  /** A signal that will end it once it runs. */
  readonly doom: 'SIGINT' | 'SIGTERM' | 'SIGKILL' | null;
  readonly grouped: boolean;
  readonly stops: number;
  readonly hasWritten: boolean;
}

/** One child's processes and pipe, and the effects that serve it. */
export interface Tree {
  readonly id: Id;
  readonly pid: number;
  readonly spawn: 'no' | 'asked' | 'done';
  readonly leader: Process;
  readonly descendant: Process;
  readonly reaped: boolean;
  /** A stop or a continue that the engine has not been told of. */
  readonly unreported: 'child.stopped' | 'child.continued' | null;
  /** Bytes in the pipe from before the leader's exit. */
  readonly unread: boolean;
  readonly survey: SurveyTime | null;
  /** A survey is taken at one moment and delivered at a later one. */
  readonly sighting: Member[] | null;
  /** It was a job, and the terminal was taken from it. */
  readonly background: boolean;
  readonly classified: boolean;
  readonly draining: boolean;
  /** The engine has let go of it. */
  readonly over: boolean;
}

/** One thing that can happen next. A fair move cannot be put off for ever. */
export interface Change<State> {
  readonly next: State;
  readonly fair: boolean;
  readonly event?: UntimedEvent | undefined;
  readonly breach?: Breach | undefined;
  /** For the story, when the engine does not see it. */
  readonly unseen?: string | undefined;
}

const UNBORN: Process = { life: 'unborn', doom: null, grouped: true, stops: 0, hasWritten: false };
const DEAD: Process = { ...UNBORN, life: 'dead' };
const SIGNAL_NUMBERS = { SIGINT: 2, SIGKILL: 9, SIGTERM: 15 };

export const newTree = (id: Id, pid: number): Tree => ({
  id,
  pid,
  spawn: 'no',
  leader: UNBORN,
  descendant: UNBORN,
  reaped: false,
  unreported: null,
  unread: false,
  survey: null,
  sighting: null,
  background: false,
  classified: false,
  draining: false,
  over: false,
});

export const isAlive = ({ life }: Process): boolean => life === 'running' || life === 'stopped';

export const livePids = (tree: Tree): number[] =>
  [tree.leader, tree.descendant].flatMap((process, index) => (isAlive(process) ? [tree.pid + index] : []));

function signalled(process: Process, signal: string, { ignores }: Behaviour = {}): Process {
  if (!isAlive(process)) return process;
  if (signal === 'SIGCONT') return { ...process, life: 'running' };
  if (signal === 'SIGKILL') return { ...process, life: 'running', doom: signal };
  const polite = signal as 'SIGINT' | 'SIGTERM';
  return ignores?.includes(polite) ? process : { ...process, doom: process.doom ?? polite };
}

function deliver(tree: Tree, program: ModelProgram, signal: string, group: number | null, pids: number[]): Tree {
  const hit = (process: Process, pid: number): boolean => pids.includes(pid) || (group === tree.pid && process.grouped);
  const leader = hit(tree.leader, tree.pid) ? signalled(tree.leader, signal, program.leader) : tree.leader;
  const descendant = hit(tree.descendant, tree.pid + 1)
    ? signalled(tree.descendant, signal, program.descendant)
    : tree.descendant;
  const resumed = program.terminal && tree.leader.life === 'stopped' && leader.life === 'running';
  return { ...tree, leader, descendant, unreported: resumed ? 'child.continued' : tree.unreported };
}

export function obey(tree: Tree, program: ModelProgram, command: ChildCommand): Tree {
  switch (command.type) {
    case 'spawn':
      return { ...tree, spawn: 'asked' };
    case 'survey':
      return { ...tree, survey: command.when, sighting: null };
    case 'signal':
      return command.signals.reduce(
        (next, signal) => deliver(next, program, signal, command.group, command.pids),
        tree,
      );
    case 'takeTerminal':
    case 'lendTerminal':
      return { ...tree, background: command.type === 'takeTerminal' };
    case 'classify':
      return { ...tree, classified: true };
    case 'drain':
      return { ...tree, draining: true };
    case 'dispose':
    case 'letGo':
      return { ...tree, over: true, survey: null, sighting: null, unreported: null };
  }
}

/** What one process may do. Before `released`, the leader only waits in the prelude. */
export function processChanges(
  tree: Tree,
  role: 'leader' | 'descendant',
  program: ModelProgram,
  released: boolean,
): Change<Tree>[] {
  const process = tree[role];
  const behaviour = program[role] ?? {};
  if (process.life !== 'running') return [];
  const changes: Change<Tree>[] = [];
  const pid = role === 'leader' ? tree.pid : tree.pid + 1;
  const may = (unseen: string, next: Process, rest?: Partial<Tree>, fair = false): void => {
    changes.push({ next: { ...tree, [role]: next, ...rest }, fair, unseen: `pid ${pid} ${unseen}` });
  };

  if (process.doom && !behaviour.unkillable) {
    may(`dies of ${process.doom}`, { ...DEAD, doom: role === 'leader' ? process.doom : null }, undefined, true);
  }
  if (!released) return changes;
  if (!behaviour.runsForever && (!process.doom || behaviour.unkillable)) may('exits', DEAD);
  if (process.doom === 'SIGKILL') return changes;
  if (behaviour.writes && !process.hasWritten) {
    may('writes', { ...process, hasWritten: true }, { unread: tree.unread || isAlive(tree.leader) });
  }
  if (process.stops < Number(behaviour.stops ?? 0)) {
    const unreported = role === 'leader' && program.terminal ? 'child.stopped' : tree.unreported;
    may('stops', { ...process, life: 'stopped', stops: process.stops + 1 }, { unreported });
  }
  if (behaviour.leavesGroup && role === 'descendant' && process.grouped)
    may('leaves the group', { ...process, grouped: false });
  if (role === 'leader' && program.descendant && tree.descendant.life === 'unborn') {
    may(`starts pid ${pid + 1}`, process, { descendant: { ...UNBORN, life: 'running' } });
  }
  if (role === 'leader' && program.terminal && !tree.background && !process.doom) {
    const { leader, descendant } = deliver(tree, program, 'SIGINT', tree.pid, []);
    if (leader.doom) may("gets the terminal's Ctrl-C", leader, { descendant });
  }
  return changes;
}

/** What the effects may report. */
export function reports(tree: Tree, program: ModelProgram): Change<Tree>[] {
  const { id, pid, leader, descendant, sighting } = tree;
  const changes: Change<Tree>[] = [];
  const report = (event: EffectEvent, rest: Partial<Tree>): void => {
    changes.push({ next: { ...tree, ...rest }, fair: true, event });
  };

  if (tree.spawn === 'asked') {
    const terminal = program.terminal ?? false;
    report({ type: 'child.spawned', id, pid, terminal }, { spawn: 'done', leader: { ...UNBORN, life: 'running' } });
    if (program.mayFailToStart) report({ type: 'child.failed', id }, { spawn: 'no' });
  }
  if (leader.life === 'dead' && !tree.reaped) {
    const exit = { status: leader.doom ? 128 + SIGNAL_NUMBERS[leader.doom] : 0, signal: leader.doom };
    report({ type: 'child.exited', id, exit }, { reaped: true, leader: DEAD, unreported: null });
  } else if (tree.unreported) report({ type: tree.unreported, id }, { unreported: null });
  if (tree.draining) report({ type: 'child.drained', id }, { draining: false, unread: false });

  if (sighting) report({ type: 'child.surveyed', id, members: sighting }, { survey: null, sighting: null });
  else if (tree.survey && (tree.survey !== 'shrunk' || !isAlive(descendant))) {
    const members = isAlive(descendant) ? [{ pid: pid + 1, name: 'descendant', grouped: descendant.grouped }] : [];
    // A busy tree may never fall quiet.
    const fair = tree.survey !== 'quiet' || members.length === 0;
    changes.push({ next: { ...tree, sighting: members }, fair, unseen: `the process table is read for ${id}` });
  }
  return changes;
}

export function treeChanges(tree: Tree, program: ModelProgram, released: boolean): Change<Tree>[] {
  if (tree.over) return [];
  return [
    ...reports(tree, program),
    ...processChanges(tree, 'leader', program, released),
    ...processChanges(tree, 'descendant', program, released),
  ];
}
