import type { Pty, TerminalSize, Writer } from '../backends/backend.ts';
import { Emulator, type Screen } from './emulator.ts';
import { sequenceFor } from './keys.ts';

const ESC = 0x1b;
const END_OF_INPUT = Buffer.from('\x04');
/**
 * Output with no escape codes is only stored until the screen is asked for. Its last this many bytes are enough to fill
 * any screen.
 */
const PLAIN_BYTES_KEPT = 256 * 1024;
/** When this much output is waiting for the emulator, we stop reading, which makes the program wait. */
const MOST_UNPARSED = 256 * 1024;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches the sequence that sets the cursor keys' mode
const CURSOR_MODE = /\x1b\[\?(?:\d+;)*1(?:;\d+)*([hl])/g;

/** A task's terminal: what is on its screen, and what its keys send. Its pty comes once the task knows its sandbox. */
export class Terminal {
  size: TerminalSize;
  pty: Pty | undefined;
  #emulator: Emulator | undefined;
  #plain: Buffer[] = [];
  #plainBytes = 0;
  #unparsed = 0;
  #parsed = Promise.resolve();
  /** The emulator knows this too, but only a moment later than a key may be pressed. */
  #applicationCursor = false;

  constructor(size: TerminalSize) {
    this.size = size;
  }

  /** Gives what types on it. Ending that is Ctrl-D. */
  attach(pty: Pty, onData: (chunk: Buffer) => void): Writer {
    this.pty = pty;
    pty.output.start((chunk) => {
      this.#show(Buffer.from(chunk));
      onData(chunk);
    });
    let isMidLine = false;
    return {
      get backlog() {
        return pty.input.backlog;
      },
      write(bytes) {
        if (bytes.length > 0) isMidLine = ![0x0a, 0x0d].includes(bytes.at(-1) as number);
        pty.input.write(bytes);
      },
      // Ctrl-D in the middle of a line only sends that line to the program. A second one is needed to end the input.
      end: () =>
        pty.input.write(isMidLine && !pty.isTakenOver() ? Buffer.concat([END_OF_INPUT, END_OF_INPUT]) : END_OF_INPUT),
      close: () => {},
    };
  }

  /** The emulator has yet to see some output, which may hold a query that the program is waiting on. */
  get isBehind(): boolean {
    return this.#unparsed > 0;
  }

  sequenceFor(key: string): string | undefined {
    return sequenceFor(key, this.#applicationCursor);
  }

  resize(size: TerminalSize): void {
    const emulator = this.#emulator || this.#plainBytes > 0 ? this.#catchUp() : undefined;
    this.size = size;
    this.#parsed = this.#parsed.then(() => emulator?.resize(size));
    this.pty?.resize(size);
  }

  async screen(): Promise<Screen> {
    this.pty?.output.flush(() => {});
    const emulator = this.#catchUp();
    await this.#parsed;
    return emulator.screen();
  }

  close(): void {
    const { pty } = this;
    this.pty = undefined;
    pty?.output.flush(() => {});
    pty?.output.close();
    // Hanging up takes a tenth of a small turn, and can wait until the caller has its result.
    if (pty) setImmediate(() => pty.close());
  }

  #show(chunk: Buffer): void {
    this.#plain.push(chunk);
    this.#plainBytes += chunk.length;
    // The chunk before may have ended in the middle of a sequence.
    if (chunk.includes(ESC) || (this.#emulator && this.#plainBytes === chunk.length && chunk.length < 256)) {
      for (const [, mode] of chunk.toString('latin1').matchAll(CURSOR_MODE)) this.#applicationCursor = mode === 'h';
      this.#catchUp();
    } else if (this.#plainBytes > 2 * PLAIN_BYTES_KEPT) {
      // The start stays, since it may finish a sequence.
      const all = Buffer.concat(this.#plain);
      this.#plain = [Buffer.concat([all.subarray(0, 1024), all.subarray(-PLAIN_BYTES_KEPT)])];
      this.#plainBytes = 1024 + PLAIN_BYTES_KEPT;
    }
  }

  #catchUp(): Emulator {
    this.#emulator ??= new Emulator(this.size, (reply) => this.pty?.input.write(Buffer.from(reply)));
    const bytes = Buffer.concat(this.#plain.splice(0));
    this.#plainBytes = 0;
    if (bytes.length === 0) return this.#emulator;
    this.#unparsed += bytes.length;
    if (this.#unparsed > MOST_UNPARSED) this.pty?.output.pause(true);
    const written = this.#emulator.write(bytes).then(() => {
      this.#unparsed -= bytes.length;
      if (this.#unparsed <= MOST_UNPARSED) this.pty?.output.pause(false);
    });
    this.#parsed = this.#parsed.then(() => written);
    return this.#emulator;
  }
}
