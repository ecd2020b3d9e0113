import type { Diagnostic } from '../languages/port.ts';

const WIDTH = 120;

/**
 * Shows control characters instead of letting a terminal obey them.
 *
 * @example
 * console.log(`running ${printable(worker.name)}`);
 */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\t]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** The source line, and under it a caret. Of a long line, only the part round the caret. */
function excerpt(line: number, sourceLine: string, column: number | undefined, length: number): string[] {
  const index = (column ?? 1) - 1;
  const from = index > WIDTH / 2 ? index - WIDTH / 2 : 0;
  const characters = [...sourceLine.slice(0, 2 * (from + WIDTH) + 2)];
  const show = (start: number, end: number): string => printable(characters.slice(start, end).join(''));
  const before = (from > 0 ? '…' : '') + show(from, index);
  const text = `  ${line} | ${before}${show(index, from + WIDTH)}${characters.length > from + WIDTH ? '…' : ''}`;
  if (column === undefined) return [text];
  const caret = '^'.repeat(Math.max(1, [...show(index, Math.min(index + length, from + WIDTH))].length));
  return [text, `  ${' '.repeat(String(line).length)} | ${before.replace(/[^\t]/gu, ' ')}${caret}`];
}

/**
 * A diagnostic as lines of plain text, safe for a terminal. `sourceName` goes before its position.
 *
 * @example
 * for (const diagnostic of turn.diagnostics) console.error(renderDiagnostic(diagnostic, 'build.ral'));
 */
export function renderDiagnostic(diagnostic: Diagnostic, sourceName?: string): string {
  const { severity, message, line, column, length = 1, sourceLine, hint } = diagnostic;
  const position = line === null ? '' : `${line}${column === undefined ? '' : `:${column}`}`;
  const where =
    severity === 'warning' ? 'warning' : position && (sourceName ? `${sourceName}:${position}` : `line ${position}`);
  return [
    `${where && `${where}: `}${printable(message)}`,
    ...(line === null || sourceLine === null ? [] : excerpt(line, sourceLine, column, length)),
    ...(hint ? [`  hint: ${printable(hint)}`] : []),
  ].join('\n');
}
