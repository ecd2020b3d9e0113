/** Each tree is listed this often, but less often if that would take more than a hundredth of the host's time. */
const ROUND_MS = 1000;
const REST_PER_WORK = 100;

/** In the order of their next look. */
const looks = new Set<() => void>();
let timer: NodeJS.Timeout | undefined;

function schedule(workedMs: number): void {
  timer = setTimeout(takeNext, Math.max(ROUND_MS / looks.size, workedMs * REST_PER_WORK)).unref();
}

function takeNext(): void {
  const look = looks.values().next().value as () => void;
  const startedAt = performance.now();
  looks.delete(look);
  looks.add(look);
  look();
  schedule(performance.now() - startedAt);
}

/**
 * Lists a long-lived tree again and again. Each listing reads only the processes that began since the one before, so a
 * cancel has few new ones to read before it can signal. Returns a function that stops this.
 */
export function keepLooking(look: () => void): () => void {
  looks.add(look);
  if (looks.size === 1) schedule(0);
  return () => {
    if (looks.delete(look) && looks.size === 0) clearTimeout(timer);
  };
}
