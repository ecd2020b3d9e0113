/** Why a scope was cancelled, weakest first. */
export const CAUSES = ['interrupt', 'explicit', 'deadline', 'rootAbort'] as const;

export type Cause = (typeof CAUSES)[number];

export const CAUSE_MESSAGES: Readonly<Record<Cause, string>> = {
  interrupt: 'interrupted',
  explicit: 'cancelled',
  deadline: 'timed out',
  rootAbort: 'aborted',
};

/** The status of anything cancelled, whatever its process returned. */
export const CANCELLED_STATUS = 130;

const rank = (cause: Cause | null): number => (cause === null ? -1 : CAUSES.indexOf(cause));

export function outranks(cause: Cause | null, other: Cause | null): boolean {
  return rank(cause) > rank(other);
}

export function strongest(cause: Cause | null, other: Cause | null): Cause | null {
  return outranks(cause, other) ? cause : other;
}
