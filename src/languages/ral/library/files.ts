import type { Site } from '../runtime/code.ts';
import { filesOf } from '../runtime/context.ts';
import { encodeJson } from '../runtime/json.ts';
import { readThrough } from '../runtime/programs.ts';
import { open, write } from '../runtime/streams.ts';
import { Failure, type Value } from '../runtime/values.ts';
import { type Definitions, define } from './define.ts';
import { glob } from './glob.ts';

const NEWLINE = 10;
const TEST = 'String → Bool';

const port = ({ fiber }: Site) => filesOf(fiber.context);

export const files: Definitions = {
  glob: define('String → [String]', 'The sorted matches of *, ?, […] and ** (any depth)', (site, pattern: string) =>
    glob(port(site), pattern),
  ),
  exists: define(
    TEST,
    'Whether something is at a path, following links',
    (site, path: string) => port(site).stat(path) !== undefined,
  ),
  'is-file': define(
    TEST,
    'Whether it is a regular file',
    (site, path: string) => port(site).stat(path)?.kind === 'file',
  ),
  'is-dir': define(
    TEST,
    'Whether it is a directory',
    (site, path: string) => port(site).stat(path)?.kind === 'directory',
  ),
  'file-empty': define(TEST, 'Whether a file has no bytes, or a directory no entries', (site, path: string) => {
    const stats = port(site).stat(path);
    if (!stats) throw new Failure(`cannot read ${path}: no such file or directory`);
    return (stats.kind === 'directory' ? port(site).list(path).length : stats.size) === 0;
  }),
  'line-count': define(
    'String → Num',
    'The number of lines in a file',
    function* ({ fiber: { context } }, path: string) {
      const file = yield* open(context, path, 'read');
      let [count, last] = [0, NEWLINE];
      try {
        yield* readThrough(context, file, (bytes) => {
          for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) count++;
          last = bytes.at(-1) as number;
          return true;
        });
      } finally {
        file.close();
      }
      return last === NEWLINE ? count : count + 1;
    },
  ),
  'write-json': define(
    'String → a → Unit',
    'Takes a path and a value, and writes indented JSON',
    function* ({ fiber }, path: string, value: Value) {
      // Encoded first, so that a value which JSON cannot hold does not cost the old file.
      const text = `${yield* encodeJson(value, '  ')}\n`;
      const file = yield* open(fiber.context, path, 'write');
      try {
        yield* write(file, text);
      } finally {
        file.close();
      }
      return null;
    },
  ),
  'make-dir': define('String → Unit', 'Makes a directory and its parents, if they are absent', (site, path: string) => {
    port(site).makeDirectory(path);
    return null;
  }),
  'remove-file': define(
    'String → Unit',
    'Removes a file, or a directory with its contents',
    function* (site, path: string) {
      yield { firm: port(site).remove(path) };
      return null;
    },
  ),
  cwd: define('{String}', 'The current directory', ({ fiber }) => fiber.context.place.cwd),
  cd: define(
    'String → Unit',
    'Changes directory until the enclosing within [dir: …], worker or shell ends. Bare, it means ~',
    (site, path: string) => {
      site.fiber.context.place.cwd = port(site).enter(path);
      return null;
    },
  ),
};
