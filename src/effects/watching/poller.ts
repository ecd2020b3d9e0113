/** However costly a look is, looking takes at most this share of the time. */
const SHARE = 1 / 4;
const SHORTEST_MS = 1;

/** Looks for something that the kernel gives no event for: often after a nudge, and then ever less often. */
export class Poller {
  readonly #look: () => void;
  readonly #longestMs: number;
  #pauseMs = SHORTEST_MS;
  #costMs = 0;
  #restedAt = 0;
  #dueAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(look: () => void, longestMs: number) {
    this.#look = look;
    this.#longestMs = longestMs;
    this.#schedule();
  }

  /** Something has happened that makes it likelier. */
  nudge(): void {
    this.#pauseMs = SHORTEST_MS;
    if (this.#dueAt > Math.max(performance.now() + SHORTEST_MS, this.#restedAt)) this.#schedule();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#stopped) return;
    const now = performance.now();
    this.#dueAt = Math.max(now + this.#pauseMs, this.#restedAt);
    this.#timer = setTimeout(() => this.#run(), this.#dueAt - now).unref();
  }

  #run(): void {
    const startedAt = performance.now();
    try {
      this.#look();
    } catch {
      // With no descriptor to spare, the next look will tell.
    }
    // A first look, or one that was preempted, is slow for once and must not put off the next.
    this.#costMs = Math.min(performance.now() - startedAt, 2 * this.#costMs + 0.25);
    this.#restedAt = performance.now() + (this.#costMs > 0.5 ? this.#costMs / SHARE - this.#costMs : 0);
    this.#pauseMs = Math.min(this.#pauseMs * 1.5, this.#longestMs);
    this.#schedule();
  }
}
