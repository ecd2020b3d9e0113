import type { Command } from '../../machines/commands.ts';
import type { HostEvent, Timer } from '../../machines/events.ts';
import { type Id, isKind } from '../../machines/ids.ts';
import { type Cause, outranks } from '../../machines/scope/cause.ts';
import { hearCommand, type Loop, loopChanges } from './agent.ts';
import type { Change } from './kernel.ts';
import type { Plan } from './scenario.ts';

/** The host program and the reaper. */
export interface Surroundings {
  /** How far the host's script has got. */
  readonly line: number;
  readonly actionsLeft: number;
  /** Each is "id timer". Any may fire next, which covers every choice of durations. */
  readonly timers: readonly string[];
  readonly loop: Loop | undefined;
  /** What the host's handles know of shells and exchanges. */
  readonly tokens: readonly (readonly [Id, Cause])[];
}

/** As the real handles do, pass on the cause of a parent, which may have left the state. */
function withToken({ tokens }: Surroundings, event: HostEvent): HostEvent {
  return 'parent' in event ? { ...event, cause: tokens.find(([id]) => id === event.parent)?.[1] ?? null } : event;
}

export function surroundingChanges(host: Surroundings, { script, anytime, agent }: Plan): Change<Surroundings>[] {
  const scripted = script.slice(host.line, host.line + 1);
  const offered = anytime.filter(({ after }) => host.actionsLeft > 0 && after <= host.line);
  const ofAgent = host.loop && agent && agent.after <= host.line ? loopChanges(host.loop, agent) : [];
  return [
    ...ofAgent.map((change) => ({
      ...change,
      event: change.event && withToken(host, change.event as HostEvent),
      next: { ...host, loop: change.next },
    })),
    ...scripted.map((event) => ({
      fair: false,
      event: withToken(host, event),
      next: { ...host, line: host.line + 1 },
    })),
    ...offered.map(({ event }) => ({ fair: false, event, next: { ...host, actionsLeft: host.actionsLeft - 1 } })),
    ...host.timers.map((key): Change<Surroundings> => {
      const [id, timer] = key.split(' ') as [Id, Timer];
      const timers = host.timers.filter((other) => other !== key);
      return { fair: true, event: { type: 'timer.fired', id, timer }, next: { ...host, timers } };
    }),
  ];
}

export function obeyAsHost(before: Surroundings, { agent }: Plan, command: Command): Surroundings {
  const host = before.loop && agent ? { ...before, loop: hearCommand(before.loop, agent, command) } : before;
  if (command.type === 'arm' || command.type === 'disarm') {
    const key = `${command.id} ${command.timer}`;
    const others = host.timers.filter((other) => other !== key);
    return { ...host, timers: command.type === 'arm' ? [...others, key].sort() : others };
  }
  if (command.type === 'announce' && (isKind(command.id, 'session') || isKind(command.id, 'exchange'))) {
    if (!outranks(command.cause, host.tokens.find(([id]) => id === command.id)?.[1] ?? null)) return host;
    const others = host.tokens.filter(([id]) => id !== command.id);
    return { ...host, tokens: [...others, [command.id, command.cause] as const].sort() };
  }
  return host;
}
