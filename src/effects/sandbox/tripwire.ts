import { renameSync } from 'node:fs';
import { dirname } from 'node:path';
import { quietly } from '../errors.ts';
import { type Grant, isBeneath } from '../grants/grant.ts';
import { identityOf, look } from './layout.ts';

/** The path itself, or the link on the way to it, which is all that a command can have made. */
function ownPart(path: string, root: string): string {
  let part = path;
  for (let up = dirname(path); up !== root && isBeneath(up, root); up = dirname(up))
    if (look(up)?.isSymbolicLink()) part = up;
  return part;
}

/**
 * No mount can guard a file that is not there, or a link, and a placeholder would show in `git status`. So this notes
 * them as a turn starts. What it gives, at the turn's end, sets aside any that the turn made, and says so.
 */
export function layTripwire({ fs, protections }: Grant): () => string[] {
  const watched = (protections?.guarded ?? []).flatMap((path) => {
    const root = fs?.write.find((each) => isBeneath(path, each));
    const stats = root ? look(path) : undefined;
    return root && (!stats || stats.isSymbolicLink()) ? { path, root, before: identityOf(stats) } : [];
  });
  return () =>
    watched.flatMap(({ path, root, before }) => {
      if ([before, ''].includes(identityOf(look(path)))) return [];
      const made = ownPart(path, root);
      const aside = look(`${made}.blocked`) ? `${made}.blocked-${Date.now()}` : `${made}.blocked`;
      quietly(() => renameSync(made, aside));
      return `${path} could make another program run code outside the sandbox, so it was renamed to ${aside}. The user can rename it back`;
    });
}
