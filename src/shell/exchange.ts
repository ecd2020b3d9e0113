import type { Id } from '../machines/ids.ts';
import { CAUSES, type Cause, outranks, strongest } from '../machines/scope/cause.ts';
import type { Engine, Performer } from './engine.ts';
import { oneOf } from './options.ts';
import { Token } from './token.ts';

/**
 * One prompt's worth of work: the turns and forks that are given it as their `scope`.
 * Nothing resets it. For the next prompt, make another.
 *
 * @example
 * using exchange = shell.scope();
 * await shell.run('make', { scope: exchange });
 * await fetch(url, { signal: exchange.signal });
 */
export class Exchange {
  readonly id: Id;
  readonly #engine: Engine;
  readonly #token = new Token();
  #asked: Cause | null = null;
  /** It stops listening once the scope has left the state, unless a stronger cancel is still on its way. */
  readonly #performer: Performer = {
    perform: (command) => {
      if (command.type === 'announce') this.#token.raise(command.cause);
      else if (command.type === 'forget' && !outranks(this.#asked, this.cause)) this.#engine.performers.delete(this.id);
    },
  };

  /** @internal */
  constructor(engine: Engine, root: Id, rootCause: Cause | null) {
    this.id = engine.mint('exchange');
    this.#engine = engine;
    engine.performers.set(this.id, this.#performer);
    engine.dispatch({ type: 'exchange.opened', id: this.id, parent: root, cause: rootCause });
  }

  /** Aborts when this scope, or one above it, is cancelled. */
  get signal(): AbortSignal {
    return this.#token.signal;
  }

  get cause(): Cause | null {
    return this.#token.cause;
  }

  /** Stops its turns and closes its forks. The shell's own workers are not under it. */
  cancel(cause: Cause = 'explicit'): void {
    oneOf('cause', cause, CAUSES);
    if (!outranks(cause, this.cause)) return;
    this.#asked = strongest(cause, this.#asked);
    this.#engine.performers.set(this.id, this.#performer);
    this.#engine.dispatch({ type: 'scope.cancelled', id: this.id, cause });
  }

  [Symbol.dispose](): void {
    this.cancel();
  }
}
