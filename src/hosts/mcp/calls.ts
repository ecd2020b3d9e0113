import type { Server } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { HEARTBEAT, STOP } from '../remote/protocol.ts';

/** The server's side of what `connectTools` adds to MCP. */
export class RemoteCalls {
  readonly #stoppers = new Map<unknown, AbortController>();
  readonly #onSilence: () => void;
  #silence: NodeJS.Timeout | undefined;

  constructor(onSilence: () => void) {
    this.#onSilence = onSilence;
  }

  serve(server: Server): void {
    // The SDK may run this handler before that of the call which it is meant to stop, so the stop waits for a turn of
    // the event loop.
    server.setNotificationHandler(STOP, { params: z.object({ call: z.number() }) }, ({ call }) => {
      setImmediate(() => this.#stoppers.get(call)?.abort());
    });
    server.setRequestHandler(
      HEARTBEAT,
      {
        params: z.object({
          silenceMs: z
            .number()
            .positive()
            .max(2 ** 31 - 1),
        }),
      },
      ({ silenceMs }) => {
        clearTimeout(this.#silence);
        this.#silence = setTimeout(this.#onSilence, silenceMs).unref();
        return {};
      },
    );
  }

  /** Runs a call under a signal that MCP's own cancel aborts, and so does a stop of that name. */
  async stoppable<Result>(
    name: unknown,
    cancelled: AbortSignal,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    if (name === undefined) return work(cancelled);
    const stopper = new AbortController();
    this.#stoppers.set(name, stopper);
    return work(AbortSignal.any([cancelled, stopper.signal])).finally(() => this.#stoppers.delete(name));
  }
}
