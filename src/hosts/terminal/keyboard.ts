import { emitKeypressEvents, type Key } from 'node:readline';

export interface Keypress extends Key {
  readonly text: string | undefined;
}

const BRACKETED_PASTE = { on: '\x1b[?2004h', off: '\x1b[?2004l' };
const ESCAPE_WAIT_MS = 30;

/** The host's own use of the terminal's input. Between uses it reads nothing, and the terminal is in its usual mode. */
export class Keyboard {
  /** Keys that arrived together with the one that ended the last use. */
  readonly #ahead: Keypress[] = [];
  #onKey: ((key: Keypress) => void) | undefined;

  constructor(onHangUp: () => void) {
    emitKeypressEvents(process.stdin, { escapeCodeTimeout: ESCAPE_WAIT_MS } as never);
    process.stdin.on('keypress', (text: string | undefined, key: Key) => {
      if (this.#onKey) this.#onKey({ ...key, text });
      else this.#ahead.push({ ...key, text });
    });
    process.stdin.on('end', onHangUp).on('error', onHangUp).pause();
  }

  listen(onKey: (key: Keypress) => void): void {
    this.#onKey = onKey;
    process.stdin.setRawMode(true).resume();
    process.stdout.write(BRACKETED_PASTE.on);
    for (const key of this.#ahead.splice(0)) {
      if (this.#onKey === onKey) onKey(key);
      else this.#ahead.push(key);
    }
  }

  release(): void {
    if (!this.#onKey) return;
    this.#onKey = undefined;
    process.stdout.write(BRACKETED_PASTE.off);
    process.stdin.setRawMode(false).pause();
  }
}
