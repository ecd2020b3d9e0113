import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { soon } from '../../channels.ts';
import { withExeca } from '../../execa.ts';
import { SYSTEM_PATH } from '../../paths.ts';
import type { PipeEnd } from '../backend.ts';

/** The read end, then the write end. */
type Pipe = [PipeEnd, PipeEnd];

/** Each end is opened twice, since an opening has its own blocking flag. */
function openEnds(path: string): Pipe {
  const fds: number[] = [];
  const end = (flag: number): PipeEnd => {
    const open = (): number => fds[fds.push(openSync(path, flag | constants.O_NONBLOCK)) - 1] as number;
    const [ours, theirs] = [open(), open()];
    return {
      forChild: () => theirs,
      forHost: () => ours,
      whenReady: soon,
      close: () => [ours, theirs].forEach(closeSync),
    };
  };
  try {
    return [end(constants.O_RDONLY), end(constants.O_WRONLY)];
  } catch (error) {
    for (const fd of fds) closeSync(fd);
    throw error;
  }
}

/** Node has no `pipe`. Without /proc, a FIFO is the nearest thing. */
export async function openFifo(path: string): Promise<Pipe> {
  await withExeca((execa) => execa('mkfifo', ['-m', '600', path], { env: { PATH: SYSTEM_PATH }, detached: true }));
  try {
    return openEnds(path);
  } finally {
    rmSync(path, { force: true });
  }
}

const FIRST_BATCH = 4;
const LARGEST_BATCH = 32;

/** Each stage of this pipeline gives its pid, and holds its input open on descriptor 5 until the host hangs up. */
const lender = (count: number): string =>
  `exec 3<&0 4>&1; lend() { exec 5<&0; read -r pid _ </proc/self/stat; echo $pid >&4; read -r _ <&3; }; :${' | lend'.repeat(count)}`;

/**
 * Real pipes, taken from a short-lived `sh` through /proc. Linux cannot open /dev/stdout on the sockets that Node
 * gives a child, and opening /dev/stdin on a FIFO blocks once its writer has finished.
 */
export class PipePool {
  /** A read end of each. */
  readonly #spare: number[] = [];
  #batch = FIRST_BATCH;
  #filling: Promise<void> | undefined;

  /** Gives `use` a path that opens a new pipe, for the length of the call. */
  async take<Result>(use: (path: string) => Result): Promise<Result> {
    while (this.#spare.length === 0) {
      this.#filling ??= this.#fill().finally(() => {
        this.#filling = undefined;
      });
      await this.#filling;
    }
    const fd = this.#spare.pop() as number;
    try {
      return use(`/proc/self/fd/${fd}`);
    } finally {
      closeSync(fd);
    }
  }

  open(): Promise<Pipe> {
    return this.take(openEnds);
  }

  /** Closes the spare pipes. The pool can still be used. */
  async close(): Promise<void> {
    await this.#filling?.catch(() => {});
    this.#batch = FIRST_BATCH;
    for (const fd of this.#spare.splice(0)) closeSync(fd);
  }

  #fill(): Promise<void> {
    const count = this.#batch;
    return withExeca(async (execa) => {
      const options = { env: {}, extendEnv: false, cwd: '/', detached: true, reject: false } as const;
      const helper = execa('/bin/sh', ['-c', lender(count)], options);
      // A sh that cannot fork says so, and leaves the earlier stages waiting.
      helper.stderr?.once('data', () => helper.stdin.end());
      const taken: number[] = [];
      let [offered, failure]: [number, unknown] = [0, undefined];
      // The loop ends once the helper has gone, and with it every other writer.
      for await (const pid of helper) {
        try {
          taken.push(openSync(`/proc/${pid}/fd/5`, constants.O_RDONLY | constants.O_NONBLOCK));
        } catch (error) {
          failure = error;
        }
        if (++offered === count) helper.stdin.end();
      }
      this.#spare.push(...taken);
      if (taken.length === 0) throw failure ?? (await helper).cause ?? new Error('sh made no pipes');
      this.#batch = Math.min(2 * count, LARGEST_BATCH);
    });
  }
}
