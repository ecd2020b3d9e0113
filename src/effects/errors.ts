import { getSystemErrorMap } from 'node:util';

export const errorCode = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | null)?.code;

/** The operating system's words for an error, without Node's syscall and path, or else its message. */
function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // From a spawn, which is the only place where we let it through.
  if (errorCode(error) === 'EAGAIN')
    return 'no process can be started, since a limit on them has been reached (EAGAIN)';
  const known = [...getSystemErrorMap().values()].find(([code]) => code === errorCode(error));
  return known ? `${known[1]} (${known[0]})` : error.message;
}

/** An error that says what we were doing, and why that failed. */
export function failure(doing: string, error: unknown): Error {
  return new Error(`${doing}: ${reasonOf(error)}`, { cause: error });
}

/** For a look at the system whose failure, whatever the cause, means only that there is nothing to be had. */
export function quietly<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
