import type { Backend, Pty, TerminalSize } from '../backends/backend.ts';
import { failure } from '../errors.ts';

/** Opens pseudo-terminals. It can open the next one early, so that a process can be started ahead on it. */
export class Ptys {
  readonly #backend: Backend;
  #next: { readonly pty: Pty; readonly key: string } | undefined;
  #closed = false;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** The one that `take` will give. `root` is the host's name for the `/` whose /dev is to have it. */
  peek(root: string, size: TerminalSize): Pty {
    const key = `${root} ${size.columns} ${size.rows}`;
    if (this.#next?.key === key) return this.#next.pty;
    this.#next?.pty.close();
    this.#next = undefined;
    if (!this.#backend.openPty || this.#closed)
      throw new Error(
        'a terminal needs the native backend, which runs on Linux; `turnscope doctor` says why it is not in use',
      );
    try {
      this.#next = { key, pty: this.#backend.openPty(root, size) };
    } catch (error) {
      throw failure('cannot open a terminal', error);
    }
    return this.#next.pty;
  }

  take(root: string, size: TerminalSize): Pty {
    const pty = this.peek(root, size);
    this.#next = undefined;
    return pty;
  }

  close(): void {
    this.#closed = true;
    this.#next?.pty.close();
  }
}
