import type { ChildContext } from '../machines/child/context.ts';
import type { Command } from '../machines/commands.ts';
import type { EngineEvent, Timer } from '../machines/events.ts';
import { type Id, isKind } from '../machines/ids.ts';
import { type EngineState, find } from '../machines/state.ts';
import { aimOf, lineage } from './aims.ts';

const TIMERS: Readonly<Record<Timer, string>> = {
  deadline: 'reaches its deadline',
  shield: 'runs out of time for its cleanups',
  yield: 'is due to yield',
  patience: 'gives up on its callback',
  kill: 'runs out of grace',
  abandon: 'has outlived SIGKILL, and is given up on',
  linger: 'is still busy, and waited for no longer',
  retry: 'is due to ask its model again',
  lifetime: 'reaches the end of its lifetime',
};

const quoted = (label: string): string => (label ? `: ${label}` : '');

const MOST_LISTED = 6;

export const shortList = (items: readonly string[]): string =>
  items.length > MOST_LISTED + 1
    ? `${items.slice(0, MOST_LISTED).join(', ')} and ${items.length - MOST_LISTED} more`
    : items.join(', ');

const list = (processes: readonly { pid: number; name: string; grouped?: boolean }[]): string =>
  shortList(
    processes.map(
      ({ pid, name, grouped }) =>
        `${pid} (${name}${grouped === false && name !== 'unknown' ? ', which left its group' : ''})`,
    ),
  );

export function describeEvent(event: EngineEvent): string {
  switch (event.type) {
    case 'shell.opened':
      return event.parent ? `fork ${event.id} opens under ${event.parent}` : `shell ${event.id} opens`;
    case 'shell.interrupted':
      return `${event.id} is interrupted`;
    case 'exchange.opened':
      return `exchange ${event.id} opens under ${event.parent}`;
    case 'scope.cancelled':
      if (event.limit) return `${event.id} passes its limit on ${event.limit}`;
      if (!isKind(event.id, 'session')) return `${event.id} is cancelled (${event.cause})`;
      return `${event.id} is ${event.cause === 'rootAbort' ? 'aborted' : 'closed'}`;
    case 'signals.attached':
      return `${event.id} asks to face signals`;
    case 'signals.detached':
      return `${event.id} stops facing signals`;
    case 'signal.received':
      return `the host gets ${event.signal}`;
    case 'turn.submitted':
      return `turn ${event.id} is submitted under ${event.parent}${quoted(event.label)}`;
    case 'worker.spawned':
      return `worker ${event.id} is spawned${quoted(event.label)}`;
    case 'worker.disowned':
      return `${event.id} is disowned`;
    case 'worker.resumed':
      return `${event.id} is resumed in the ${event.foreground ? 'foreground' : 'background'}`;
    case 'worker.signalled':
      return `${event.id} is sent ${event.signal}`;
    case 'task.asked':
      return `${event.id} ${event.guess ? 'seems to ask' : 'asks'} for input`;
    case 'task.compiled':
      return `${event.id} compiles`;
    case 'task.rejected':
      return `${event.id} does not compile`;
    case 'task.evaluated':
      return `the evaluation of ${event.id} ends`;
    case 'task.childRequested':
      return `${event.id} asks for child ${event.child} (${event.name})${event.shielded ? ', a cleanup' : ''}`;
    case 'turn.hookReturned':
      return `${event.hook} of ${event.id} returns`;
    case 'turn.collected':
      return `the output of ${event.id} is collected`;
    case 'child.spawned':
      return `${event.id} starts as pid ${event.pid}`;
    case 'child.failed':
      return `${event.id} cannot be started`;
    case 'child.stopped':
      return `${event.id} is stopped`;
    case 'child.continued':
      return `${event.id} continues`;
    case 'child.exited':
      return `the leader of ${event.id} ${event.exit.signal ? `dies of ${event.exit.signal}` : `exits with ${event.exit.status}`}`;
    case 'child.surveyed':
      return `a survey of ${event.id} finds ${list(event.members) || 'no descendant'}`;
    case 'child.drained':
      return `${event.id} is drained`;
    case 'agent.opened':
      return `agent ${event.id} opens on ${event.shell}${event.owner ? `, for ${event.owner}` : ''}${quoted(event.label)}`;
    case 'agent.received':
      return `${event.id} gets ${event.typed ? 'a typed message' : 'news'} (${event.message})`;
    case 'agent.prompted':
      return `${event.id} starts work under ${event.exchange}`;
    case 'agent.responded':
      return `the model of ${event.id} ${{ complete: 'responds', cutOff: 'is cut off', refused: 'refuses' }[event.ending]}, with ${event.calls.length} calls`;
    case 'agent.requestFailed':
      return `the request of ${event.id} ${{ passing: 'fails for now', tooLong: 'is too long', final: 'fails' }[event.kind]}`;
    case 'agent.callFinished':
      return `call ${event.call} of ${event.id} has its result`;
    case 'agent.filled':
      return event.asked
        ? `${event.id} is asked to compact its conversation`
        : `the conversation of ${event.id} is nearly full`;
    case 'agent.compacted':
      return `the conversation of ${event.id} is compacted`;
    case 'timer.fired':
      return `${event.id} ${TIMERS[event.timer]}`;
  }
}

