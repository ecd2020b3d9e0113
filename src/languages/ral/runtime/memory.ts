/** ral's values live on the host's heap, and V8 ends the whole process when that is full. So ral stops short of it. */

import { Failure } from './values.ts';

const MIB = 2 ** 20;
/** The heap's limit counts the young generation, where nothing large or lasting can go. */
const YOUNG_BYTES = (Number.parseInt(process.versions.v8, 10) >= 13 ? 192 : 48) * MIB;
/** Past the first share, garbage is collected. What is left must fit the second, so that this stays rare. */
const [SUSPECT, FULL] = [0.8, 0.7];
const BYTES_PER_ELEMENT = 8;
const LARGE = 2 ** 16;

let collectGarbage: (() => void) | undefined;

function gauge(): { used: number; limit: number } {
  const heap = process.getBuiltinModule('node:v8').getHeapStatistics();
  return { used: heap.used_heap_size + heap.external_memory, limit: heap.heap_size_limit - YOUNG_BYTES };
}

function exposeCollector(): () => void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--expose-gc');
  const collector: () => void = process.getBuiltinModule('node:vm').runInNewContext('gc');
  if (!globalThis.gc) setFlagsFromString('--no-expose-gc');
  return collector;
}

/** How many more bytes surely fit. */
export function room(): number {
  const { used, limit } = gauge();
  return limit * SUSPECT - used;
}

/** Fails if the heap is nearly full, or would be with these bytes more. */
export function requireRoom(bytes = 0): void {
  if (bytes < room()) return;
  collectGarbage ??= exposeCollector();
  collectGarbage();
  const { used, limit } = gauge();
  if (used + bytes < limit * FULL) return;
  throw new Failure(
    `out of memory: this needs more than the ${Math.round((limit * FULL) / MIB)} MiB that ral may fill`,
    {
      hint: 'keep large data in files and pipes, or raise the limit with NODE_OPTIONS=--max-old-space-size=MIB',
    },
  );
}

/** Before a list is made or copied in one step. */
export function requireRoomFor(elements: number): void {
  if (elements > LARGE) requireRoom(elements * BYTES_PER_ELEMENT);
}

/** A string that was joined takes no room until it is read, and then up to two bytes for each unit. */
export function requireRoomForText(length: number): void {
  if (length > LARGE) requireRoom(length * 2);
}
