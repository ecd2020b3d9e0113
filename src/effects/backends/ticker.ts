/**
 * Stands in for the event loop's watching of descriptors, under Bun and Deno and in a worker thread. A thread can be ended at any moment with
 * no chance to tidy up. A koffi watcher that is open then crashes the whole process, and a descriptor that a
 * `net.Socket` took from `fs` is closed a second time, when its number may be another thread's.
 */
export interface Watch {
  keepAlive(keep: boolean): void;
  /** Leaves the descriptor open. */
  close(): void;
}

const SHORTEST_MS = 1;
const LONGEST_MS = 25;

/** Each says whether it found anything to do. */
const checks = new Set<() => boolean>();
const awaited = new Set<() => boolean>();
let timer: NodeJS.Timeout | undefined;
let delayMs = SHORTEST_MS;
/** Until then it checks on every turn of the event loop, since a pipe that had data soon has more. */
let eagerUntil = 0;
let eager: NodeJS.Immediate | undefined;

function schedule(nextDelayMs: number): void {
  clearTimeout(timer);
  delayMs = nextDelayMs;
  timer = checks.size > 0 ? setTimeout(tickNow, delayMs) : undefined;
  if (awaited.size === 0) timer?.unref();
}

export function tickNow(): void {
  schedule(Math.min(delayMs * 1.1, LONGEST_MS));
  for (const check of [...checks]) if (checks.has(check) && check()) noteNews();
  clearImmediate(eager);
  if (checks.size > 0 && performance.now() < eagerUntil) eager = setImmediate(tickNow);
}

function noteNews(): void {
  eagerUntil = performance.now() + SHORTEST_MS;
  expectNews();
}

/** Goes back to checking often, as after a write that will be answered. */
export function expectNews(): void {
  if (checks.size > 0 && (delayMs > SHORTEST_MS || !timer)) schedule(SHORTEST_MS);
}

/** Repeats a check, less often the longer that nothing happens. At first it does not keep Node alive. */
export function onEachTick(check: () => boolean): Watch {
  const keepAlive = (keep: boolean): void => {
    if (keep && checks.has(check)) awaited.add(check);
    else awaited.delete(check);
    if (awaited.size > 0) timer?.ref();
    else timer?.unref();
  };
  checks.add(check);
  expectNews();
  return {
    keepAlive,
    close() {
      checks.delete(check);
      keepAlive(false);
      if (checks.size === 0) schedule(SHORTEST_MS);
    },
  };
}
