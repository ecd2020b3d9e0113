import type { Id } from '../../machines/ids.ts';
import type { EngineState } from '../../machines/state.ts';
import type { Pulse } from '../pulse.ts';
import type { Life, Recording, Row } from '../recording.ts';

/** What every panel shows: one point of a recording, and the chosen turn, worker or process. */
export interface Moment {
  readonly recording: Recording;
  readonly index: number;
  readonly state: EngineState;
  readonly isLive: boolean;
  /** The time of this moment, and of the last. While the host lives, the last is the present. */
  readonly now: number;
  readonly endsAt: number;
  readonly activity: NonNullable<Pulse['activity']>;
  readonly chosen: Life | undefined;
  seek(index: number): void;
  choose(id: Id): void;
}

export const timeAt = ({ rows }: Recording, index: number): number => (rows[index] as Row).event.at;

export const duration = (ms: number): string => (ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(2)} s`);

export const clock = (ms: number): string => `${(ms / 1000).toFixed(3)} s`;

export const titleOf = ({ id, label, pid }: Life): string =>
  [id, label, pid && `(pid ${pid})`].filter(Boolean).join(' ');

/** It, then its owner, and so on up to the trunk. */
export function ancestry({ lives }: Recording, life: Life | undefined): Life[] {
  const chain = new Set<Life>();
  for (let next = life; next && !chain.has(next); next = lives.get(next.parent ?? '')) chain.add(next);
  return [...chain];
}
