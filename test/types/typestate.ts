// The test passes when tsc accepts this file: each marked line must fail to compile.
import type { Turn } from '../../src/index.ts';
import type { RunningChild } from '../../src/languages/port.ts';

export async function order(child: RunningChild): Promise<void> {
  // @ts-expect-error drain before wait
  child.drain();
  // @ts-expect-error collect before wait
  child.collect();
  const waited = await child.wait();
  // @ts-expect-error collect before drain
  waited.collect();
  (await waited.drain()).collect();
}

export function status(turn: Turn): number {
  // @ts-expect-error a yielded turn has no status
  const unchecked: number = turn.status;
  return turn.kind === 'yielded' ? unchecked : turn.status;
}