function whyKilled(child: ChildContext | undefined): string {
  if (child?.cause === 'rootAbort') return 'an abort has no grace';
  return child?.shield === 'pierced' ? 'the shield has run out' : 'the grace is over';
}

interface Consequence {
  readonly id: Id;
  readonly text: string;
}

/** Puts a run into words, and remembers why each scope was cancelled until it is over. */
export class Narrator {
  readonly #reasons = new Map<Id, string>();
  #facing: Id | null = null;

  /** What followed from an event, as far as a user would care. */
  consequences(
    before: EngineState,
    event: EngineEvent,
    commands: readonly Command[],
    after: EngineState,
  ): Consequence[] {
    if (before.session !== after.session) {
      this.#facing = after.session.find(({ context }) => context.facesSignals)?.context.id ?? this.#facing;
    }
    const lines: Consequence[] = [];
    for (const command of commands) {
      const line = this.#describe(command, before, event, after);
      if (line) lines.push({ id: command.id, text: line });
    }
    return lines;
  }

  #describe(command: Command, before: EngineState, event: EngineEvent, after: EngineState): string | undefined {
    const { id } = command;
    switch (command.type) {
      case 'announce':
        this.#reasons.set(id, this.#explain(id, before, event));
        return `${id} now has the cause ${command.cause}`;
      case 'signal':
        return this.#describeSignal(command, event, after);
      case 'runHook':
        return `${id} runs ${command.hook}`;
      case 'finish':
        return `${id} stops work: ${command.reason}`;
      case 'handOver':
        return `what ${id} left running passes to worker ${command.heir}`;
      case 'collect':
      case 'finishWorker': {
        const how =
          command.type === 'collect' ? `ends as ${command.kind}` : command.disowned ? 'is let go' : 'finishes';
        const left = command.unstoppable.length > 0 ? `; could not stop ${list(command.unstoppable)}` : '';
        if (command.type === 'finishWorker') this.#reasons.delete(id);
        return `${id} ${how}${command.cause ? `, with the cause ${command.cause}` : ''}${left}`;
      }
      case 'settle':
      case 'forget':
      case 'closeShell':
        this.#reasons.delete(id);
        return command.type === 'closeShell' ? `${id} has closed` : undefined;
      default:
        return undefined;
    }
  }

  /** The trigger, and the scopes that it came down through. */
  #explain(id: Id, before: EngineState, event: EngineEvent): string {
    const aimed = aimOf(before, event, this.#facing)?.scopes ?? [];
    const scopes = lineage(before, id);
    const path = scopes.slice(0, scopes.findIndex((scope) => aimed.includes(scope)) + 1).reverse();
    const trigger = event.type === 'child.exited' ? `the terminal's Ctrl-C ends ${event.id}` : describeEvent(event);
    return path.length > 0 && !(path.length === 1 && 'id' in event && event.id === id)
      ? `${trigger}, which reaches ${path.join(' → ')}`
      : trigger;
  }

  #describeSignal(
    { id, signals, group, pids }: Extract<Command, { type: 'signal' }>,
    event: EngineEvent,
    state: EngineState,
  ): string {
    const child = find(state.child, id)?.context;
    const [signal] = signals;
    const leader = child?.pid && !child.exit ? [{ pid: child.pid, name: child.name, grouped: true }] : [];
    const known = [...leader, ...(child?.members ?? [])];
    const targets = [
      group !== null && `group ${group} [${list(known.filter(({ grouped }) => grouped))}]`,
      pids.length > 0 && list(known.filter(({ pid }) => pids.includes(pid))),
    ];
    const why = [child && this.#reasons.get(child.owner)];
    if (signal === 'SIGCONT')
      why[0] = event.type === 'child.stopped' ? 'nothing could take it as a job' : describeEvent(event);
    else if (signal === 'SIGKILL') why.push(whyKilled(child));
    else if (signal === 'SIGTERM' && child?.cause === 'interrupt')
      why.push('the leader is gone, and the rest may ignore SIGINT');
    return `${signal} to ${targets.filter(Boolean).join(' and ')}, because ${why.filter(Boolean).join('; ') || 'of no known cause'}`;
  }
}
