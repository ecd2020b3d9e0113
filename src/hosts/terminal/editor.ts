import { type Completer, clearScreenDown, createInterface, cursorTo, type Interface, moveCursor } from 'node:readline';
import { PassThrough } from 'node:stream';
import { printable } from '../../index.ts';
import type { History } from './history.ts';
import type { Keyboard, Keypress } from './keyboard.ts';

export type Entered = { readonly kind: 'text'; readonly text: string } | { readonly kind: 'dropped' | 'end' | 'quit' };

/** readline edits one line, so a recalled entry shows its newlines as this. */
const NEWLINE_MARK = '␤';
const CTRL_BACKSLASH = '\x1c';

const oneLine = (entry: string): string => entry.replaceAll('\n', NEWLINE_MARK);

/** node:readline, with the keys that it lacks: bracketed paste, Ctrl-R and Ctrl-\. */
export class Editor {
  readonly #keyboard: Keyboard;
  readonly #history: History;
  readonly #completer: Completer | undefined;
  #line: Interface | undefined;
  #finish: (entered: Entered) => void = () => {};
  #prompts = { first: '', more: '' };
  /** The whole lines of a paste, above the one being edited. */
  #pastedLines: string[] = [];
  #pasting: string | undefined;
  #search: { query: string; index: number; original: string } | undefined;

  constructor(keyboard: Keyboard, history: History, completer?: Completer) {
    this.#keyboard = keyboard;
    this.#history = history;
    this.#completer = completer;
  }

  read(prompt: string, continuation: string): Promise<Entered> {
    const { stdout } = process;
    // While a program had the terminal, the news of a resize went to it alone.
    process.emit('SIGWINCH');
    // A full line of spaces wraps only if the cursor is not at the margin, which saves output that lacks a newline.
    stdout.write(`${' '.repeat(stdout.columns)}\r`);
    const history = this.#history.entries.map(oneLine).reverse();
    const line = createInterface({
      input: new PassThrough(),
      output: stdout,
      terminal: true,
      prompt,
      history,
      historySize: history.length + 1,
      completer: this.#completer,
    });
    this.#line = line;
    this.#prompts = { first: prompt, more: continuation };
    this.#pastedLines = [];
    return new Promise((resolve) => {
      this.#finish = (entered) => {
        this.#line = undefined;
        this.#search = undefined;
        line.close();
        this.#keyboard.release();
        resolve(entered);
      };
      line.on('line', (text) => {
        const lines = [...this.#pastedLines, text.replaceAll(NEWLINE_MARK, '\n')];
        this.#finish({ kind: 'text', text: lines.join('\n') });
      });
      // The keyboard first, or keys typed at the sight of the prompt would be echoed twice.
      this.#keyboard.listen((key) => this.#onKey(line, key));
      if (this.#line) line.prompt(true);
    });
  }

  /** Ends a read in progress, as if its input had ended. */
  abandon(): void {
    if (this.#line) this.#leave(this.#line, '', 'end');
  }

  printAbove(text: string): void {
    const line = this.#line;
    const rows = line?.getCursorPos().rows ?? 0;
    if (line) {
      moveCursor(process.stdout, 0, -rows);
      cursorTo(process.stdout, 0);
      clearScreenDown(process.stdout);
    }
    // readline moves up by the rows that it last drew, so leave it that many.
    process.stdout.write(`${text}\n${'\n'.repeat(rows)}`);
    line?.prompt(true);
  }

  #leave(line: Interface, echo: string, kind: 'dropped' | 'end' | 'quit'): void {
    line.write(null, { name: 'end' });
    process.stdout.write(`${echo}\n`);
    this.#finish({ kind });
  }

  #onKey(line: Interface, key: Keypress): void {
    const { ctrl, name, sequence = '' } = key;
    if (name === 'paste-start') this.#pasting = '';
    else if (name === 'paste-end') this.#paste(line);
    else if (this.#pasting !== undefined) this.#pasting += sequence;
    else if (sequence === CTRL_BACKSLASH) this.#leave(line, '^\\', 'quit');
    else if (ctrl && name === 'c') this.#leave(line, '^C', 'dropped');
    else if (this.#onSearchKey(line, key)) return;
    else if (ctrl && name === 'd' && line.line === '') this.#leave(line, '', 'end');
    else if (!(ctrl && name === 'z')) line.write(key.text ?? null, key);
  }

  /** Nothing that is pasted runs until Enter is pressed, and then it all runs as one. */
  #paste(line: Interface): void {
    const pieces = (this.#pasting ?? '').split(/\r\n?|\n/).map((piece) => piece.replace(/[^\P{Cc}\t]/gu, ''));
    this.#pasting = undefined;
    const [before, after] = [line.line.slice(0, line.cursor), line.line.slice(line.cursor)];
    pieces[0] = before + pieces[0];
    const last = pieces.pop() as string;
    for (const piece of pieces) {
      const prompt = line.getPrompt();
      line.setPrompt(this.#prompts.more);
      this.printAbove(prompt + piece);
      this.#pastedLines.push(piece);
    }
    this.#replace(line, last + after, last.length);
  }

  #replace(line: Interface, text: string, cursor = text.length): void {
    Object.assign(line, { line: text, cursor });
    line.prompt(true);
  }

  /** Ctrl-R. Gives false for a key that is not the search's; that ends the search, and keeps its match. */
  #onSearchKey(line: Interface, { ctrl, meta, name, text }: Keypress): boolean {
    const again = ctrl && name === 'r';
    if (again) this.#search ??= { query: '', index: this.#history.entries.length, original: line.line };
    const search = this.#search;
    if (!search) return false;
    const typed = !ctrl && !meta && text !== undefined && !/\p{Cc}/u.test(text);
    if (!again && !typed && name !== 'backspace') {
      const givesUp = ctrl && name === 'g';
      this.#search = undefined;
      line.setPrompt(this.#pastedLines.length > 0 ? this.#prompts.more : this.#prompts.first);
      this.#replace(line, givesUp ? search.original : line.line);
      return givesUp || name === 'escape';
    }
    if (!again) search.query = typed ? search.query + text : [...search.query].slice(0, -1).join('');
    const { entries } = this.#history;
    const newest = again ? search.index - 1 : typed ? search.index : entries.length;
    const found = search.query
      ? entries.findLastIndex((entry, index) => index <= newest && entry.includes(search.query))
      : -1;
    if (found >= 0) search.index = found;
    line.setPrompt(`(${found < 0 && search.query ? 'no more for' : 'search'} '${printable(search.query)}') `);
    this.#replace(line, found < 0 ? line.line : oneLine(entries[found] as string));
    return true;
  }
}
