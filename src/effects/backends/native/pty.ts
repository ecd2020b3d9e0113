import { closeSync, openSync } from 'node:fs';
import type { Pty, TerminalSize } from '../backend.ts';
import type { Watch } from '../ticker.ts';
import { C, type Libc, lastError, own } from './libc.ts';
import { PipeWriter } from './pipes.ts';
import { poll } from './poll.ts';

const [TIOCSPTLCK, TIOCGPTPEER, TIOCSWINSZ] = [0x40045431, 0x5441, 0x5414];
/** Offsets in a termios, and the flags there. */
const [IFLAG, LFLAG] = [0, 12];
const [IUTF8, ICANON, ECHO] = [0o40000, 2, 8];
/** How long it may deliver before the event loop gets a turn. */
const FAIR_SHARE_MS = 1;
/** Far more than a terminal holds, so a flush gets all that was written before it. */
const MOST_FLUSHED = 2 ** 20;

const shared = Buffer.allocUnsafeSlow(64 * 1024);

function readerOf(libc: Libc, master: number): Pty['output'] {
  let [open, watch] = [true, undefined as Watch | undefined];
  let onData: (chunk: Buffer) => void = () => {};
  /** A terminal gives 4 KiB at a time, so reads are gathered. A read that finds nothing first waits for what is on its way. */
  const readSome = (): number => {
    let length = 0;
    for (let count = 1; open && count > 0 && length < shared.length; length += Math.max(count, 0))
      count = libc.read(master, shared.subarray(length), shared.length - length);
    if (length > 0) onData(shared.subarray(0, length));
    return length;
  };
  const pause = (paused: boolean): void => {
    if (paused === (watch === undefined)) return;
    watch?.close();
    watch = undefined;
    if (paused || !open) return;
    watch = poll(libc, master, 'readable', () => {
      const endAt = performance.now() + FAIR_SHARE_MS;
      while (watch && readSome() === shared.length && performance.now() < endAt);
    });
  };
  return {
    get open() {
      return open;
    },
    pause,
    start(listener) {
      onData = listener;
      pause(false);
    },
    flush(done) {
      for (let total = 0; total < MOST_FLUSHED && readSome() === shared.length; ) total += shared.length;
      done();
    },
    close() {
      pause(true);
      open = false;
    },
  };
}

export function openPty(libc: Libc, root: string, size: TerminalSize): Pty {
  const master = openSync(`${root}/dev/ptmx`, C.O_RDWR | C.O_NOCTTY | C.O_NONBLOCK);
  const fds = [master];
  const adopt = (fd: number): number => {
    if (fd < 0) throw lastError(libc);
    return fds[fds.push(own(libc, fd)) - 1] as number;
  };
  const openPeer = (flags: number): number =>
    adopt(libc.ioctl(master, TIOCGPTPEER, BigInt(C.O_RDWR | C.O_NOCTTY | C.O_CLOEXEC | flags)));
  let peer: number;
  let writing: number;
  try {
    libc.ioctl(master, TIOCSPTLCK, new Int32Array(1));
    peer = openPeer(0);
    // One descriptor cannot be watched twice.
    writing = adopt(libc.fcntl(master, C.F_DUPFD_CLOEXEC, 3));
  } catch (error) {
    for (const fd of fds) closeSync(fd);
    throw error;
  }
  const modes = Buffer.alloc(C.OPAQUE_BYTES);
  libc.tcgetattr(peer, modes);
  modes.writeUInt32LE(modes.readUInt32LE(IFLAG) | IUTF8, IFLAG);
  libc.tcsetattr(peer, C.TCSANOW, modes);

  let ownPeer: number | undefined;
  const [output, input] = [readerOf(libc, master), new PipeWriter(libc, writing)];
  const pty: Pty = {
    output,
    input,
    end: {
      forChild: () => peer,
      forHost: () => (ownPeer ??= openPeer(C.O_NONBLOCK)),
      whenReady: (onReady) => clearTimeout.bind(null, setTimeout(onReady, 1)),
      close: () => {},
    },
    resize: ({ columns, rows }) => void libc.ioctl(master, TIOCSWINSZ, Uint16Array.of(rows, columns, 0, 0)),
    foreground: () => Math.max(libc.tcgetpgrp(master), 0),
    // Like a read, this first waits for what is on its way.
    hasInput: () => libc.poll(Int32Array.of(peer, C.POLLIN), 1, 0) > 0,
    isTakenOver: () =>
      libc.tcgetattr(peer, modes) === 0 && (modes.readUInt32LE(LFLAG) & (ICANON | ECHO)) !== (ICANON | ECHO),
    close() {
      output.close();
      input.close();
      for (const fd of fds.splice(0)) if (fd !== writing) closeSync(fd);
    },
  };
  pty.resize(size);
  return pty;
}
