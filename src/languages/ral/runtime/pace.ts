const WORK_PER_YIELD = 2048;

let work = 0;

/** For a library function's loop: `if (isDue()) yield;`. The cost is in elements, or hundreds of characters. */
export function isDue(cost = 1): boolean {
  work += cost;
  if (work < WORK_PER_YIELD) return false;
  work = 0;
  return true;
}

const PIECE_LENGTH = 64 * 1024;

/** Cuts long text into pieces that can each be handled at once. No piece ends inside a character, or before `boundary` does. */
export function* piecesOf(text: string, boundary?: RegExp): Generator<string> {
  for (let start = 0; start < text.length; ) {
    let end = start + PIECE_LENGTH;
    if (boundary && end < text.length) {
      boundary.lastIndex = end;
      end = boundary.test(text) ? boundary.lastIndex : text.length;
    } else if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    yield text.slice(start, end);
    start = end;
  }
}
