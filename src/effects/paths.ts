import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import type { View } from './sandbox/view.ts';

/** What `execvp` searches when PATH is unset, and Homebrew's and the usual local folder before it. */
const DEFAULT_PATH = '/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin';

/** Where the system's own tools are. */
export const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin';

/** Gives the host's name for a path that a sandbox has. */
type Finder = Pick<View, 'find'>;

function isUsable(named: string, kind: 'isFile' | 'isDirectory', view?: Finder): boolean {
  try {
    // Only /tmp and /dev differ between a sandbox and the host.
    const path = view && /^\/(?:tmp|dev)\//.test(named) ? view.find(named) : named;
    if (!existsSync(path) || !statSync(path)[kind]()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * Searches PATH. Without `cwd` its relative entries are skipped, so that the directory cannot decide which bash runs.
 */
export function findProgram(
  name: string,
  searchPath: string = DEFAULT_PATH,
  cwd?: string,
  view?: Finder,
): string | undefined {
  for (const directory of name.includes('/') ? [isAbsolute(name) ? '/' : ''] : searchPath.split(':')) {
    const base = isAbsolute(directory) ? directory : cwd && `${cwd}/${directory}`;
    const path = base && `${base}/${name}`.replace(/\/+/g, '/');
    if (path && isUsable(path, 'isFile', view)) return path;
  }
  return undefined;
}

/** The directory itself if it can be entered, or else its closest ancestor that can. */
export function nearestDirectory(path: string, view?: Finder): string {
  let directory = path;
  while (directory !== '/' && !isUsable(directory, 'isDirectory', view)) directory = dirname(directory);
  return directory;
}

/** The host's directory by the name that its user knows, symbolic links included. */
export function currentDirectory(logical: string | undefined): string {
  try {
    const [named, actual] = [statSync(logical && isAbsolute(logical) ? logical : ''), statSync('.')];
    if (named.ino === actual.ino && named.dev === actual.dev) return logical as string;
  } catch {}
  return process.cwd();
}
