import { createReadStream } from 'node:fs';
import { failure } from '../errors.ts';
import { type JournalItem, JournalParser } from './parser.ts';

/** Streams a journal file in batches. Each batch must be used up before the next is asked for. */
export async function* readJournal(path: string): AsyncGenerator<Iterable<JournalItem>> {
  const parser = new JournalParser();
  const decoder = new TextDecoder();
  try {
    for await (const chunk of createReadStream(path)) yield parser.push(decoder.decode(chunk, { stream: true }));
  } catch (error) {
    throw failure(`cannot read ${path}`, error);
  }
  yield parser.end();
}
