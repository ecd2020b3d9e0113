/** About 4,000 tokens. */
export const MOST_BYTES = 16 * 1024;
/** Room for the marker and the lines round the output. */
export const PAGE_BYTES = MOST_BYTES - 1024;

/** The nearest place at or before `index` that is not inside a character. */
export function characterStart(bytes: Buffer, index: number): number {
  let start = index;
  while (start > 0 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start--;
  return start;
}

/** The head and the tail, cut at line ends where there are any. `where` says where the whole is, given the cursor of the gap. */
export function cap(bytes: Buffer, where: (cursor: number) => string): string {
  if (bytes.length <= PAGE_BYTES) return bytes.toString();
  const half = PAGE_BYTES / 2;
  const headLine = bytes.subarray(0, half).lastIndexOf('\n') + 1;
  const tailLine = bytes.indexOf('\n', bytes.length - half) + 1;
  const headEnd = headLine > half / 2 ? headLine : characterStart(bytes, half);
  const tailStart =
    tailLine > 0 && bytes.length - tailLine > half / 2 ? tailLine : characterStart(bytes, bytes.length - half + 3);
  const marker = `[… ${tailStart - headEnd} bytes omitted. ${where(headEnd)} …]`;
  return `${bytes.toString('utf8', 0, headEnd).replace(/\n$/, '')}\n${marker}\n${bytes.toString('utf8', tailStart)}`;
}

export type Line = string | false | null | undefined;

export const joinLines = (...parts: Line[]): string =>
  parts
    .filter((part): part is string => Boolean(part))
    .map((part) => part.replace(/\n$/, ''))
    .join('\n');
