import { JournalError, type JournalItem, JournalParser } from '../../effects/journal/parser.ts';
import type { Payload } from '../payload.ts';
import type { Pulse } from '../pulse.ts';
import { Recording } from '../recording.ts';

const MOST_EVENTS = 1_000_000;
/** The page paints between slices of this many characters. */
const SLICE = 2 ** 19;
/** A browser allows a server six connections, so a page that held one open would block a seventh tab. */
const POLL_MS = 120;
/** In a command, these would reverse our own text after it. */
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

export type Status = 'loading' | 'following' | 'closed' | 'died' | 'unfinished' | 'disconnected';

export interface Loaded {
  /** A host has a new one after each /clear. */
  readonly recordings: readonly Recording[];
  readonly status: Status;
  readonly pulse?: Pulse | undefined;
  readonly problem?: string | undefined;
}

const pause = (ms: number): Promise<unknown> => new Promise((resolve) => setTimeout(resolve, ms));

/** One journal as it arrives. What came before a bad line stays viewable. */
class Reading {
  readonly name: string;
  recording: Recording | undefined;
  problem: string | undefined;
  position = 0;
  isEnded = false;
  readonly #parser = new JournalParser();
  readonly #decoder = new TextDecoder();

  constructor(name: string) {
    this.name = name;
  }

  push(piece: string | ArrayBuffer): void {
    const text = typeof piece === 'string' ? piece : this.#decoder.decode(piece, { stream: true });
    this.position += typeof piece === 'string' ? piece.length : piece.byteLength;
    this.#fold(this.#parser.push(text.replace(DIRECTION_CONTROLS, '\ufffd')));
  }

  end(): void {
    if (!this.isEnded) this.#fold(this.#parser.end());
    this.isEnded = true;
  }

  #fold(items: Iterable<JournalItem>): void {
    let line = 0;
    try {
      for (const item of this.problem ? [] : items) {
        ({ line } = item);
        if (item.kind === 'header') this.recording = new Recording(item.header);
        else if (item.kind === 'torn') this.problem = `Line ${line} is unfinished, as after a crash.`;
        else if (item.entry.seq > MOST_EVENTS)
          throw new Error('over a million events; turnscope replay reads the rest');
        else this.recording?.add(item.entry);
      }
    } catch (error) {
      const { message } = error instanceof JournalError ? error : new JournalError(line, (error as Error).message);
      this.problem = `The journal cannot be read past ${message}`;
    }
  }
}

async function get(path: string): Promise<Response> {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response;
}

/** Folds the source as it arrives, and reports after each piece. */
export async function load(source: NonNullable<Payload['source']>, report: (loaded: Loaded) => void): Promise<void> {
  const readings: Reading[] = [];
  /** `ifOpen` is the status, unless every shell has closed. */
  function tell(ifOpen: Status, pulse?: Pulse): void {
    const { recording, problem } = readings.at(-1) ?? {};
    const status = ifOpen !== 'loading' && recording?.isClosed ? 'closed' : ifOpen;
    report({ recordings: readings.flatMap((each) => each.recording ?? []), status, problem, pulse });
  }

  if ('text' in source) {
    const reading = new Reading('');
    readings.push(reading);
    while (reading.position < source.text.length) {
      reading.push(source.text.slice(reading.position, reading.position + SLICE));
      tell('loading');
      await pause(0);
    }
    reading.end();
    return tell('unfinished');
  }

  async function catchUp(name: string, index: number): Promise<void> {
    if (readings[index]?.name !== name) readings[index] = new Reading(name);
    for (;;) {
      const reading = readings[index] as Reading;
      const piece = await (await get(`journal?index=${index}&from=${reading.position}`)).arrayBuffer();
      if (piece.byteLength === 0) return;
      // A file that was taken to be over has grown.
      if (reading.isEnded) readings[index] = new Reading(name);
      else reading.push(piece);
      if (piece.byteLength >= SLICE) tell('loading');
    }
  }

  let pulse: Pulse | undefined;
  try {
    for (; !pulse?.closing; await pause(POLL_MS)) {
      const known = Math.max(readings.length - 1, 0);
      pulse = (await (await get('pulse')).json()) as Pulse;
      for (const [index, name] of pulse.journals.entries()) if (index >= known) await catchUp(name, index);
      if (pulse.host !== 'live') readings.at(-1)?.end();
      tell(({ live: 'following', gone: 'died', unknown: 'unfinished' } as const)[pulse.host], pulse);
    }
    tell('disconnected');
  } catch {
    tell(pulse?.isOwn && !pulse.closing ? 'died' : 'disconnected');
  }
}
