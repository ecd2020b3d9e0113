import { renameSync } from 'node:fs';
import { dirname } from 'node:path';
import { quietly } from '../errors.ts';
import { type Grant, isBeneath } from '../grants/grant.ts';
import { identityOf, look } from './layout.ts';
import { Sentry } from './sentry.ts';

/** The path itself, or the link on the way to it, which is all that a command can have made. */
function ownPart(path: string, root: string): string {
  let part = path;
  for (let up = dirname(path); up !== root && isBeneath(up, root); up = dirname(up))
    if (look(up)?.isSymbolicLink()) part = up;
  return part;
}

interface Watched {
  readonly path: string;
  readonly root: string;
  readonly before: string;
}

function unguarded({ fs, protections }: Grant): Watched[] {
  return (protections?.guarded ?? []).flatMap((path) => {
    const root = fs?.write.find((each) => isBeneath(path, each));
    const stats = root ? look(path) : undefined;
    return root && (!stats || stats.isSymbolicLink()) ? { path, root, before: identityOf(stats) } : [];
  });
}

function setAside({ path, root, before }: Watched): string[] {
  if ([before, ''].includes(identityOf(look(path)))) return [];
  const made = ownPart(path, root);
  const aside = look(`${made}.blocked`) ? `${made}.blocked-${Date.now()}` : `${made}.blocked`;
  quietly(() => renameSync(made, aside));
  return [
    `${path} could make another program run code outside the sandbox, so it was renamed to ${aside}. The user can rename it back`,
  ];
}

/** What was last seen, which is replaced whenever it may have changed. */
const latest = new WeakMap<Grant, { sentry: Sentry; watched: Watched[] }>();

function watchedNow(grant: Grant): Watched[] {
  const known = latest.get(grant) ?? { sentry: new Sentry(grant.protections?.guarded ?? []), watched: [] };
  latest.set(grant, known);
  if (known.sentry.mayHaveChanged()) known.watched = unguarded(grant);
  return known.watched;
}

/**
 * A read-only mount cannot guard a link or a file that does not exist yet, and a placeholder would show in `git
 * status`. So this is called as a turn starts, and notes those paths. The function that it returns is called at the
 * turn's end: it renames any of them that the turn created, and gives a warning for each.
 */
export function layTripwire(grant: Grant): (() => string[]) | undefined {
  if (!grant.protections) return undefined;
  const watched = watchedNow(grant);
  return () => (watchedNow(grant) === watched ? [] : watched.flatMap(setAside));
}
