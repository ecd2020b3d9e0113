import { type Command, isChildCommand } from '../../machines/commands.ts';
import type { Hook, UntimedEvent } from '../../machines/events.ts';
import { type Id, makeId } from '../../machines/ids.ts';
import { type Change, isAlive, livePids, newTree, obey, type Tree, treeChanges } from './kernel.ts';
import type { ModelTurn, Plan } from './scenario.ts';

/** The language and the callbacks of one turn or worker. Like bash, it parses in the process that then runs. */
export interface Task {
  readonly id: Id;
  readonly owner: Id;
  readonly stage: 'idle' | 'asked' | 'parsing' | 'rejecting' | 'compiled' | 'evaluating' | 'evaluated';
  readonly tree: Tree;
  readonly hook: Hook | null;
  readonly nested: 'none' | 'submitted' | 'settled';
  readonly collecting: boolean;
  /** `tree` is now the cleanup's. */
  readonly cleaning: boolean;
  /** It has been told to say when it asks for input, and has not said so yet. */
  readonly mayAsk: boolean;
}

export function newTask(id: Id): Task {
  const serial = Number(id.slice(1));
  const tree = newTree(makeId('child', serial), serial * 100);
  return {
    id,
    owner: id,
    stage: 'idle',
    tree,
    hook: null,
    nested: 'none',
    collecting: false,
    cleaning: false,
    mayAsk: false,
  };
}

function programOf({ id, cleaning }: Task, plan: Plan): ModelTurn {
  const program = plan.programs.get(id) ?? {};
  return cleaning ? { leader: program.cleanup, hooks: program.hooks } : program;
}

export function obeyCommand(task: Task, plan: Plan, command: Command): Task {
  if (command.type === 'settle' && command.id === plan.nested.get(task.id)?.id) return { ...task, nested: 'settled' };
  if (command.id !== task.id && command.id !== task.tree.id) return task;
  switch (command.type) {
    case 'compile':
      return { ...task, stage: 'asked' };
    case 'evaluate':
      return { ...task, stage: 'evaluating' };
    case 'awaitAsking':
      return { ...task, mayAsk: true };
    case 'runHook':
      return { ...task, hook: command.hook };
    case 'handOver':
      return { ...task, owner: command.heir };
    case 'collect':
      return { ...task, collecting: true };
    default:
      return isChildCommand(command) ? { ...task, tree: obey(task.tree, programOf(task, plan), command) } : task;
  }
}

export function taskChanges(task: Task, plan: Plan): Change<Task>[] {
  const { id, stage, tree, hook } = task;
  const program = programOf(task, plan);
  const shields = program.cleanup && true;
  const nested = plan.nested.get(id);
  const released = stage === 'evaluating' || stage === 'evaluated';
  const changes = treeChanges(tree, program, released).map(
    (change): Change<Task> => ({ ...change, next: { ...task, tree: change.next } }),
  );
  const report = (event: UntimedEvent, rest: Partial<Task>, fair = true): void => {
    changes.push({ next: { ...task, ...rest }, fair, event });
  };

  if (stage === 'asked')
    report({ type: 'task.childRequested', id, child: tree.id, name: 'leader' }, { stage: 'parsing' });
  if (stage === 'parsing' && isAlive(tree.leader)) {
    report(
      { type: 'task.compiled', id, shields },
      { stage: 'compiled' },
      !program.leader?.unkillable || !tree.leader.doom,
    );
    if (program.mayBeStatic) {
      const leader = { ...tree.leader, life: 'dead', doom: null } as const;
      const next: Task = { ...task, stage: 'rejecting', tree: { ...tree, leader } };
      changes.push({ next, fair: false, unseen: `pid ${tree.pid} rejects the source and exits` });
    }
  }
  // A language need not wait for the drain, so here it does not: the machines must.
  if (tree.classified) {
    if (stage === 'parsing' && tree.spawn === 'no') report({ type: 'task.compiled', id }, { stage: 'compiled' });
    else if (stage === 'parsing' || stage === 'rejecting') report({ type: 'task.rejected', id }, { stage: 'idle' });
    else if (stage === 'evaluating' && shields && tree.over && tree.spawn === 'done' && !livePids(tree).length) {
      const cleanup = newTree(`${tree.id}00`, tree.pid + 50);
      const request = { type: 'task.childRequested', id, child: cleanup.id, name: 'cleanup', shielded: true } as const;
      report(request, { tree: cleanup, cleaning: true });
    } else if (stage === 'evaluating') report({ type: 'task.evaluated', id }, { stage: 'evaluated' });
  }
  // It was asking when it was looked at, and anything may have happened since.
  if (task.mayAsk && !tree.over) report({ type: 'task.asked', id, guess: false }, { mayAsk: false }, false);
  if (task.collecting) report({ type: 'turn.collected', id }, { collecting: false });
  if (hook === 'preExec' && nested && task.nested === 'none') report(nested, { nested: 'submitted' });
  if (hook && (hook === 'postExec' || !nested || task.nested === 'settled')) {
    report({ type: 'turn.hookReturned', id, hook }, { hook: null }, program.hooks !== 'hang');
  }
  return changes;
}
