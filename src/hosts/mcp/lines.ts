import { Transform } from 'node:stream';

const NEWLINE = 0x0a;
/** Clients put a request's id before its parameters or after them, so this much of each end is searched for it. */
const END_BYTES = 256;
const ID = String.raw`"id"\s*:\s*(-?\d+|"[^"\\]*")`;
const [ID_FIRST, ID_LAST] = [new RegExp(String.raw`^\s*\{[^{]*?${ID}`), new RegExp(String.raw`${ID}[^{}]*\}\s*$`)];

function idIn(start: Buffer, end: Buffer): number | string | undefined {
  const id = (ID_FIRST.exec(String(start)) ?? ID_LAST.exec(String(end)))?.[1];
  return id?.startsWith('"') ? id.slice(1, -1) : id && Number(id);
}

/**
 * Passes on each line whole, and leaves out one that is longer than `mostBytes`, without keeping it in memory.
 * The SDK's own limit would close the connection, and with it the shell and its workers.
 */
export function boundedLines(mostBytes: number, onTooLong: (id: number | string | undefined) => void): Transform {
  let parts: Buffer[] = [];
  let length = 0;
  let ends: { start: Buffer; end: Buffer } | undefined;

  const take = (part: Buffer): void => {
    length += part.length;
    if (length <= mostBytes) parts.push(part);
    else {
      const start = ends?.start ?? Buffer.concat([...parts, part], END_BYTES);
      ends = { start, end: Buffer.concat([ends?.end ?? parts.at(-1) ?? start, part]).subarray(-END_BYTES) };
      parts = [];
    }
  };

  return new Transform({
    transform(chunk: Buffer, _, done) {
      let from = 0;
      for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, from)) {
        take(chunk.subarray(from, at + 1));
        if (ends) onTooLong(idIn(ends.start, ends.end));
        else this.push(Buffer.concat(parts));
        [parts, length, ends, from] = [[], 0, undefined, at + 1];
      }
      take(chunk.subarray(from));
      done();
    },
  });
}
