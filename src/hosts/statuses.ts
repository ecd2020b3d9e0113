/** What timeout(1) exits with. */
export const TIMED_OUT = 124;
/** As a shell reports SIGINT, SIGQUIT and SIGPIPE. */
export const INTERRUPTED_STATUS = 130;
export const ABORTED_STATUS = 131;
export const BROKEN_PIPE = 141;
