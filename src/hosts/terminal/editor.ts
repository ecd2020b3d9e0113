import type { Completer } from 'node:readline';
import { printable } from '../../index.ts';
import { Display } from './display.ts';
import { Draft } from './draft.ts';
import type { History } from './history.ts';
import type { Keyboard, Keypress } from './keyboard.ts';

export type Entered = { readonly kind: 'text'; readonly text: string } | { readonly kind: 'dropped' | 'end' | 'quit' };

const CTRL_BACKSLASH = '\x1c';
const MOST_COMPLETIONS_SHOWN = 200;
/** Streamed text is drawn again with each key, so a longer line is printed for good. */
const LONGEST_OPEN_LINE = 800;

function commonStart(words: readonly string[]): string {
  const [first = '', last = ''] = [words.toSorted()[0], words.toSorted().at(-1)];
  const [ours, theirs] = [[...first], [...last]];
  const length = ours.findIndex((character, index) => character !== theirs[index]);
  return length < 0 ? first : ours.slice(0, length).join('');
}

/** Reads one input, of any number of lines, with history, search, completion and bracketed paste. */
export class Editor {
  readonly #keyboard: Keyboard;
  readonly #history: History;
  readonly #completer: Completer | undefined;
  readonly #draft = new Draft();
  readonly #display = new Display();
  /** Set during a read. */
  #finish: ((entered: Entered) => void) | undefined;
  #prompts: [string, string] = ['', ''];
  #intercept: ((key: Keypress) => boolean) | undefined;
  /** The unfinished last line of what was streamed. */
  #openLine = '';
  #hushed = false;
  #pasting: string | undefined;
  #lastKey: string | undefined;
  /** The entry that Up has reached, and what had been typed before that. */
  #recall: { index: number; typed: string } | undefined;
  #search: { query: string; index: number; original: string; found: boolean } | undefined;

