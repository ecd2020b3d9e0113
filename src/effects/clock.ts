/** `setTimeout` fires at once for anything longer, which is about 25 days. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Time as a shell's handles and tools see it, in milliseconds. */
export interface Clock {
  now(): number;
  /** Gives what calls it off. */
  after(ms: number, ring: () => void): () => void;
}

export const realClock: Clock = {
  now: () => performance.now(),
  after(ms, ring) {
    const timer = setTimeout(ring, Math.min(ms, LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
};
