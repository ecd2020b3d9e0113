import { constants } from 'node:os';
import { readProc, readStat } from '../../processes/proc-files.ts';
import { exitOf, killedBy, type LeaderEvents } from '../backend.ts';
import type { Watch } from '../ticker.ts';
import { waitStatusOf } from './holders.ts';
import type { Libc } from './libc.ts';
import { watchPidfd } from './poll.ts';

/** A pidfd reports only exits. Stops matter when they would leave the terminal dead, and are asked for this often. */
const STOP_CHECK_MS = 20;
const LOST_STATUS = 0xff00;
/** Fields of /proc/PID/stat. The second has a zombie's status, or the signal that stopped a process. */
const [STATE, EXIT_CODE] = [3, 52];
const waitStatus = new Int32Array(1);

/** How the host's own child ended. If something else in the host reaped it, its status is lost. */
export const reap = (libc: Libc, pid: number): number =>
  libc.waitpid(pid, waitStatus, 0) === pid ? (waitStatus[0] as number) : LOST_STATUS;

/**
 * How a holder's child ended. The kernel says so once it is reaped, a moment after its pidfd turns ready. If the holder
 * was killed, its new parent may never reap it, and then its zombie shows the status.
 */
export function heldStatus(libc: Libc, pid: number, pidfd: number): number | undefined {
  const reaped = waitStatusOf(libc, pidfd);
  if (reaped !== undefined) return reaped;
  const stat = readStat(pid);
  return stat?.field(STATE) === 'Z' ? Number(stat.field(EXIT_CODE)) : undefined;
}

/** The count of switches tells one stop from the next, when the process ran only between two checks. */
function readStop(pid: number): { signal: number; switches: string | undefined } | undefined {
  const stat = readStat(pid);
  if (stat?.field(STATE) !== 'T') return undefined;
  const switches = readProc(`${pid}/status`)?.match(/^voluntary_ctxt_switches.*/m)?.[0];
  return { signal: Number(stat.field(EXIT_CODE)) || constants.signals.SIGTSTP, switches };
}

function watchStops(pid: number, events: LeaderEvents): () => void {
  let known: ReturnType<typeof readStop>;
  const timer = setInterval(() => {
    let now = known;
    try {
      now = readStop(pid);
    } catch {
      // With no descriptor free, the next check will tell.
    }
    if (now?.switches === known?.switches) return;
    if (known) events.continued?.();
    if (now) events.stopped?.(killedBy(now.signal).signal as string);
    known = now;
  }, STOP_CHECK_MS).unref();
  return () => clearInterval(timer);
}

/** Reports what becomes of a leader. `statusNow` is asked whenever its pidfd is ready. */
export function followLeader(
  libc: Libc,
  { pid, pidfd, stops }: { pid: number; pidfd: number; stops: boolean },
  statusNow: () => number | undefined,
  events: LeaderEvents,
): Watch {
  const unwatchStops = stops ? watchStops(pid, events) : undefined;
  const watch = watchPidfd(libc, pidfd, () => {
    const status = statusNow();
    if (status === undefined) return;
    watch.close();
    unwatchStops?.();
    events.exited(exitOf(status));
  });
  return watch;
}
