import type { Command } from '../../machines/commands.ts';
import type { EngineEvent, UntimedEvent } from '../../machines/events.ts';
import type { Id } from '../../machines/ids.ts';
import { type Actor, initialState } from '../../machines/state.ts';
import type { AgentRecord } from '../agent-ledger.ts';
import type { Breach, Facts } from '../invariant.ts';
import { type ChildRecord, emptyLedger } from '../ledger.ts';
import type { Monitor, Watched } from '../monitor.ts';
import type { OwnerRecord } from '../owner-ledger.ts';
import { newLoop } from './agent.ts';
import { type Interned, interner, memo } from './interning.ts';
import { type Change, livePids } from './kernel.ts';
import { planOf, type Scenario } from './scenario.ts';
import { obeyAsHost, type Surroundings, surroundingChanges } from './surroundings.ts';
import { newTask, obeyCommand, type Task, taskChanges } from './task.ts';

export const MODEL_GRACE_MS = 500;

/** The production state, with a model of everything round it. */
export interface World {
  readonly watched: Interned<Watched>;
  readonly host: Interned<Surroundings>;
  readonly tasks: readonly Interned<Task>[];
}

/** A change to the host's surroundings, or to the task in one slot. */
export interface Move extends Change<Interned<Surroundings> | Interned<Task>> {
  readonly slot: number | 'host';
}

/** One scenario as a transition system. Time stands still at zero, so equal situations are equal states. */
export interface Model {
  readonly initial: World;
  moves(world: World): Move[];
  apply(world: World, move: Move): { world: World; breach: Breach | undefined };
}

export function keyOf({ watched, host, tasks }: World): string {
  let key = `${watched.code} ${host.code}`;
  for (const { code } of tasks) key += ` ${code}`;
  return key;
}

const MACHINES = ['session', 'scope', 'turn', 'worker', 'child', 'agent'] as const;

/** `step` passes on the actors that it did not touch, and with them their codes. */
function watchedInterner(): (watched: Watched) => Interned<Watched> {
  const internActor = interner<Actor>();
  const internRecord = interner<ChildRecord | OwnerRecord | AgentRecord>();
  const intern = interner<Watched>(({ engine, ledger: { children, owners, agents, uncompiled, trunks, facing } }) => {
    const actors = MACHINES.map((name) => engine[name].map((actor: Actor) => (actor as Interned<Actor>).code));
    const records = [...children.values(), ...owners.values(), ...agents.values()]
      .map((record) => internRecord(record).code)
      .sort();
    return [...actors, records, [...uncompiled].sort(), [...trunks], facing].join(' ');
  });
  return ({ engine, ledger }) => {
    const coded = MACHINES.map((name) => [
      name,
      engine[name].map((actor) => ('code' in actor ? actor : internActor(actor))),
    ]);
    return intern({ engine: { ...engine, ...Object.fromEntries(coded) }, ledger });
  };
}

function factsOf(tasks: readonly Task[]): Facts {
  const owned = (owner: Id): Task[] => tasks.filter((task) => task.owner === owner);
  return {
    livePids: (owner) => owned(owner).flatMap(({ tree }) => livePids(tree)),
    hasUnreadOutput: (owner) => owned(owner).some(({ tree }) => tree.unread && tree.leader.life === 'dead'),
  };
}

interface Answer {
  readonly watched: Interned<Watched>;
  readonly orders: Interned<{ commands: Command[] }>;
  readonly breach: Breach | undefined;
  /** An invariant asked about the processes, so the verdict holds only for those that it was given. */
  readonly usedFacts: boolean;
}

/**
 * A world is the product of parts that each take few values. Every part is interned and every pure
 * function of parts is memoised, so `step` runs once for each engine state and event.
 */
export function modelOf(scenario: Scenario, monitor: Monitor): Model {
  const plan = planOf(scenario);
  const internWatched = watchedInterner();
  const internHost = interner<Surroundings>();
  const internTask = interner<Task>();
  const internOrders = interner<{ commands: Command[] }>();
  const events = new Map<string, UntimedEvent>();

  const toMove = <Part>(slot: Move['slot'], intern: (part: Part) => Move['next'], change: Change<Part>): Move => {
    const content = JSON.stringify(change.event);
    if (change.event && !events.has(content)) events.set(content, change.event);
    return {
      slot,
      next: intern(change.next),
      fair: change.fair,
      event: events.get(content),
      unseen: change.unseen,
      breach: change.breach,
    };
  };
  const hostMoves = memo((slot: 'host', host: Surroundings) =>
    surroundingChanges(host, plan).map((change) => toMove(slot, internHost, change)),
  );
  const taskMoves = memo((slot: number, task: Task) =>
    taskChanges(task, plan).map((change) => toMove(slot, internTask, change)),
  );
  const hostAfter = memo((orders: Answer['orders'], host: Surroundings) =>
    internHost(orders.commands.reduce((next, command) => obeyAsHost(next, plan, command), host)),
  );
  const taskAfter = memo((orders: Answer['orders'], task: Task) =>
    internTask(orders.commands.reduce((next, command) => obeyCommand(next, plan, command), task)),
  );

  let present: readonly Task[] = [];
  function ask(watched: Watched, event: UntimedEvent): Answer {
    let usedFacts = false;
    const facts = (): Facts => {
      usedFacts = true;
      return factsOf(present);
    };
    const { engine, ledger, commands, breach } = monitor(watched, { ...event, at: 0 } as EngineEvent, {
      livePids: (owner) => facts().livePids(owner),
      hasUnreadOutput: (owner) => facts().hasUnreadOutput(owner),
    });
    return { watched: internWatched({ engine, ledger }), orders: internOrders({ commands }), breach, usedFacts };
  }
  const answerTo = memo((event: UntimedEvent, watched: Watched) => ask(watched, event));

  return {
    initial: {
      watched: internWatched({ engine: initialState(MODEL_GRACE_MS), ledger: emptyLedger }),
      host: internHost({
        line: 0,
        actionsLeft: scenario.actions,
        timers: [],
        tokens: [],
        loop: plan.agent && newLoop(),
      }),
      tasks: [...plan.programs.keys()].map((id) => internTask(newTask(id))),
    },

    moves: ({ host, tasks }) => hostMoves('host', host).concat(...tasks.map((task, slot) => taskMoves(slot, task))),

    apply(before, { slot, next, event, breach: ownBreach }) {
      const { watched } = before;
      const host = slot === 'host' ? (next as World['host']) : before.host;
      const tasks = slot === 'host' ? before.tasks : before.tasks.with(slot, next as Interned<Task>);
      if (!event) return { world: { watched, host, tasks }, breach: ownBreach };
      present = tasks;
      const remembered = answerTo(event, watched);
      const { orders, breach } = remembered.usedFacts ? ask(watched, event) : remembered;
      const world = {
        watched: remembered.watched,
        host: hostAfter(orders, host),
        tasks: tasks.map((task) => taskAfter(orders, task)),
      };
      return { world, breach };
    },
  };
}