  constructor(keyboard: Keyboard, history: History, completer?: Completer) {
    this.#keyboard = keyboard;
    this.#history = history;
    this.#completer = completer;
    process.stdout.on('resize', () => this.#draw());
  }

  /** `intercept` sees each key first, and gives true for one that it has dealt with. */
  read(prompt: string, continuation: string, intercept?: (key: Keypress) => boolean): Promise<Entered> {
    this.#intercept = intercept;
    // While a program had the terminal, the news of a resize went to it alone.
    process.emit('SIGWINCH');
    // A full line of spaces wraps only if the cursor is not at the margin, which saves output that lacks a newline.
    process.stdout.write(`${' '.repeat(process.stdout.columns)}\r`);
    this.#prompts = [prompt, continuation];
    this.#draft.set('');
    this.#recall = undefined;
    return new Promise((resolve) => {
      this.#finish = resolve;
      // The keyboard first, or keys typed at the sight of the prompt would be echoed twice.
      this.#keyboard.listen((key) => this.#onKey(key));
      this.#draw();
    });
  }

  /** Ends a read in progress, as if its input had ended. */
  abandon(): void {
    if (this.#finish) this.#leave({ kind: 'end' });
  }

  printAbove(text: string): void {
    if (this.#finish) this.#display.replace(`${text}\n`);
    else process.stdout.write(`${text}\n`);
    this.#draw();
  }

  /** Shows text above the input as it arrives, in pieces of any size. */
  stream(text: string): void {
    const all = this.#openLine + text;
    const last = all.lastIndexOf('\n');
    const end = all.length - last > LONGEST_OPEN_LINE ? Math.max(all.lastIndexOf(' '), all.length - 80) : last;
    this.#openLine = end < 0 ? all : all.slice(end).replace(/^[ \n]/, '');
    if (end >= 0) this.printAbove(all.slice(0, end));
    else this.#draw();
  }

  /** While it is hushed, the prompt shows only once something is typed. */
  hush(hushed: boolean): void {
    this.#hushed = hushed;
    this.#draw();
  }

  #draw(): void {
    if (!this.#finish) return;
    const search = this.#search;
    const label = search && `(${search.found ? 'search' : 'no more for'} '${printable(search.query)}') `;
    const prompt = label ?? (this.#hushed && this.#draft.text === '' ? '' : this.#prompts[0]);
    const first = [this.#openLine, prompt].filter(Boolean).join('\n');
    this.#display.draw([first, this.#prompts[1]], this.#draft.text, this.#draft.cursor);
  }

  #leave(entered: Entered, echo = ''): void {
    const [finish, { text }] = [this.#finish, this.#draft];
    [this.#finish, this.#search] = [undefined, undefined];
    this.#display.draw(this.#prompts, text, text.length, true);
    this.#display.leave(`${echo}\n`);
    this.#keyboard.release();
    finish?.(entered);
  }

  #onKey(key: Keypress): void {
    const { ctrl, meta, name, sequence = '' } = key;
    const draft = this.#draft;
    if (name === 'paste-start') this.#pasting = '';
    else if (name === 'paste-end') this.#paste();
    else if (this.#pasting !== undefined) this.#pasting += sequence;
    else if (this.#intercept?.(key)) return;
    else if (sequence === CTRL_BACKSLASH) this.#leave({ kind: 'quit' }, '^\\');
    else if (ctrl && name === 'c') this.#leave({ kind: 'dropped' }, '^C');
    else if (!this.#onSearchKey(key)) {
      if (ctrl && name === 'd' && draft.text === '') this.#leave({ kind: 'end' });
      else if (name === 'return' || name === 'enter') {
        if (meta) draft.insert('\n');
        else this.#leave({ kind: 'text', text: draft.text });
      } else if (name === (ctrl ? 'p' : 'up')) this.#move(-1);
      else if (name === (ctrl ? 'n' : 'down')) this.#move(1);
      else if (name === 'tab' && this.#completer) this.#complete(this.#completer);
      else if (ctrl && name === 'l') this.#display.leave('\x1b[H\x1b[2J');
      else if (!(ctrl && name === 'z')) draft.press(key);
    }
    this.#lastKey = name;
    if (this.#pasting === undefined) this.#draw();
  }

  /** Nothing that is pasted runs until Enter is pressed, and then it all runs as one. */
  #paste(): void {
    this.#draft.insert((this.#pasting ?? '').replace(/\r\n?/g, '\n').replace(/[^\P{Cc}\t\n]/gu, ''));
    this.#pasting = undefined;
  }

  /** By a line, or past the first or last to another entry that starts with what was typed. */
  #move(direction: -1 | 1): void {
    const { entries } = this.#history;
    if (this.#draft.step(direction)) return;
    const isRecalled = this.#recall && this.#draft.text === entries[this.#recall.index];
    const { index, typed } =
      isRecalled && this.#recall ? this.#recall : { index: entries.length, typed: this.#draft.text };
    let next = index + direction;
    while (
      entries[next]?.startsWith(typed) === false ||
      (next >= 0 && next < entries.length && entries[next] === this.#draft.text)
    )
      next += direction;
    if (next < 0) return;
    this.#recall = { index: next, typed };
    this.#draft.set(entries[next] ?? typed);
  }

  #complete(completer: Completer): void {
    const [words, typed] = completer(this.#draft.before);
    const common = commonStart(words);
    if (common.length > typed.length) this.#draft.insert(common, typed.length);
    else if (words.length > 1 && this.#lastKey === 'tab') {
      const shown = words.slice(0, MOST_COMPLETIONS_SHOWN).map(printable);
      const width = Math.max(...shown.map(({ length }) => length)) + 2;
      const perRow = Math.max(Math.floor(process.stdout.columns / width), 1);
      const cells = shown.map((word, index) => ((index + 1) % perRow === 0 ? `${word}\n` : word.padEnd(width)));
      const more = words.length > shown.length ? `\nand ${words.length - shown.length} more` : '';
      this.printAbove(cells.join('').trimEnd() + more);
    }
  }

  /** Ctrl-R. Gives false for a key that is not the search's; that ends the search, and keeps its match. */
  #onSearchKey({ ctrl, meta, name, text }: Keypress): boolean {
    const { entries } = this.#history;
    const again = ctrl && name === 'r';
    if (again) this.#search ??= { query: '', index: entries.length, original: this.#draft.text, found: true };
    const search = this.#search;
    if (!search) return false;
    const typed = !ctrl && !meta && text !== undefined && !/\p{Cc}/u.test(text);
    if (!again && !typed && name !== 'backspace') {
      const givesUp = ctrl && name === 'g';
      this.#search = undefined;
      if (givesUp) this.#draft.set(search.original);
      return givesUp || name === 'escape';
    }
    if (!again) search.query = typed ? search.query + text : [...search.query].slice(0, -1).join('');
    const newest = again ? search.index - 1 : typed ? search.index : entries.length;
    const found = search.query
      ? entries.findLastIndex((entry, index) => index <= newest && entry.includes(search.query))
      : -1;
    search.found = found >= 0 || !search.query;
    if (found >= 0) {
      search.index = found;
      this.#draft.set(entries[found] as string);
    }
    return true;
  }
}
