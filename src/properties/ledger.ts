import type { Command, Signal } from '../machines/commands.ts';
import type { EngineEvent, Member } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import { type Agents, noteAgentCommand, noteAgentEvent } from './agent-ledger.ts';
import { noteOwnerCommand, noteOwnerEvent, type Owners } from './owner-ledger.ts';

/** What the events and commands have said about one child. It is kept apart from what the machines believe. */
export interface ChildRecord {
  readonly id: Id;
  /** The turn or worker that answers for it now. */
  readonly owner: Id;
  readonly pid: number | null;
  readonly stage: 'requested' | 'running' | 'exited' | 'classified' | 'draining' | 'drained';
  readonly leaderDead: boolean;
  readonly members: readonly Member[];
  readonly sent: readonly Signal[];
  readonly grace: 'none' | 'armed' | 'over';
  /** Its owner's time for cleanups has run out. */
  readonly pierced: boolean;
  readonly givenUp: boolean;
  readonly shielded: boolean;
}

/** The history that the invariants need. It holds only what is unfinished, so it stays small. */
export interface Ledger {
  readonly children: ReadonlyMap<Id, ChildRecord>;
  readonly owners: Owners;
  readonly agents: Agents;
  /** Turns that were rejected, or have not compiled. */
  readonly uncompiled: ReadonlySet<Id>;
  readonly trunks: ReadonlySet<Id>;
  /** The shell that the host has successfully attached. */
  readonly facing: Id | null;
}

export const emptyLedger: Ledger = {
  children: new Map(),
  owners: new Map(),
  agents: new Map(),
  uncompiled: new Set(),
  trunks: new Set(),
  facing: null,
};

function toggle(set: ReadonlySet<Id>, id: Id, present: boolean): ReadonlySet<Id> {
  if (set.has(id) === present) return set;
  const copy = new Set(set);
  if (present) copy.add(id);
  else copy.delete(id);
  return copy;
}

function amend(ledger: Ledger, id: Id, change: (child: ChildRecord) => Partial<ChildRecord>): Ledger {
  const child = ledger.children.get(id);
  return child ? { ...ledger, children: new Map(ledger.children).set(id, { ...child, ...change(child) }) } : ledger;
}

const withOwners = (ledger: Ledger, owners: Owners, agents: Agents): Ledger =>
  owners === ledger.owners && agents === ledger.agents ? ledger : { ...ledger, owners, agents };

export function noteEvent(before: Ledger, event: EngineEvent, ownerOf: (task: Id) => Id): Ledger {
  const ledger = withOwners(
    before,
    noteOwnerEvent(before.owners, event, ownerOf),
    noteAgentEvent(before.agents, event),
  );
  switch (event.type) {
    case 'shell.opened':
      return { ...ledger, trunks: toggle(ledger.trunks, event.id, event.parent === null) };
    case 'signals.attached':
      return ledger.facing === null && ledger.trunks.has(event.id) ? { ...ledger, facing: event.id } : ledger;
    case 'signals.detached':
      return ledger.facing === event.id ? { ...ledger, facing: null } : ledger;
    case 'turn.submitted':
    case 'task.compiled':
      return { ...ledger, uncompiled: toggle(ledger.uncompiled, event.id, event.type === 'turn.submitted') };
    case 'task.childRequested': {
      const child: ChildRecord = {
        id: event.child,
        owner: ownerOf(event.id),
        pid: null,
        stage: 'requested',
        leaderDead: false,
        members: [],
        sent: [],
        grace: 'none',
        pierced: false,
        givenUp: false,
        shielded: event.shielded ?? false,
      };
      return { ...ledger, children: new Map(ledger.children).set(child.id, child) };
    }
    case 'child.spawned':
      return amend(ledger, event.id, () => ({ pid: event.pid, stage: 'running' }));
    case 'child.exited':
      return amend(ledger, event.id, ({ stage }) => ({
        leaderDead: true,
        stage: stage === 'running' ? 'exited' : stage,
      }));
    case 'child.surveyed':
      return amend(ledger, event.id, () => ({ members: event.members }));
    case 'child.drained':
      return amend(ledger, event.id, () => ({ stage: 'drained' }));
    case 'timer.fired':
      if (event.timer === 'shield') {
        return childrenOwnedBy(ledger, event.id).reduce(
          (next, { id }) => amend(next, id, () => ({ grace: 'over', pierced: true })),
          ledger,
        );
      }
      if (event.timer === 'kill') return amend(ledger, event.id, () => ({ grace: 'over' }));
      return event.timer === 'abandon' ? amend(ledger, event.id, () => ({ givenUp: true })) : ledger;
    default:
      return ledger;
  }
}

export function noteCommand(before: Ledger, command: Command, at: number): Ledger {
  const ledger = withOwners(
    before,
    noteOwnerCommand(before.owners, command, at),
    noteAgentCommand(before.agents, command),
  );
  switch (command.type) {
    case 'signal':
      return amend(ledger, command.id, ({ sent }) => ({
        sent: [...new Set([...sent, ...command.signals.filter((signal) => signal !== 'SIGCONT')])],
      }));
    case 'arm':
      return command.timer === 'kill' ? amend(ledger, command.id, () => ({ grace: 'armed' })) : ledger;
    case 'classify':
      return amend(ledger, command.id, () => ({ stage: 'classified' }));
    case 'drain':
      return amend(ledger, command.id, () => ({ stage: 'draining' }));
    case 'handOver':
      return childrenOwnedBy(ledger, command.id).reduce(
        (next, { id }) => amend(next, id, () => ({ owner: command.heir })),
        ledger,
      );
    case 'letGo':
      return forget(ledger, [command.id]);
    case 'dispose': {
      // Whatever it leaves alive stays on the books until its owner has answered for it.
      const child = ledger.children.get(command.id);
      return child && seenAlive(child).length === 0 ? forget(ledger, [command.id]) : ledger;
    }
    case 'settle':
    case 'finishWorker': {
      const owned = childrenOwnedBy(ledger, command.id).map(({ id }) => id);
      return forget({ ...ledger, uncompiled: toggle(ledger.uncompiled, command.id, false) }, owned);
    }
    case 'closeShell':
      return {
        ...ledger,
        trunks: toggle(ledger.trunks, command.id, false),
        facing: ledger.facing === command.id ? null : ledger.facing,
      };
    default:
      return ledger;
  }
}

function forget(ledger: Ledger, ids: readonly Id[]): Ledger {
  if (ids.length === 0) return ledger;
  const children = new Map(ledger.children);
  for (const id of ids) children.delete(id);
  return { ...ledger, children };
}

export const childrenOwnedBy = (ledger: Ledger, owner: Id): ChildRecord[] =>
  [...ledger.children.values()].filter((child) => child.owner === owner);

export function seenAlive({ pid, leaderDead, members }: ChildRecord): number[] {
  return [...(pid === null || leaderDead ? [] : [pid]), ...members.map((member) => member.pid)];
}
