import type * as z from 'zod';
import { type Shell, type Worker, withinTime } from '../../index.ts';
import type { workerSchema } from './definitions.ts';
import type { OutputStore } from './store.ts';
import { cap, clean, describeWorker, isCapped, joinLines } from './text.ts';

type Request = z.infer<typeof workerSchema>;

const LONGEST_MATCH_MS = 250;
const MOST_LISTED = 50;

/** A model's regex runs in the host, so it gets a time limit. */
function boundedSearch(pattern: string): (text: string) => string | null {
  const regex = new RegExp(pattern, 'm');
  return (raw) => {
    const text = clean(raw);
    const match = withinTime(LONGEST_MATCH_MS, () => regex.exec(text)?.[0] ?? null);
    if (match === undefined) throw new Error('the pattern takes too long to match; use a simpler one');
    return match;
  };
}

/** The `worker` tool, and what the model has been told of each worker so far. */
export class WorkerDesk {
  readonly #shell: Shell;
  readonly #store: OutputStore;
  /** Workers whose end the model has not heard of. */
  readonly #unreported = new Set<Worker>();
  readonly #cursors = new WeakMap<Worker, { read: number; searched: number }>();

  constructor(shell: Shell, store: OutputStore) {
    this.#shell = shell;
    this.#store = store;
  }

  track(workers: readonly Worker[]): void {
    for (const worker of workers) this.#unreported.add(worker);
  }

  /** Each worker that has ended, or been reaped, is reported once. */
  news(): string {
    this.track(this.#shell.workers());
    const ended = [...this.#unreported].filter((worker) => worker.poll().done).slice(0, 5);
    for (const worker of ended) this.#unreported.delete(worker);
    return joinLines(...ended.map((worker) => `[${describeWorker(worker.poll())}]`));
  }

  async perform(request: Request, timeoutMs: number, signal: AbortSignal | undefined): Promise<string> {
    const { action, id, cursor, pattern, text } = request;
    if (action === 'list') {
      const running = this.#shell
        .workers()
        .slice(-MOST_LISTED)
        .map((worker) => describeWorker(worker.poll()));
      return joinLines(...running, running.length === 0 && 'No worker is running.', ...this.#store.latest(10));
    }
    if (id === undefined) throw new Error(`${action} needs an id; list shows them`);
    const stored = action === 'read' ? this.#store.page(id, cursor ?? 0) : undefined;
    if (stored !== undefined) return stored;
    const worker = this.#shell.worker(id) ?? [...this.#unreported].find((each) => each.id === id);
    if (!worker) throw new Error(`there is no ${id}, or it has been dropped to make room; list shows what there is`);
    const cursors = this.#cursors.get(worker) ?? { read: 0, searched: 0 };
    this.#cursors.set(worker, cursors);

    if (action === 'write') {
      if (text === undefined && !request.close_stdin) throw new Error('write needs text, or close_stdin');
      // A later wait is for the answer to this, not for an earlier prompt.
      cursors.searched = worker.read(Number.MAX_SAFE_INTEGER).cursor;
      if (!worker.write(text ?? ''))
        throw new Error(`the stdin of ${id} is closed. Only a running worker started with background: true has one`);
      if (request.close_stdin) worker.closeStdin();
      return `[written to ${id}]`;
    }
    if (action === 'cancel') await worker.cancel();
    const until = pattern === undefined || action !== 'wait' ? undefined : boundedSearch(pattern);
    const waited =
      action === 'wait'
        ? await worker.wait({ until, cursor: cursor ?? cursors.searched, timeoutMs, signal })
        : undefined;
    const how = {
      matched: 'the pattern matched; ',
      timeout: `gave up after ${timeoutMs / 1000} s; `,
      aborted: 'the wait was cancelled; ',
      done: '',
    };

    const excerpt = worker.read(cursor ?? cursors.read);
    // The result of a cancelled call may never reach the model.
    if (!signal?.aborted) cursors.read = excerpt.cursor;
    const output = clean(excerpt.text);
    const shown = cap(output, this.#store.nextId);
    if (isCapped(output)) this.#store.add(output, id);
    if (worker.poll().done) this.#unreported.delete(worker);
    return joinLines(
      shown,
      `[${how[waited?.reason ?? 'done']}${describeWorker(worker.poll())}; next cursor ${excerpt.cursor}]`,
    );
  }
}
