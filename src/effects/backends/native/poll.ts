import { atExit } from '../../at-exit.ts';
import type { Libc } from './libc.ts';

export interface Poll {
  keepAlive(keep: boolean): void;
  /** Leaves the descriptor open. */
  close(): void;
}

/** Calls back while a descriptor is ready. Watching makes the descriptor non-blocking. */
export function poll(libc: Libc, fd: number, readiness: 'readable' | 'writable', onReady: () => void): Poll {
  let open = true;
  const deliver = (): void => {
    if (open) onReady();
  };
  // koffi calls back outside Node's callback scope, where promises would not be run.
  const handle = libc.koffi.node.poll(fd, { [readiness]: true }, () => setImmediate(deliver));
  handle.unref();

  const close = (): void => {
    if (!open) return;
    open = false;
    handle.close();
    forget();
  };
  // A handle that turns ready while Node shuts down aborts the process.
  const forget = atExit(close);

  return {
    close,
    keepAlive(keep) {
      if (open && keep) handle.ref();
      else if (open) handle.unref();
    },
  };
}
