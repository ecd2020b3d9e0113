import { atExit } from '../../at-exit.ts';
import { type Libc, openPidfd } from './libc.ts';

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

/** Undefined when the process is gone, or no descriptor is free. */
export function watchPid(libc: Libc, pid: number, onExit: () => void): Poll | undefined {
  const fd = openPidfd(libc, pid);
  if (fd < 0) return undefined;
  let open = true;
  const close = (): void => {
    if (!open) return;
    open = false;
    watcher.close();
    libc.close(fd);
  };
  const watcher = poll(libc, fd, 'readable', () => {
    close();
    onExit();
  });
  return { close, keepAlive: watcher.keepAlive };
}
