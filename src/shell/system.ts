import { MemoryChannel } from '../effects/channels.ts';
import type { Supervisor } from '../effects/children/supervisor.ts';
import { withExeca } from '../effects/execa.ts';
import { Files } from '../effects/files.ts';
import { Grant } from '../effects/grants/grant.ts';
import { BoundedBuffer } from '../effects/output/bounded-buffer.ts';
import { findProgram, nearestDirectory } from '../effects/paths.ts';
import { MARKS_VARIABLE } from '../effects/processes/marks.ts';
import { runRegex } from '../effects/regex.ts';
import type { SystemPort } from '../languages/port.ts';

const resolveProgram: SystemPort['resolveProgram'] = ([name, firstArg], { cwd, env, grant }, basePath, view) => {
  const path = findProgram(name, env.PATH, cwd, view);
  if (!grant.limitsPrograms) return path;
  // Otherwise anyone could put their own `git` first on PATH, and pass as the one that was listed.
  const key = path && path !== findProgram(name, basePath, cwd, view) ? path : name;
  if (grant.allowsProgram(key, firstArg)) return path;
  const listed = grant.exec?.get(key);
  throw new Error(
    `denied: the grant ${listed ? `allows ${key} only with ${listed.join(', ')}` : `does not list the program ${key}`}`,
  );
};

/** Joins the effects to the port that languages see. */
export function systemPort(supervisor: Supervisor): SystemPort {
  return {
    scratch: supervisor.scratch,
    guarded: () => supervisor.guarded(),
    marksVariable: MARKS_VARIABLE,
    findProgram,
    nearestDirectory,
    complaintsOf: async (path, args, input) =>
      (await withExeca((execa) => execa(path, args, { input, env: { LC_ALL: 'C' }, extendEnv: false, reject: false })))
        .stderr,
    resolveProgram,
    ambientGrant: Grant.ambient,
    files: (grant, cwd, view) => new Files(grant, cwd, view),
    openPipe: () => supervisor.openPipe(),
    sink: (onData) => new MemoryChannel(onData),
    boundedBuffer: (maxBytes) => new BoundedBuffer(maxBytes),
    regex: runRegex,
  };
}
