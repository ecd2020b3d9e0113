import type { Channel } from '../../port.ts';
import type { Redirect } from '../syntax/ast.ts';
import { Call, type Capture, RETURNS, type Site, type Steps, TAKES_STDERR, TAKES_STDOUT } from './code.ts';
import { type Context, filesOf } from './context.ts';
import type { Fiber } from './fiber.ts';
import { isDue, piecesOf } from './pace.ts';
import { scalarText } from './text.ts';
import { Failure, isScalar, type Value, wrongKind } from './values.ts';

export const SIGPIPE_STATUS = 141;
const LONGEST_CAPTURE = 256 * 2 ** 20;
const FIFO_RETRY_MS = 10;

export function* pause(ms: number): Steps<void> {
  // A longer timer would fire at once.
  for (let left = ms; left > 0; left -= 2 ** 31 - 1) {
    let timer: NodeJS.Timeout;
    const promise = new Promise((resolve) => {
      timer = setTimeout(resolve, Math.min(Math.ceil(left), 2 ** 31 - 1));
    });
    yield { promise, abandon: () => clearTimeout(timer) };
  }
}

function tryWrite(channel: Channel, bytes: Buffer): number {
  try {
    return channel.tryWrite(bytes);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code === 'EPIPE'
      ? new Failure('the pipe was closed', { status: SIGPIPE_STATUS })
      : new Failure(`cannot write: ${message}`);
  }
}

export function* write(channel: Channel, data: string | Buffer): Steps<void> {
  for (const piece of typeof data === 'string' && data.length > 2 ** 16 ? piecesOf(data) : [data]) {
    const bytes = typeof piece === 'string' ? Buffer.from(piece) : piece;
    for (let sent = 0; sent < bytes.length; ) {
      const count = tryWrite(channel, sent === 0 ? bytes : bytes.subarray(sent));
      sent += count;
      if (count === 0) yield channel.ready();
      else if (isDue(count >> 7)) yield;
    }
  }
}

/** Bytes that are kept whole, up to a limit. */
export class Collected {
  readonly chunks: Buffer[] = [];
  #length = 0;

  /** False once it is too much. */
  add(bytes: Buffer): boolean {
    this.#length += bytes.length;
    if (this.#length <= LONGEST_CAPTURE) this.chunks.push(Buffer.from(bytes));
    return this.#length <= LONGEST_CAPTURE;
  }

  checkSize(): void {
    if (this.#length > LONGEST_CAPTURE)
      throw new Failure('more than 256 MiB was captured; redirect it to a file instead');
  }

  *text(): Steps<string> {
    const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
    const decode = (chunk?: Buffer): string => {
      try {
        return decoder.decode(chunk, { stream: chunk !== undefined });
      } catch {
        throw new Failure('the bytes are not valid UTF-8', { hint: 'read them with `| from-bytes`' });
      }
    };
    let text = '';
    for (const chunk of this.chunks) {
      text += decode(chunk);
      if (isDue(chunk.length >> 7)) yield;
    }
    return text + decode();
  }
}

/** For a channel that the host can read itself. `onData` may end the reading by giving false. */
export function* readChunks(channel: Channel, onData: (bytes: Buffer) => boolean): Steps<void> {
  for (let chunk = channel.tryRead(); chunk !== null; chunk = channel.tryRead()) {
    if (chunk && !onData(chunk)) return;
    yield chunk ? undefined : channel.ready();
  }
}

export const lessNewline = (text: string): string => (text.endsWith('\n') ? text.slice(0, -1) : text);

/** What `echo` and the encoders do with their output. Gives it back if it is captured, or null. */
export function* emit<Data extends string | Buffer>(
  { fiber, capture }: Site,
  data: Data,
  nothing: Data,
): Steps<Data | null> {
  if (capture & TAKES_STDOUT) return data;
  yield* write(fiber.context.stdout, data);
  return capture & RETURNS ? nothing : null;
}

export function* open(context: Context, path: string, mode: 'read' | 'write' | 'append'): Steps<Channel> {
  for (;;) {
    const channel = filesOf(context).open(path, mode);
    if (channel) return channel;
    yield* pause(FIFO_RETRY_MS);
  }
}

export function* inContext(fiber: Fiber, changes: Partial<Context>, call: Call): Steps {
  const outer = fiber.context;
  fiber.context = { ...outer, ...changes };
  try {
    return yield call;
  } finally {
    fiber.context = outer;
  }
}

const copyBit = (capture: Capture, from: Capture, to: Capture): Capture => (capture & ~to) | (capture & from ? to : 0);

/** Runs `body` with the redirects applied from left to right. Each file's name is the next of `targets`. */
export function* redirected(site: Site, redirects: readonly Redirect[], targets: readonly Value[], body: Value): Steps {
  const { context } = site.fiber;
  const streams = { stdin: context.stdin, stdout: context.stdout, stderr: context.stderr };
  const opened: Channel[] = [];
  const names = targets.values();
  let { capture } = site;
  try {
    for (const { operator, at } of redirects) {
      const stream = operator === '<' ? 'stdin' : operator.startsWith('2') ? 'stderr' : 'stdout';
      const bit = stream === 'stdin' ? 0 : stream === 'stdout' ? TAKES_STDOUT : TAKES_STDERR;
      if (operator.includes('&')) {
        streams[stream] = stream === 'stdout' ? streams.stderr : streams.stdout;
        capture = copyBit(capture, bit ^ (TAKES_STDOUT | TAKES_STDERR), bit);
        continue;
      }
      const name = names.next().value as Value;
      if (!isScalar(name)) throw wrongKind("a file's name", name, at);
      const path = scalarText(name);
      // These name the task's streams, not the host's.
      const own = OWN_STREAMS.get(path);
      streams[stream] = own
        ? streams[own]
        : yield* open(context, path, operator === '<' ? 'read' : operator.endsWith('>>') ? 'append' : 'write');
      if (!own) opened.push(streams[stream]);
      capture = copyBit(capture, own === 'stdout' ? TAKES_STDOUT : own === 'stderr' ? TAKES_STDERR : 0, bit);
    }
    return yield* inContext(site.fiber, streams, new Call(body, [], capture));
  } finally {
    for (const channel of opened) channel.close();
  }
}

const OWN_STREAMS: ReadonlyMap<string, 'stdin' | 'stdout' | 'stderr'> = new Map(
  (['stdin', 'stdout', 'stderr'] as const).flatMap((name, fd) =>
    [`/dev/${name}`, `/dev/fd/${fd}`, `/proc/self/fd/${fd}`].map((path) => [path, name] as const),
  ),
);
