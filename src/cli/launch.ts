#!/usr/bin/env node
// The executable. Compiling the program would take longer than running a short command, so V8's work is kept.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { userFolder } from '../hosts/folders.ts';

/** A digest of program.cjs, from the build. V8 itself compares only the source's length. */
declare const PROGRAM_DIGEST: string;

const CACHES_KEPT = 8;

const folder = userFolder('XDG_CACHE_HOME');
// Each subcommand runs different functions.
const subcommand = /^[a-z]{1,9}$/.exec(process.argv[2] ?? '')?.[0] ?? 'default';
const cache = folder && join(folder, `${subcommand}-${PROGRAM_DIGEST}-${process.version}-${process.arch}.v8`);

/** It is code, so another user's is never taken, as it would be under `sudo` with their HOME. */
function readCache(path: string): Buffer | undefined {
  try {
    return statSync(path).uid === process.geteuid?.() ? readFileSync(path) : undefined;
  } catch {
    return undefined;
  }
}

/** V8 trusts what it is given, so the file appears whole or not at all. Without one, the next start is only slower. */
function writeCache(folder: string, path: string, script: Script): void {
  try {
    // A home folder that is missing stays so.
    for (const level of [dirname(folder), folder]) if (!existsSync(level)) mkdirSync(level, 0o700);
    writeFileSync(`${path}.${process.pid}`, script.createCachedData(), { mode: 0o600, flush: true });
    renameSync(`${path}.${process.pid}`, path);
    // The user may keep caches, state and configuration in one place.
    const files = readdirSync(folder)
      .filter((name) => /\.v8(?:\.\d+)?$/.test(name))
      .map((name) => join(folder, name));
    for (const old of files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs).slice(CACHES_KEPT)) rmSync(old);
  } catch {}
}

const filename = join(__dirname, 'program.cjs');
const cachedData = cache ? readCache(cache) : undefined;
const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
// At exit, the cache also holds the functions that were compiled along the way.
if (cache && script.cachedDataRejected !== false) process.once('exit', () => writeCache(folder, cache, script));
script.runInThisContext()(require, __filename, (url: string) => import(url));
