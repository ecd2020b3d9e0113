import { type Diagnostic, printable, renderDiagnostic, type WorkerInfo } from '../index.ts';

/** One line of ours on stderr. */
export function say(message: string): void {
  process.stderr.write(`turnscope: ${printable(message)}\n`);
}

export function sayDiagnostic(sourceName: string, diagnostic: Diagnostic): void {
  process.stderr.write(`turnscope: ${renderDiagnostic(diagnostic, printable(sourceName))}\n`);
}

export function describeProcesses(processes: WorkerInfo['processes']): string {
  return processes.map(({ pid, name }) => `${name} (pid ${pid})`).join(', ');
}
