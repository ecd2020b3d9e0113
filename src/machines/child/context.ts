import type { Output, Signal } from '../commands.ts';
import type { Exit, Member, ProcessInfo, Timer } from '../events.ts';
import type { Id } from '../ids.ts';
import type { Cause } from '../scope/cause.ts';

/** How long a finished leader's descendants may stay runnable before they count as left behind. */
const LINGER_MS = 50;

/** How long after SIGKILL a process is given up on. */
const ABANDON_AFTER_MS = 2000;

export type ChildTimer = Extract<Timer, 'kill' | 'abandon' | 'linger'>;

export const delayOf = (timer: ChildTimer, graceMs: number): number =>
  ({ kill: graceMs, abandon: ABANDON_AFTER_MS, linger: LINGER_MS })[timer];

export interface ChildContext {
  id: Id;
  owner: Id;
  name: string;
  /** The leader's pid, which is also the id of its process group. */
  pid: number | null;
  /** It holds the terminal, so Ctrl-C reaches it without passing through us. */
  terminal: boolean;
  cause: Cause | null;
  /** A cleanup's leader hears no cancel until the shield is pierced, and then gets no grace. */
  shield: 'none' | 'up' | 'pierced';
  exit: Exit | null;
  /** The latest survey. Every signal but SIGCONT directly follows a fresh one. */
  members: Member[];
  /** The signals that a cause has sent. Each goes out once. */
  sent: Signal[];
  abandoned: boolean;
}

export const newChild = (id: Id): ChildContext => ({
  id,
  owner: '',
  name: '',
  pid: null,
  terminal: false,
  cause: null,
  shield: 'none',
  exit: null,
  members: [],
  sent: [],
  abandoned: false,
});

export const hasNoGrace = ({ cause, shield }: ChildContext): boolean => cause === 'rootAbort' || shield === 'pierced';

/** Children started with `&` ignore SIGINT, so once the leader is gone an interrupt becomes SIGTERM. */
export function politeSignal({ cause, exit }: ChildContext): Signal {
  return cause === 'interrupt' && exit === null ? 'SIGINT' : 'SIGTERM';
}

/**
 * The group is signalled only while its leader is unreaped or a member is alive. After that the kernel may give its id
 * to a stranger.
 */
export function signalTree({ id, pid, exit, members }: ChildContext, signals: Signal[]): Output {
  const pinned = exit === null || members.some((member) => member.grouped);
  const pids = members.filter((member) => !member.grouped).map((member) => member.pid);
  return { type: 'signal', id, signals, group: pinned ? pid : null, pids };
}

export function survivors({ pid, name, exit, members }: ChildContext): ProcessInfo[] {
  const leader = pid !== null && exit === null ? [{ pid, name }] : [];
  return [...leader, ...members.map(({ pid, name }) => ({ pid, name }))];
}
