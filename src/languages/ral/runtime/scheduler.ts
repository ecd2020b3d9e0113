const SLICE_MS = 2;

interface Runnable {
  run(): void;
}

/** Fibers of every shell share one slice for each turn of the event loop, however many there are. */
let sliceEndsAt: number | undefined;
const woken = new Set<Runnable>();
const preempted = new Set<Runnable>();

function nextSlice(): void {
  sliceEndsAt = undefined;
  // One of each goes first, so that neither kind can starve the other.
  for (let ran = 0; woken.size + preempted.size > 0 && (ran < 2 || !sliceIsOver()); ran++) {
    const queue = preempted.size === 0 || (woken.size > 0 && ran !== 1) ? woken : preempted;
    const [fiber] = queue;
    queue.delete(fiber as Runnable);
    openSlice();
    fiber?.run();
  }
}

function openSlice(): void {
  if (sliceEndsAt !== undefined) return;
  sliceEndsAt = performance.now() + SLICE_MS;
  setImmediate(nextSlice);
}

export const sliceIsOver = (): boolean => sliceEndsAt !== undefined && performance.now() > sliceEndsAt;

/** For a fiber whose wait has ended. It runs now if the slice has time left. */
export function wake(fiber: Runnable): void {
  openSlice();
  if (sliceIsOver()) woken.add(fiber);
  else fiber.run();
}

/** For a fiber that has used up the slice. */
export function preempt(fiber: Runnable): void {
  preempted.add(fiber);
}

/** A cancelled fiber should not have to queue behind busy ones to find that out. */
export function hasten(fiber: Runnable): void {
  if (preempted.delete(fiber)) woken.add(fiber);
}
