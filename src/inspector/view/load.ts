import { JournalError, type JournalItem, JournalParser } from '../../effects/journal/parser.ts';
import type { Payload } from '../payload.ts';
import { Recording } from '../recording.ts';

const MOST_EVENTS = 1_000_000;
/** The page paints between slices of this many characters. */
const SLICE = 2 ** 19;

export interface Loaded {
  readonly recording: Recording | undefined;
  readonly status: 'loading' | 'following' | 'ended' | 'loaded';
  readonly problem?: string | undefined;
}

/** Folds the source as it arrives, and reports after each piece. What came before a bad line stays viewable. */
export async function load(source: NonNullable<Payload['source']>, report: (loaded: Loaded) => void): Promise<void> {
  let recording: Recording | undefined;
  let problem: string | undefined;
  function fold(items: Iterable<JournalItem>): void {
    for (const item of items) {
      try {
        if (item.kind === 'header') recording = new Recording(item.header);
        else if (item.kind === 'torn') problem = `Line ${item.line} is unfinished, as after a crash.`;
        else if (item.entry.seq > MOST_EVENTS)
          throw new Error('over a million events; turnscope replay reads the rest');
        else recording?.add(item.entry);
      } catch (error) {
        throw new JournalError(item.line, (error as Error).message);
      }
    }
  }

  try {
    if ('text' in source) {
      const parser = new JournalParser();
      for (let start = 0; start < source.text.length; start += SLICE) {
        fold(parser.push(source.text.slice(start, start + SLICE)));
        report({ recording, status: 'loading' });
        await new Promise((resolve) => setTimeout(resolve));
      }
      fold(parser.end());
      report({ recording, status: 'loaded', problem });
      return;
    }
    // A stream ends when its journal is replaced. Once the server has gone, this throws.
    for (;;) {
      const { body, ok } = await fetch(source.stream);
      if (!ok || !body) throw new Error('no journal');
      const parser = new JournalParser();
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      report({ recording, status: 'following' });
      for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
        fold(parser.push(piece.value));
        report({ recording, status: 'following' });
      }
      await new Promise((resolve) => setTimeout(resolve, 400));
    }
  } catch (error) {
    if (error instanceof JournalError) problem = `The journal cannot be read past ${error.message}`;
    report({ recording, status: problem ? 'loaded' : 'ended', problem });
  }
}
