import { silentReadline } from './draft.ts';

const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : '');

/** Draws the prompt and the text being edited, over what it drew last. */
export class Display {
  /** How far the cursor is below the first row drawn. */
  #cursorRow = 0;
  #drawn: string | undefined;

  /** `prompts` are for the first line and for the others. With `whole`, even lines that the screen cannot hold are drawn. */
  draw(prompts: readonly [string, string], text: string, cursor: number, whole = false): void {
    const { columns = 80, rows: height = 24 } = process.stdout;
    const ruler = silentReadline(columns || 80);
    const measure = (shown: string): { rows: number; cols: number } => {
      ruler.setPrompt(shown);
      return ruler.getCursorPos();
    };
    const prompted = (part: string): string[] =>
      part.split('\n').map((line, index) => prompts[index === 0 ? 0 : 1] + line);
    const [lines, above] = [prompted(text), prompted(text.slice(0, cursor))];

    // The cursor cannot go back to a row that has scrolled away, so only as many lines as fit are drawn.
    let [first, last] = whole ? [0, lines.length - 1] : [above.length - 1, above.length - 1];
    const heightOf = (line: number): number => (lines[line] === undefined ? Infinity : measure(lines[line]).rows + 1);
    let room = (height || 24) - heightOf(first);
    while (heightOf(first - 1) <= room) room -= heightOf(--first);
    while (heightOf(last + 1) <= room) room -= heightOf(++last);

    const shown = lines.slice(first, last + 1).join('\n');
    const [end, at] = [measure(shown), measure(above.slice(first).join('\n'))];
    // A full row leaves the cursor on its last cell until something more is written.
    const wrap = end.cols === 0 && end.rows > 0 && !shown.endsWith('\n') ? ' \r' : '';
    const isAtEnd = cursor === text.length && !wrap;
    const onlyGrew = isAtEnd && this.#drawn !== undefined && shown.startsWith(this.#drawn);
    const back = isAtEnd ? '' : `${up(end.rows - at.rows)}\x1b[${at.cols + 1}G`;
    process.stdout.write(onlyGrew ? shown.slice(this.#drawn?.length) : `${this.#erasing()}${shown}${wrap}${back}`);
    this.#cursorRow = at.rows;
    this.#drawn = isAtEnd ? shown : undefined;
  }

  /** Writes in place of what was drawn, which must then be drawn again. */
  replace(text: string): void {
    this.leave(this.#erasing() + text);
  }

  /** Writes after what was drawn, which stays. */
  leave(text: string): void {
    process.stdout.write(text);
    [this.#cursorRow, this.#drawn] = [0, undefined];
  }

  #erasing(): string {
    return `${up(this.#cursorRow)}\x1b[1G\x1b[0J`;
  }
}
