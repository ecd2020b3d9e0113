import type { Source } from '../languages/port.ts';

const LABEL_LENGTH = 120;

/** The start of a source, on one line, to name it in the journal and in lists of workers. */
export function labelOf({ bytes, path }: Pick<Source, 'bytes'> & Partial<Source>): string {
  const text = path ?? bytes.toString('utf8', 0, 8 * LABEL_LENGTH);
  const line = text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  const characters = line.length > LABEL_LENGTH ? [...line] : [];
  return characters.length > LABEL_LENGTH ? `${characters.slice(0, LABEL_LENGTH - 1).join('')}…` : line;
}
