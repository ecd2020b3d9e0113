import { CAUSE_MESSAGES, type Cause, strongest } from '../machines/scope/cause.ts';

/** An aborted signal is Explicit, or Deadline when its reason is a `TimeoutError`. */
export function causeOf(signal: AbortSignal | undefined): Cause | null {
  if (!signal?.aborted) return null;
  const { reason } = signal;
  if (reason instanceof Cancellation) return reason.cause;
  return reason?.name === 'TimeoutError' ? 'deadline' : 'explicit';
}

/** The reason on one of our own signals. Passed back to us, such a signal keeps its cause. */
class Cancellation extends Error {
  override readonly cause: Cause;

  constructor(cause: Cause) {
    super(CAUSE_MESSAGES[cause]);
    this.name = cause === 'deadline' ? 'TimeoutError' : 'AbortError';
    this.cause = cause;
  }
}

/** A view of a scope. It changes only when the scope announces a cause, so the two cannot disagree. */
export class Token {
  #cause: Cause | null = null;
  #controller: AbortController | undefined;

  get cause(): Cause | null {
    return this.#cause;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    this.#publish();
    return this.#controller.signal;
  }

  raise(cause: Cause): void {
    this.#cause = strongest(cause, this.#cause);
    this.#publish();
  }

  #publish(): void {
    if (this.#cause && this.#controller?.signal.aborted === false)
      this.#controller.abort(new Cancellation(this.#cause));
  }
}

/** Node warns about an eleventh listener on one signal, so all of ours on it share one. */
const followers = new WeakMap<AbortSignal, Set<() => void>>();

function notify(this: AbortSignal): void {
  for (const follower of followers.get(this) ?? []) follower();
}

export function onAbort(signal: AbortSignal, follower: () => void): () => void {
  const set = followers.get(signal) ?? new Set();
  followers.set(signal, set.add(follower));
  signal.addEventListener('abort', notify);
  return () => {
    if (set.delete(follower) && set.size === 0) signal.removeEventListener('abort', notify);
  };
}
