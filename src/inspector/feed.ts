import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, fstatSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { failure } from '../effects/errors.ts';
import { headerLine, type JournalEntry } from '../effects/journal/format.ts';
import { JournalParser } from '../effects/journal/parser.ts';
import type { Pulse } from './pulse.ts';

const CHUNK_BYTES = 2 ** 20;
const HEADER_BYTES = 256;
const SPOOL_EVERY_MS = 100;

/** As much of a shell as the inspector sees. */
export interface Watchable {
  readonly graceMs: number;
  recentEvents(): JournalEntry[];
  subscribe(listener: (entry: JournalEntry) => void): () => void;
  /** @internal */
  pulse?(): Pick<Pulse, 'now' | 'activity'>;
}

/** A journal that may be growing. Each viewer reads it at its own pace. */
export interface Feed {
  read(position: number, length?: number): Buffer;
  /** It tells this journal from one that takes its place. */
  name(): string;
  pulse(): Omit<Pulse, 'journals' | 'closing'>;
  close(): void;
}

function readAt(fd: number, position: number, length = CHUNK_BYTES): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, position));
}

/** It is opened for each read, so that a file put in its place is noticed. Throws unless it starts as a journal. */
export function fileFeed(path: string): Feed {
  const read: Feed['read'] = (position, length) => {
    const fd = openSync(path, 'r');
    try {
      if (!fstatSync(fd).isFile()) throw new Error('it is not a regular file');
      return readAt(fd, position, length);
    } finally {
      closeSync(fd);
    }
  };
  try {
    const [start, parser] = [new TextDecoder().decode(read(0)), new JournalParser()];
    if (start.trim() === '') throw new Error('it is empty');
    if (parser.push(start).next().done) parser.end().next();
  } catch (error) {
    throw failure(`cannot inspect ${path}`, error);
  }
  const name = (): string => /.*/.exec(String(read(0, HEADER_BYTES)).trim())?.[0] ?? '';
  const pulse: Feed['pulse'] = () => {
    const [, pid] = /"pid":(\d+)/.exec(name()) ?? [];
    const [, startedAt = ''] = /"startedAt":"([^"]+)/.exec(name()) ?? [];
    if (!pid || !existsSync('/proc/self')) return { isOwn: false, host: 'unknown' };
    return {
      isOwn: false,
      host: existsSync(`/proc/${pid}`) ? 'live' : 'gone',
      now: Date.now() - Date.parse(startedAt),
    };
  };
  return { read, name, pulse, close: () => {} };
}

/** Spools a shell's events to a file with no name, in batches. A turn pays for one push, whoever is watching. */
export function shellFeed(shell: Watchable): Feed {
  const pending = shell.recentEvents();
  if (pending[0]?.seq !== 1)
    throw new Error('the first events of this shell are gone; inspect it sooner, or inspect its journal');
  const path = join(tmpdir(), `turnscope-inspect-${randomUUID()}`);
  const fd = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  writeFileSync(fd, headerLine({ graceMs: shell.graceMs }, new Date(Date.now() - (pending.at(-1)?.at ?? 0))));
  const unsubscribe = shell.subscribe((entry) => pending.push(entry));
  let problem: unknown;
  const spool = (): void => {
    try {
      if (pending.length > 0)
        writeFileSync(
          fd,
          pending
            .splice(0)
            .map((entry) => `${JSON.stringify(entry)}\n`)
            .join(''),
        );
    } catch (error) {
      problem = error;
      unsubscribe();
    }
  };
  const timer = setInterval(spool, SPOOL_EVERY_MS).unref();
  return {
    read(position, length) {
      spool();
      const bytes = readAt(fd, position, length);
      if (problem && bytes.length === 0) throw problem;
      return bytes;
    },
    name: () => path.slice(-36),
    pulse: () => ({ isOwn: true, host: 'live', ...shell.pulse?.() }),
    close() {
      clearInterval(timer);
      unsubscribe();
      closeSync(fd);
    },
  };
}
