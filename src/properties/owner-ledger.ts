import type { Command } from '../machines/commands.ts';
import type { EngineEvent } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';

export const OWNER_TIMERS = ['deadline', 'yield'] as const;

type Times = Readonly<Record<(typeof OWNER_TIMERS)[number], number | null>>;

/** What the events and commands have said about one turn or worker. */
export interface OwnerRecord {
  readonly id: Id;
  /** How long after its start each timer is due. */
  readonly delays: Times;
  readonly heirLifetimeMs: number | null;
  /** When each timer must fire, by the host's request. Null before the start, and once it has fired. */
  readonly owed: Times;
  readonly armed: Times;
  /** It has a task that has begun, and has neither ended nor been halted. */
  readonly evaluating: boolean;
}

export type Owners = ReadonlyMap<Id, OwnerRecord>;

const NEVER: Times = { deadline: null, yield: null };

const after = (at: number, delayMs: number | null): number | null => (delayMs === null ? null : at + delayMs);

const isOwnerTimer = (timer: string): boolean => (OWNER_TIMERS as readonly string[]).includes(timer);

function add(owners: Owners, id: Id, facts: Partial<OwnerRecord>): Owners {
  const blank: OwnerRecord = { id, delays: NEVER, heirLifetimeMs: null, owed: NEVER, armed: NEVER, evaluating: false };
  return new Map(owners).set(id, { ...blank, ...facts });
}

function amend(owners: Owners, id: Id, change: (owner: OwnerRecord) => Partial<OwnerRecord>): Owners {
  const owner = owners.get(id);
  return owner ? new Map(owners).set(id, { ...owner, ...change(owner) }) : owners;
}

export function noteOwnerEvent(owners: Owners, event: EngineEvent, ownerOf: (task: Id) => Id): Owners {
  switch (event.type) {
    case 'turn.submitted': {
      const delays = { deadline: event.timeoutMs, yield: event.yieldAfterMs };
      return add(owners, event.id, { delays, heirLifetimeMs: event.workerLifetimeMs });
    }
    case 'worker.spawned':
      return add(owners, event.id, { delays: { ...NEVER, deadline: event.lifetimeMs } });
    case 'task.rejected':
    case 'task.evaluated':
      return amend(owners, ownerOf(event.id), () => ({ evaluating: false }));
    case 'timer.fired': {
      const spent = (times: Times): Times => ({ ...times, [event.timer]: null });
      if (!isOwnerTimer(event.timer)) return owners;
      return amend(owners, event.id, ({ owed, armed }) => ({ owed: spent(owed), armed: spent(armed) }));
    }
    default:
      return owners;
  }
}

export function noteOwnerCommand(owners: Owners, command: Command, at: number): Owners {
  const { id } = command;
  switch (command.type) {
    case 'compile':
      return amend(owners, id, ({ delays }) => ({
        evaluating: true,
        owed: { deadline: after(at, delays.deadline), yield: after(at, delays.yield) },
      }));
    case 'halt':
      return amend(owners, id, () => ({ evaluating: false }));
    case 'arm':
    case 'disarm': {
      const dueAt = command.type === 'arm' ? command.dueAt : null;
      if (!isOwnerTimer(command.timer)) return owners;
      return amend(owners, id, ({ armed }) => ({ armed: { ...armed, [command.timer]: dueAt } }));
    }
    case 'handOver': {
      const { heirLifetimeMs = null, owed = NEVER } = owners.get(id) ?? {};
      const limits = [after(at, heirLifetimeMs), command.evaluating ? owed.deadline : null].filter(
        (time) => time !== null,
      );
      const deadline = limits.length > 0 ? Math.min(...limits) : null;
      return add(owners, command.heir, { owed: { ...NEVER, deadline }, evaluating: command.evaluating });
    }
    case 'collect':
      return amend(owners, id, ({ owed }) => ({ evaluating: false, owed: { ...owed, yield: null } }));
    case 'settle':
    case 'finishWorker':
      return new Map([...owners].filter(([other]) => other !== id));
    default:
      return owners;
  }
}
