import {
  type AnyEventObject,
  type AnyStateMachine,
  type AnyStateNode,
  type AnyTransitionDefinition,
  getMicrosteps,
} from 'xstate';
import type { JournalHeader } from '../effects/journal/format.ts';
import type { Command, MachineName } from '../machines/commands.ts';
import type { EngineEvent } from '../machines/events.ts';
import type { Id } from '../machines/ids.ts';
import { type Actor, type EngineState, initialState } from '../machines/state.ts';
import { createStep, type Parts, type Step } from '../machines/step.ts';
import { dottedPath, snapshotOf } from '../machines/transition.ts';
import { partsWith } from '../properties/faults.ts';
import { type ReplayedStep, Replayer } from '../properties/replayer.ts';
import { edgeOf, labelOf } from './charts/graph.ts';

const CHECKPOINT_EVERY = 128;

const eventlessFrom = (node: AnyStateNode | undefined): AnyTransitionDefinition[] =>
  node ? [...(node.always ?? []), ...eventlessFrom(node.parent)] : [];

export type Row = Omit<ReplayedStep, 'state'>;

/** An actor changed state during the event at `index`. `to` is null once it is done. */
export interface Move {
  readonly index: number;
  readonly from: Actor;
  readonly event: AnyEventObject;
  readonly to: string | null;
}

/** All that is known of one id: a shell, exchange, turn, worker or child. */
export interface Life {
  readonly id: Id;
  parent: Id | null;
  label: string;
  pid: number | null;
  /** That of a child's leader, or of a task's evaluation. */
  status?: number | undefined;
  ending?: Extract<Command, { type: 'collect' | 'finishWorker' }>;
  readonly moves: { [Name in MachineName]?: Move[] };
  /** The events that were about it, or had consequences for it. */
  readonly mentions: number[];
  readonly children: Life[];
}

/** An actor's state, with the chart's edges by which it last moved, and their events and guards. */
export interface Position {
  state: string;
  edges: string[];
  labels: string[];
}

/** A journal, folded once. Any moment is then a short fold from the checkpoint before it. */
export class Recording {
  readonly header: JournalHeader;
  readonly rows: Row[] = [];
  readonly lives = new Map<Id, Life>();
  /** Turns, workers and children, in order of birth. `end` is Infinity while one lives. */
  readonly lanes: { readonly life: Life; readonly moves: Move[]; readonly start: number; end: number }[] = [];
  /** Where a reader would want to start: the first breach, the last signal, or the last process. */
  readonly landmarks: { [Name in 'breach' | 'signal' | 'spawn']?: { index: number; id: Id | undefined } } = {};
  /** Every shell that it opened has closed. */
  isClosed = false;
  readonly #parts: Parts;
  readonly #step: Step;
  readonly #replayer: Replayer;
  readonly #checkpoints: EngineState[];
  readonly #openLanes = new Map<Id, Recording['lanes'][number]>();

  constructor(header: JournalHeader) {
    this.header = header;
    this.#parts = partsWith(header.fault);
    this.#step = createStep(this.#parts);
    this.#checkpoints = [initialState(header.graceMs)];
    const interpret: Parts['interpret'] = (machine) => {
      const transition = this.#parts.interpret(machine);
      return (from, event, outputs) => {
        const next = transition(from, event, outputs);
        const move = { index: this.rows.length, from, event, to: next?.value ?? null };
        if (move.to !== from.value) this.#noteMove(machine.id as MachineName, move);
        return next;
      };
    };
    this.#replayer = new Replayer(header, [], createStep({ ...this.#parts, interpret }));
  }

  add(event: EngineEvent): void {
    const { state, ...row } = this.#replayer.apply(event);
    const index = this.rows.push(row) - 1;
    if (this.rows.length % CHECKPOINT_EVERY === 0) this.#checkpoints.push(state);
    const id = 'id' in event ? event.id : undefined;
    for (const subject of new Set([id, ...row.subjects])) this.lives.get(subject ?? '')?.mentions.push(index);
    const life = this.lives.get(id ?? '');
    if (life && event.type === 'child.spawned') {
      life.pid = event.pid;
      this.landmarks.spawn = { index, id };
    }
    this.isClosed = state.session.length === 0;
    if (life && event.type === 'child.exited') life.status = event.exit.status;
    if (life && event.type === 'task.evaluated') life.status = event.status;
    for (const command of row.commands) {
      const ended = this.lives.get(command.id);
      if (ended && (command.type === 'collect' || command.type === 'finishWorker')) ended.ending = command;
    }
    const signal = row.commands.find(({ type }) => type === 'signal');
    if (signal) this.landmarks.signal = { index, id: signal.id };
    if (row.breach) this.landmarks.breach ??= { index, id: signal?.id ?? row.subjects.at(-1) ?? id };
  }

  /** The state after the event at `index`. */
  stateAt(index: number): EngineState {
    const checkpoint = Math.floor((index + 1) / CHECKPOINT_EVERY);
    return this.rows
      .slice(checkpoint * CHECKPOINT_EVERY, index + 1)
      .reduce((state, { event }) => this.#step(state, event)[0], this.#checkpoints[checkpoint] as EngineState);
  }

  positionAt(name: MachineName, life: Life, index: number): Position {
    const moves = life.moves[name] ?? [];
    const latest = moves.findLast((move) => move.index <= index)?.index;
    const machine: AnyStateMachine = this.#parts[name];
    const position: Position = { state: '', edges: [], labels: [] };
    const covers = (path: string[], value: string): boolean =>
      path.every((key, depth) => value.split('.')[depth] === key);
    for (const { from, event } of moves.filter((move) => move.index === latest)) {
      position.state = from.value;
      const start = snapshotOf(machine, from);
      for (const [order, [snapshot]] of getMicrosteps(machine, start, event).entries()) {
        const [before, after] = [position.state, dottedPath(snapshot.value)];
        position.state = after;
        // XState says which transition an event selects. An eventless one is known by where it led.
        const candidates =
          order === 0
            ? machine.getTransitionData(start, event)
            : eventlessFrom(machine.getStateNodeById(`${machine.id}.${before}`));
        const taken = candidates.find(
          ({ target }) => target?.[0] && (order === 0 || (before !== after && covers(target[0].path, after))),
        );
        if (!taken) continue;
        position.edges.push(edgeOf(taken));
        position.labels.push(labelOf(taken));
      }
    }
    return position;
  }

  #noteMove(name: MachineName, move: Move): void {
    const { event, from, index, to } = move;
    const { id } = from.context;
    const life = this.lives.get(id) ?? {
      id,
      parent: null,
      label: '',
      pid: null,
      moves: {},
      mentions: [],
      children: [],
    };
    this.lives.set(id, life);
    life.moves[name] ??= [];
    const moves = life.moves[name];
    moves.push(move);
    if (from.value === 'new') {
      life.parent ??= event.owner ?? event.parent ?? null;
      life.label ||= event.label ?? event.name ?? (event.type === 'inherit' ? `left by t${id.slice(1)}` : '');
      if (name === 'child') this.lives.get(event.owner)?.children.push(life);
      if (event.type === 'inherit') life.children.push(...(this.lives.get(`t${id.slice(1)}`)?.children ?? []));
      if (name !== 'scope' && name !== 'session') {
        const lane = { life, moves, start: index, end: Infinity };
        this.lanes.push(lane);
        this.#openLanes.set(id, lane);
      }
    }
    const lane = this.#openLanes.get(id);
    if (to === null && lane?.moves === moves) {
      lane.end = index;
      this.#openLanes.delete(id);
    }
  }
}
