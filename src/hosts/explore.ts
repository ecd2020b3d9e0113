import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type ExploreOptions, explore } from '../check.ts';
import { printable } from '../index.ts';
import { HostError } from './script.ts';

/** `turnscope check FILE`. The file's default export is the harness, and its `options` are those of `explore`. */
export async function runExplore(
  file: string,
  { json, journal, schedule }: ExploreOptions & { json?: boolean },
): Promise<number> {
  const loaded = await import(pathToFileURL(resolve(file)).href).catch((error: Error) => {
    throw new HostError(2, `cannot load ${file}: ${error.message}`);
  });
  if (typeof loaded.default !== 'function')
    throw new HostError(2, `${file} must export its harness: export default async (world) => { ... }`);
  const result = await explore(loaded.default, {
    ...loaded.options,
    ...(journal && { journal }),
    ...(schedule && { schedule }),
  });
  const { runs, exhaustive, violations } = result;
  const told = violations.flatMap(({ message, story, schedule }) => [
    ...`Violated: ${message}`.split('\n'),
    ...story.map((line) => `    ${line}`),
    `Run it again with --schedule ${schedule}`,
    '',
  ]);
  const verdict =
    violations.length > 0 ? '' : `: no violation, and the search was ${exhaustive ? '' : 'NOT '}exhaustive`;
  console.log(
    json
      ? JSON.stringify(result)
      : [...told.map(printable), `${runs} run${runs === 1 ? '' : 's'}${verdict}.`].join('\n'),
  );
  return violations.length > 0 ? 1 : 0;
}
