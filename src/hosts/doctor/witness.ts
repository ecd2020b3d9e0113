import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { runtime } from '../../index.ts';

const ARRIVAL_MS = 10_000;

/** Connects, and stays until the connection ends. So a probe that is not stopped goes when the witness does. */
const PROBE = 'process.getBuiltinModule("net").connect(process.argv.at(-1)).on("error", () => {}).resume()';

/**
 * Tells whether a process is alive without asking the process table, as the engine does, and so without sharing its
 * blind spots. The process holds a connection to us, which the kernel closes when it dies.
 */
export class Witness {
  /** The arguments with which Node becomes the process. */
  readonly args: readonly string[];
  readonly #folder = mkdtempSync(`${tmpdir()}/turnscope-doctor-`);
  readonly #server = createServer();
  #connection: Socket | undefined;

  constructor() {
    const path = `${this.#folder}/socket`;
    this.args = [runtime.evaluate, PROBE, path];
    this.#server.listen(path);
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
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
