import { constants } from 'node:os';
import { attachSignals, type Shell } from '../index.ts';
import { describeProcesses, say } from './render.ts';

/** How a signal is ending the host: `signal` aborts, and `status` is what a shell would report for it. */
export interface Shutdown {
  readonly signal: AbortSignal;
  status: number | undefined;
}

/** Attaches the shell to the process's signals. `isFatal` says which of them end the host too. */
export function faceSignals(shell: Shell, isFatal: (signal: NodeJS.Signals) => boolean): Shutdown {
  const controller = new AbortController();
  const shutdown: Shutdown = { signal: controller.signal, status: undefined };
  attachSignals(shell);
  shell.subscribe((entry) => {
    if (entry.type !== 'signal.received' || !isFatal(entry.signal)) return;
    shutdown.status = 128 + constants.signals[entry.signal];
    controller.abort();
  });
  return shutdown;
}

/** Closes the shell, and names what that stopped. */
export async function stopLeftovers(shell: Shell): Promise<void> {
  const workers = shell.workers().map((worker) => ({ worker, before: worker.poll() }));
  await shell.close();
  for (const { worker, before } of workers) {
    const { cause, unstoppable } = worker.poll();
    if (cause)
      say(
        `stopped a leftover worker: ${[describeProcesses(before.processes), worker.name].filter(Boolean).join(', from ')}`,
      );
    if (unstoppable.length > 0) say(`could not stop ${describeProcesses(unstoppable)}`);
  }
}
