import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { runtime } from '../../index.ts';

const ARRIVAL_MS = 10_000;

/** Connects, and stays until the connection ends. So a probe that is not stopped goes when the witness does. */
const PROBE =
  'process.getBuiltinModule("net").connect(Number(process.argv.at(-1)), "127.0.0.1").on("error", () => {}).resume()';

/**
 * Tells whether a process is alive without asking the process table, as the engine does, and so without sharing its
 * blind spots. The process holds a connection to us, which the kernel closes when it dies.
 */
export class Witness {
  readonly #server = createServer();
  #connection: Socket | undefined;

  /** On loopback, since Deno can block for ever in accepting on a Unix socket. */
  static async open(): Promise<Witness> {
    const witness = new Witness();
    await once(witness.#server.listen(0, '127.0.0.1'), 'listening');
    return witness;
  }

  /** The arguments with which the runtime becomes the process. */
  get args(): readonly string[] {
    return [runtime.evaluate, PROBE, String((this.#server.address() as AddressInfo).port)];
  }

  /** Throws if the process has not come by the time that `failure` gives a reason. */
  async arrival(failure: Promise<string>): Promise<void> {
    const arrived = once(this.#server, 'connection').then(([connection]) => connection as Socket);
    const first = await Promise.race([arrived, failure, sleep(ARRIVAL_MS, 'it took too long', { ref: false })]);
    if (typeof first === 'string') throw new Error(`the probe could not start its process: ${first}`);
    this.#connection = first.on('error', () => {}).resume();
  }

  async livesAfter(waitMs: number): Promise<boolean> {
    for (let waited = 0; waited < waitMs && !this.#connection?.destroyed; waited += 10) await sleep(10);
    return this.#connection?.destroyed === false;
  }

  close(): void {
    this.#connection?.destroy();
    this.#server.close();
  }
}
