import { styleText } from 'node:util';

type Format = Parameters<typeof styleText>[0];

/** Colour only for a terminal, and never under NO_COLOR. */
export function paint(format: Format, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  const plain = !stream.isTTY || process.env.NO_COLOR || process.env.TERM === 'dumb';
  return plain ? text : styleText(format, text, { validateStream: false });
}
