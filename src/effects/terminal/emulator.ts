import type { Terminal as Xterm } from '@xterm/headless';
import type { TerminalSize } from '../backends/backend.ts';

export interface Screen {
  /** Its lines have no trailing blanks, and there are no empty ones at the end. */
  readonly text: string;
  /** From 0. */
  readonly cursor: { readonly row: number; readonly column: number };
  /** The program has switched to the alternate screen, as editors and pagers do. */
  readonly fullScreen: boolean;
}

/** xterm.js, which is loaded on first use. */
export class Emulator {
  readonly #xterm: Xterm;

  /** `onReply` gets its answers to a program's queries. `scrollback` is in lines. */
  constructor({ columns, rows }: TerminalSize, onReply: (text: string) => void = () => {}, scrollback = 0) {
    // The build bundles it, and runs its code only here.
    const { Terminal } = require('@xterm/headless') as typeof import('@xterm/headless');
    this.#xterm = new Terminal({ cols: columns, rows, scrollback, allowProposedApi: true, logLevel: 'off' });
    this.#xterm.onData(onReply);
  }

  /** Resolves once it has taken effect. */
  write(data: Uint8Array | string): Promise<void> {
    return new Promise((resolve) => this.#xterm.write(data, resolve));
  }

  resize({ columns, rows }: TerminalSize): void {
    this.#xterm.resize(columns, rows);
  }

  /** With `unwrapped`, a line that ran over the right edge is given as one. */
  screen(unwrapped = false): Screen {
    const buffer = this.#xterm.buffer.active;
    let text = '';
    for (let row = 0; row < buffer.length; row++) {
      const goesOn = unwrapped && buffer.getLine(row + 1)?.isWrapped;
      const line = buffer.getLine(row)?.translateToString(!goesOn) ?? '';
      text += goesOn ? line : `${line.trimEnd()}\n`;
    }
    return {
      text: text.trimEnd(),
      cursor: { row: buffer.cursorY, column: buffer.cursorX },
      fullScreen: buffer.type === 'alternate',
    };
  }
}
