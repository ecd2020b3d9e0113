import type { Diagnostic, WorkerInfo } from '../index.ts';

const LONGEST_LINE = 200;

/** Shows control characters instead of letting a terminal obey them. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\t]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** One line of ours on stderr. */
export function say(message: string): void {
  process.stderr.write(`turnscope: ${printable(message)}\n`);
}

export function sayDiagnostic(sourceName: string, { severity, message, line, sourceLine }: Diagnostic): void {
  say(`${severity === 'warning' ? 'warning' : sourceName}${line === null ? '' : `:${line}`}: ${message}`);
  if (sourceLine === null) return;
  const shown = sourceLine.length > LONGEST_LINE ? `${sourceLine.slice(0, LONGEST_LINE).toWellFormed()}…` : sourceLine;
  process.stderr.write(`  ${line} | ${printable(shown)}\n`);
}

export function describeProcesses(processes: WorkerInfo['processes']): string {
  return processes.map(({ pid, name }) => `${name} (pid ${pid})`).join(', ');
}
