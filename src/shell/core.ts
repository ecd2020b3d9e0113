import type { Capabilities, Grant } from '../effects/grants/grant.ts';
import type { Interpreter } from '../languages/port.ts';
import type { Id } from '../machines/ids.ts';
import { type Cause, strongest } from '../machines/scope/cause.ts';
import type { Engine } from './engine.ts';
import { Exchange } from './exchange.ts';
import { refuse } from './options.ts';
import { Token } from './token.ts';
import { type Place, Workforce } from './workforce.ts';

/** The internal state of one shell or fork, which its turns and workers share. */
export class Core {
  readonly id: Id;
  readonly engine: Engine;
  interpreter: Interpreter;
  /** Its state as it was at the start. */
  readonly #pristine: Interpreter;
  readonly isFork: boolean;
  /** The ceiling for all its turns, workers and forks. */
  readonly grant: Grant;
  readonly workforce: Workforce;
  readonly root = new Token();
  readonly closed: Promise<void>;
  /** That of its last turn, which the next one starts with as `$?`. */
  lastStatus = 0;
  readonly #ownExchanges = new WeakSet<Exchange>();
  /** The exchanges that this fork hangs under. */
  readonly #above: readonly Exchange[];

  constructor(engine: Engine, interpreter: Interpreter, grant: Grant, place: Place, above: readonly Exchange[]) {
    this.grant = grant;
    this.id = engine.mint('session');
    this.engine = engine;
    this.interpreter = interpreter;
    this.#pristine = interpreter.fork();
    this.isFork = place.parent !== null;
    this.#above = above;
    this.workforce = new Workforce(engine, () => this.placeUnder(undefined));
    this.closed = new Promise((resolve) => {
      engine.performers.set(this.id, {
        perform: (command) => {
          if (command.type === 'announce') this.root.raise(command.cause);
          else if (command.type === 'closeShell') resolve(this.#release());
        },
      });
    });
    engine.dispatch({ type: 'shell.opened', id: this.id, ...place });
  }

  reset(): Promise<void> {
    const old = this.interpreter;
    this.interpreter = this.#pristine.fork();
    this.lastStatus = 0;
    return old.close();
  }

  openExchange(): Exchange {
    const exchange = new Exchange(this.engine, this.id, this.root.cause);
    this.#ownExchanges.add(exchange);
    return exchange;
  }

  fork(scope: Exchange | undefined, capabilities: Capabilities | undefined): Core {
    this.engine.admit('session');
    const above = scope ? [...this.#above, scope] : this.#above;
    const fork = new Core(
      this.engine,
      this.interpreter.fork(),
      this.grant.narrow(capabilities, this.interpreter.cwd),
      this.placeUnder(scope),
      above,
    );
    fork.lastStatus = this.lastStatus;
    return fork;
  }

  /**
   * The parent of a new turn, worker or fork. A cancelled parent may already be gone from the machines' state, so its
   * cause is passed along too.
   */
  placeUnder(scope: Exchange | undefined): Place {
    if (scope === undefined || this.#above.includes(scope)) return { parent: this.id, cause: this.root.cause };
    if (!this.#ownExchanges.has(scope))
      refuse('scope', "from this shell's scope(), or one that it was forked under", scope);
    return { parent: scope.id, cause: strongest(scope.cause, this.root.cause) };
  }

  cancelRoot(cause: Cause): Promise<void> {
    if (this.engine.performers.has(this.id)) this.engine.dispatch({ type: 'scope.cancelled', id: this.id, cause });
    return this.closed;
  }

  async #release(): Promise<void> {
    this.engine.performers.delete(this.id);
    await this.interpreter.close();
    await (this.isFork ? this.engine.supervisor.tidy() : this.engine.close());
  }
}
