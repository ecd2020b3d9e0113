import { closeSync } from 'node:fs';
import { atExit } from '../../at-exit.ts';
import { loopWatchesDescriptors } from '../runtime.ts';
import { onEachTick, type Watch } from '../ticker.ts';
import { C, type Libc, openPidfd } from './libc.ts';

type Readiness = 'readable' | 'writable';

function watchInLoop(libc: Libc, fd: number, readiness: Readiness, onReady: () => void): Watch {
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

function watchByTicks(libc: Libc, fd: number, readiness: Readiness, onReady: () => void): Watch {
  const request = Int32Array.of(fd, readiness === 'readable' ? C.POLLIN : C.POLLOUT);
  libc.fcntl(fd, C.F_SETFL, C.O_NONBLOCK);
  return onEachTick(() => {
    const ready = libc.poll(request, 1, 0) > 0;
    if (ready) onReady();
    return ready;
  });
}

/** Calls back while a descriptor is ready. Watching makes the descriptor non-blocking. */
export const poll = loopWatchesDescriptors ? watchInLoop : watchByTicks;

/** Calls back once the process has ended. Closing the watch closes the pidfd, which is the caller's until then. */
export function watchPidfd(libc: Libc, fd: number, onExit: () => void): Watch {
  let open = true;
  const watch = poll(libc, fd, 'readable', onExit);
  const close = (): void => {
    if (!open) return;
    open = false;
    watch.close();
    closeSync(fd);
  };
  return { close, keepAlive: watch.keepAlive };
}

/** Undefined when the process is gone, or no descriptor is free. */
export function watchPid(libc: Libc, pid: number, onExit: () => void): Watch | undefined {
  const fd = openPidfd(libc, pid);
  if (fd < 0) return undefined;
  const watch = watchPidfd(libc, fd, () => {
    watch.close();
    onExit();
  });
  return watch;
}
