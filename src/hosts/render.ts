import {
  type Activity,
  type Diagnostic,
  type Doing,
  printable,
  renderDiagnostic,
  type Turn,
  type WorkerInfo,
} from '../index.ts';

/** One line of ours on stderr. */
export function say(message: string): void {
  process.stderr.write(`turnscope: ${printable(message)}\n`);
}

export function sayDiagnostic(sourceName: string | undefined, diagnostic: Diagnostic): void {
  process.stderr.write(`turnscope: ${renderDiagnostic(diagnostic, sourceName && printable(sourceName))}\n`);
}

export function describeProcesses(processes: WorkerInfo['processes']): string {
  return processes.map(({ pid, name }) => `${name} (pid ${pid})`).join(', ');
}

const DOINGS: Readonly<Record<Doing, string>> = {
  running: 'running',
  input: 'waiting for input',
  sleeping: 'sleeping',
  child: 'waiting for a child',
  pipe: 'waiting on a pipe',
  lock: 'waiting for a lock',
  network: 'waiting on a connection',
  listening: 'listening',
  stopped: 'stopped',
  unknown: 'waiting',
};

export function describeActivity({ pid, name, doing, cpuMs, rssBytes, ports }: Activity): string {
  const port = ports.length > 0 ? `, port ${ports.join(', ')}` : '';
  return `${name} (pid ${pid}): ${DOINGS[doing]}${port}, ${cpuMs / 1000} s of CPU, ${Math.round(rssBytes / 2 ** 20)} MiB`;
}

/** All that went wrong with a turn, other than its status and its cancel. */
export function sayProblems(sourceName: string | undefined, { diagnostics, error, cause, unstoppable }: Turn): void {
  for (const diagnostic of diagnostics) sayDiagnostic(sourceName, diagnostic);
  if (error && !cause && diagnostics[0]?.severity !== 'error') say(error);
  if (unstoppable.length > 0) say(`could not stop ${describeProcesses(unstoppable)}`);
}
