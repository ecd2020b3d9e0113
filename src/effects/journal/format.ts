import type { EngineEvent } from '../../machines/events.ts';

export const JOURNAL_VERSION = 1;

/** The first line of a journal file. It holds all that `step` needs besides the events. */
export interface JournalHeader {
  readonly journal: 'turnscope';
  readonly version: number;
  readonly graceMs: number;
  /** The wall-clock time at which `at` is zero. */
  readonly startedAt: string;
  /** The host that wrote it, so that a viewer can tell a dead one from a quiet one. */
  readonly pid?: number | undefined;
  /** Set in a counterexample: the bug that was put back into `step`. */
  readonly fault?: string | undefined;
  readonly counterexample?: Counterexample | undefined;
}

/**
 * What `check` found, as far as the events cannot show it: the rule may be the user's own, or be about what the
 * processes really did, or about what never happens.
 */
export interface Counterexample {
  readonly invariant: string;
  readonly message: string;
  /** One for each step of its story. That is null for an event, and otherwise something that the engine did not see. */
  readonly steps: readonly (string | null)[];
}

export type JournalSettings = Pick<JournalHeader, 'graceMs' | 'pid' | 'fault' | 'counterexample'>;

/** Every later line. `seq` counts from 1, without gaps. */
export type JournalEntry = EngineEvent & { readonly seq: number };

export const HEADER_START = '{"journal":"turnscope"';

export function headerLine(settings: JournalSettings, start = new Date()): string {
  const header: JournalHeader = {
    journal: 'turnscope',
    version: JOURNAL_VERSION,
    startedAt: start.toISOString(),
    ...settings,
  };
  return `${JSON.stringify(header)}\n`;
}
