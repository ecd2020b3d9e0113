import { charts } from 'inspector:assets';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { failure } from '../effects/errors.ts';
import { fileFeed } from './feed.ts';
import { renderPage } from './page.ts';

const MOST_BYTES = 200 * 2 ** 20;

export function exportChart(name: string, format: 'svg' | 'mermaid'): string {
  const chart = Object.hasOwn(charts, name) ? charts[name] : undefined;
  if (!chart) throw new RangeError(`there is no chart '${name}'; the charts are ${Object.keys(charts).join(', ')}`);
  return chart[format];
}

/** The page holds command text, so it is as private as the journal. It replaces only another page. */
export function exportPage(out: string, journal: string | undefined): void {
  if (journal !== undefined) {
    fileFeed(journal);
    if (statSync(journal).size > MOST_BYTES) throw new Error(`${journal} is over 200 MiB; use turnscope replay`);
  }
  const source = journal === undefined ? null : { text: new TextDecoder().decode(readFileSync(journal)) };
  const page = renderPage(basename(journal ?? ''), source);
  if (out === '-') return void process.stdout.write(page);
  try {
    const old = existsSync(out) && statSync(out).isFile() ? readFileSync(out, 'latin1') : '';
    if (old && !old.includes('<title>turnscope inspector</title>\n'))
      throw new Error('it exists and is not an inspector page');
    writeFileSync(out, page, { mode: 0o600 });
  } catch (error) {
    throw failure(`cannot write ${out}`, error);
  }
}
