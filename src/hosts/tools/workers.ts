import { type Shell, type WaitResult, type Worker, withinTime } from '../../index.ts';
import { clean } from './clean.ts';
import type { WorkerRequest } from './definitions.ts';
import type { Answer } from './results.ts';
import type { OutputStore, Shown } from './store.ts';
import type { Line } from './text.ts';
import { describeWorker, doings, seconds, statusOf, unstoppable, withDeadline } from './wording.ts';

const LONGEST_MATCH_MS = 250;
const [MOST_LISTED, MOST_NEWS] = [50, 5];
/** A program that never asks again must not hold up a `write` or a `signal` for long. */
const PATIENCE_MS = { write: 10_000, signal: 1000 };
const ASKING = 'it is asking; ';
export const TERMINAL_COLUMNS = 120;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches the sequence that places the cursor
const PLACES_CURSOR = /\x1b\[(?:\d+;\d+)?H/;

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

/** What the model has been told of one worker. */
interface Told {
  /** The cursors up to which it has read, and from which a pattern is looked for. */
  read: number;
  searched: number;
  /** What it wrote as a turn, if no wait has matched since. */
  earlier: string;
  /** That it is waiting for input, with nothing sent to it since. */
  asking: boolean;
}

export interface Bounds {
  /** How long the call may still take. */
  readonly leftMs: number;
  readonly signal: AbortSignal | undefined;
}

/** The `worker` tool, and what the model has been told of each worker so far. */
export class WorkerDesk {
  readonly #shell: Shell;
  readonly #store: OutputStore;
  /** Workers whose end the model has not heard of. */
  readonly #unreported = new Set<Worker>();
  readonly #told = new WeakMap<Worker, Told>();

  constructor(shell: Shell, store: OutputStore) {
    this.#shell = shell;
    this.#store = store;
  }

  track(workers: readonly Worker[]): void {
    for (const worker of workers) this.#unreported.add(worker);
  }

  /** Each worker that has ended, or been reaped, is reported once. */
  news(): Line[] {
    this.track(this.#shell.workers());
    const ended = [...this.#unreported].filter((worker) => worker.poll().done).slice(0, MOST_NEWS);
    return ended.flatMap((worker) => {
      this.#unreported.delete(worker);
      const unread = worker.read(Number.MAX_SAFE_INTEGER).cursor - this.#toldOf(worker).read;
      const status = worker.poll();
      return [
        `[${describeWorker(status)}${unread > 0 ? `. It has ${unread} bytes of output that you have not read` : ''}]`,
        doings(status.activity, 'it was doing this'),
      ];
    });
  }

  async perform(request: WorkerRequest, bounds: Bounds): Promise<Answer> {
    const { action, id, cursor } = request;
    if (action === 'list') {
      const running = this.#shell.workers().slice(-MOST_LISTED).map(withDeadline);
      return { notes: [...running, running.length === 0 && 'No worker is running.', ...this.#store.latest(10)] };
    }
    if (!id) throw new Error(`${action} needs an id; list shows them`);
    const stored = action === 'read' ? this.#store.page(id, cursor ?? 0) : undefined;
    if (stored) return { ...stored, notes: [stored.remark], verbatim: true };
    const worker = this.#shell.worker(id) ?? [...this.#unreported].find((each) => each.id === id);
    if (!worker) throw new Error(`there is no ${id}, or it has been dropped to make room; list shows what there is`);

    if (action === 'cancel') await worker.cancel();
    else if (action === 'write') this.#write(worker, request);
    else if (action === 'signal') this.#signal(worker, request);
    const how = action === 'cancel' || action === 'read' ? '' : await this.#wait(worker, request, bounds);
    return this.report(worker, { how, cursor, signal: bounds.signal });
  }

  /** Its new output, and how it is doing. `earlier` is what it wrote as a turn. */
  async report(
    worker: Worker,
    {
      how = '',
      cursor,
      signal,
      earlier = '',
    }: { how?: string; cursor?: number | undefined; signal?: AbortSignal | undefined; earlier?: string },
  ): Promise<Answer> {
    const told = this.#toldOf(worker);
    const activity = await worker.activity();
    const asking =
      how === ASKING ||
      (activity.some(({ doing }) => doing === 'input') && !activity.some(({ doing }) => doing === 'running'));
    const status = worker.poll();
    const excerpt = worker.read(cursor ?? told.read);
    // The result of a cancelled call may never reach the model.
    if (!signal?.aborted)
      Object.assign(told, { read: excerpt.cursor, asking, earlier: told.earlier + earlier.slice(-65_536) });
    if (status.done) this.#unreported.delete(worker);
    else this.#unreported.add(worker);

    const shown = await this.#show(worker, earlier + excerpt.text, cursor === undefined && !status.done);
    const state = asking
      ? `${describeWorker(status)}, and waiting for input. Use worker's write`
      : describeWorker(status);
    const isPuzzling = !asking && (how.startsWith('gave up') || earlier !== '' || shown.output === '');
    return {
      ...shown,
      status: status.done ? statusOf(status) : null,
      cause: status.cause,
      worker: worker.id,
      waiting: asking ? 'input' : null,
      notes: [
        shown.remark,
        `[${how === ASKING ? '' : how}${state}; next cursor ${excerpt.cursor}]`,
        status.done ? doings(status.activity, 'it was doing this') : isPuzzling && doings(activity, 'now'),
        unstoppable(status),
      ],
    };
  }

  async #show(worker: Worker, raw: string, isLive: boolean): Promise<Shown> {
    const screen = worker.hasTerminal && isLive ? await worker.screen() : undefined;
    if (!screen || !(screen.fullScreen || PLACES_CURSOR.test(raw)))
      return this.#store.show(raw, worker.id, { columns: worker.hasTerminal ? TERMINAL_COLUMNS : undefined });
    const { row, column } = screen.cursor;
    return {
      output: screen.text,
      outputFile: null,
      remark: `[that is its screen. The cursor is at row ${row + 1}, column ${column + 1}]`,
    };
  }

  #toldOf(worker: Worker): Told {
    const told = this.#told.get(worker) ?? { read: 0, searched: 0, earlier: '', asking: false };
    this.#told.set(worker, told);
    return told;
  }

  /** A later wait is for the answer to this, and not for an earlier prompt. */
  #beginExchange(worker: Worker): void {
    Object.assign(this.#toldOf(worker), {
      searched: worker.read(Number.MAX_SAFE_INTEGER).cursor,
      earlier: '',
      asking: false,
    });
  }

  #write(worker: Worker, { text = '', keys = [], close_stdin: closes }: WorkerRequest): void {
    if (!text && keys.length === 0 && !closes) throw new Error('write needs text, keys or close_stdin');
    if (keys.length > 0 && !worker.hasTerminal)
      throw new Error(`keys need a terminal, and ${worker.id} has none. Use text, or signal`);
    this.#beginExchange(worker);
    // The Enter key sends CR, and a full-screen program may know no other.
    if (!worker.write(worker.hasTerminal ? text.replace(/\r?\n/g, '\r') : text))
      throw new Error(
        `the stdin of ${worker.id} is closed. Only a running worker started with background or terminal has one`,
      );
    if (keys.length > 0) worker.press(...keys);
    if (closes) worker.closeStdin();
  }

  #signal(worker: Worker, { signal }: WorkerRequest): void {
    this.#beginExchange(worker);
    worker.signal(`SIG${(signal || 'INT').toUpperCase().replace(/^SIG/, '')}` as NodeJS.Signals);
  }

  /** Gives words for how the wait ended. */
  async #wait(
    worker: Worker,
    { action, pattern, port, cursor, timeout_secs: asked }: WorkerRequest,
    { leftMs, signal }: Bounds,
  ): Promise<string> {
    const told = this.#toldOf(worker);
    const until = pattern ? boundedSearch(pattern) : undefined;
    const patienceMs = action === 'wait' || until ? Infinity : PATIENCE_MS[action as keyof typeof PATIENCE_MS];
    const timeoutMs = Math.min(asked ? asked * 1000 : patienceMs, leftMs);
    // A server may listen for keys while it starts, and a program that was known to be asking may be asking still.
    const input = !until && !port && !told.asking;
    const waited: Pick<WaitResult, 'reason' | 'port'> =
      typeof until?.(told.earlier) === 'string' && told.earlier
        ? { reason: 'matched' }
        : await worker.wait({
            until,
            port: port || undefined,
            input,
            cursor: cursor ?? told.searched,
            timeoutMs,
            signal,
          });
    if (waited.reason === 'matched' && !signal?.aborted) this.#beginExchange(worker);
    return {
      matched: 'the pattern matched; ',
      listening: `it is listening on port ${waited.port}; `,
      timeout: `gave up waiting after ${seconds(timeoutMs)}; `,
      aborted: 'the wait was cancelled; ',
      input: ASKING,
      leader: '',
      done: '',
    }[waited.reason];
  }
}
