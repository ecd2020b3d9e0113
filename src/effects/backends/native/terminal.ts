import { fstatSync } from 'node:fs';
import { C, type Libc } from './libc.ts';

const STDIN = 0;
const STDOUT = 1;

/** With stdout in a pipe, the next command of the pipeline (a pager, say) shares the terminal with us. */
export function ownsTerminal(libc: Libc): boolean {
  return libc.tcgetpgrp(STDIN) === libc.getpgrp() && !fstatSync(STDOUT).isFIFO();
}

/** From the background, changing the terminal raises SIGTTOU unless that is blocked. */
function fromBackground(libc: Libc, change: () => void): void {
  const blocked = Buffer.alloc(C.OPAQUE_BYTES);
  const previous = Buffer.alloc(C.OPAQUE_BYTES);
  libc.sigaddset(blocked, C.SIGTTOU);
  libc.pthread_sigmask(C.SIG_BLOCK, blocked, previous);
  change();
  libc.pthread_sigmask(C.SIG_SETMASK, previous, null);
}

/** Makes a group the terminal's foreground. The result takes it back, with or without today's modes. */
export function lendTerminal(libc: Libc, group: number): (restoreModes: boolean) => void {
  const modes = Buffer.alloc(C.OPAQUE_BYTES);
  libc.tcgetattr(STDIN, modes);
  fromBackground(libc, () => libc.tcsetpgrp(STDIN, group));
  return (restoreModes) =>
    fromBackground(libc, () => {
      libc.tcsetpgrp(STDIN, libc.getpgrp());
      if (restoreModes) libc.tcsetattr(STDIN, C.TCSANOW, modes);
    });
}
