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
  readonly #xterm: Promise<Xterm>;

  /** `onReply` gets its answers to a program's queries. `scrollback` is in lines. */
  constructor({ columns, rows }: TerminalSize, onReply: (text: string) => void = () => {}, scrollback = 0) {
    this.#xterm = import('@xterm/headless').then(({ default: { Terminal } }) => {
      const xterm = new Terminal({ cols: columns, rows, scrollback, allowProposedApi: true, logLevel: 'off' });
      xterm.onData(onReply);
      return xterm;
    });
  }

  /** Resolves once it has taken effect. */
  async write(data: Uint8Array | string): Promise<void> {
    const xterm = await this.#xterm;
    return new Promise((resolve) => xterm.write(data, resolve));
  }

  async resize({ columns, rows }: TerminalSize): Promise<void> {
    (await this.#xterm).resize(columns, rows);
  }

  /** With `unwrapped`, a line that ran over the right edge is given as one. */
  async screen(unwrapped = false): Promise<Screen> {
    const buffer = (await this.#xterm).buffer.active;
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
