import { createInterface, type Interface } from 'node:readline';
import { PassThrough, Writable } from 'node:stream';
import type { Keypress } from './keyboard.ts';

/** A readline that draws nothing. It edits one line, and measures text. */
export function silentReadline(columns: number): Interface {
  const output = Object.assign(new Writable({ write: (_chunk, _encoding, done) => done() }), { columns });
  return createInterface({ input: new PassThrough(), output, terminal: true, prompt: '', historySize: 0 });
}

/** Text of several lines, with a cursor. Within a line, readline does the editing. */
export class Draft {
  text = '';
  cursor = 0;
  readonly #line = silentReadline(Infinity);

  get before(): string {
    return this.text.slice(0, this.cursor);
  }

  set(text: string, cursor = text.length): void {
    [this.text, this.cursor] = [text, cursor];
  }

  /** Puts text in place of the `replaced` units before the cursor. */
  insert(text: string, replaced = 0): void {
    const before = this.text.slice(0, this.cursor - replaced) + text;
    this.set(before + this.text.slice(this.cursor), before.length);
  }

  /** Moves to the line above or below. False when there is none. */
  step(direction: -1 | 1): boolean {
    const [start, end] = this.#bounds(this.cursor);
    if (direction < 0 ? start === 0 : end === this.text.length) return false;
    const column = [...this.text.slice(start, this.cursor)].length;
    const [from, to] = this.#bounds(direction < 0 ? start - 1 : end + 1);
    this.cursor = from + [...this.text.slice(from, to)].slice(0, column).join('').length;
    return true;
  }

  press(key: Keypress): void {
    const { name, ctrl, meta } = key;
    const [start, end] = this.#bounds(this.cursor);
    const is = (plain: string, control: string): boolean => !meta && name === (ctrl ? control : plain);
    const [hasAbove, hasBelow] = [this.cursor === start && start > 0, this.cursor === end && end < this.text.length];
    if (hasAbove && is('backspace', 'h')) this.insert('', 1);
    else if (hasAbove && is('left', 'b')) this.cursor--;
    else if (hasBelow && is('right', 'f')) this.cursor++;
    else if (hasBelow && is('delete', 'd')) this.set(this.before + this.text.slice(end + 1), this.cursor);
    // On an empty line readline would take this for the end of the input.
    else if (start < end || !is('delete', 'd')) {
      Object.assign(this.#line, { line: this.text.slice(start, end), cursor: this.cursor - start });
      this.#line.write(key.text ?? null, key);
      this.set(this.text.slice(0, start) + this.#line.line + this.text.slice(end), start + this.#line.cursor);
    }
  }

  /** Of the line that this position is in. */
  #bounds(position: number): [start: number, end: number] {
    const start = position === 0 ? 0 : this.text.lastIndexOf('\n', position - 1) + 1;
    return [start, `${this.text}\n`.indexOf('\n', position)];
  }
}
