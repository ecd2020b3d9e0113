import { closeSync, constants, fstatSync, openSync, statSync } from 'node:fs';
import { errorCode } from './errors.ts';
import { SYSTEM_PATH } from './paths.ts';

/** From BSD's fcntl.h. With O_NONBLOCK, an opening fails if another holds the lock. */
const O_EXLOCK = 0x20;

/** Node has no flock(2), and Linux no O_EXLOCK. A lock that flock(1) takes on our descriptor stays with that descriptor. */
function isTakenOnLinux(fd: number): boolean {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { status, stderr } = spawnSync('flock', ['-n', '0'], {
    stdio: [fd, 'ignore', 'pipe'],
    env: { PATH: SYSTEM_PATH },
  });
  // It is silent about a lock that is taken, and complains of a file system that has none.
  return status === 1 && stderr.length === 0;
}

/**
 * Opens a private file to read and append, with a lock that the kernel drops however the host ends.
 * If somebody else has the lock, it throws with the message `inUse`.
 */
export function openLocked(path: string, inUse: string): number {
  const { O_RDWR, O_CREAT, O_APPEND, O_NONBLOCK } = constants;
  const isLinux = process.platform === 'linux';
  const locks = !isLinux && statSync(path, { throwIfNoEntry: false })?.isFile() !== false;
  let fd: number;
  try {
    fd = openSync(path, O_RDWR | O_CREAT | O_APPEND | (locks ? O_EXLOCK | O_NONBLOCK : 0), 0o600);
  } catch (error) {
    throw errorCode(error) === 'EAGAIN' ? new Error(inUse) : error;
  }
  if (!isLinux || !fstatSync(fd).isFile() || !isTakenOnLinux(fd)) return fd;
  closeSync(fd);
  throw new Error(inUse);
}
