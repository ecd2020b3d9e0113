import { Journal } from '../effects/journal/writer.ts';
import type { JournalEntry } from '../index.ts';
import { Replayer } from '../properties/replayer.ts';
import { coreOf } from '../shell/shell.ts';
import type { Run } from './run.ts';

/** The events that are the harness's own doing. */
const DEEDS = /^(?:turn\.submitted|worker\.spawned|scope\.cancelled|shell\.interrupted)$/;

const graces = ({ world }: Run): number[] => world.shells.map((shell) => coreOf(shell).engine.settings.graceMs);

/** Each choice and each deed of the harness, with what the engine made of it. */
export function storyOf(run: Run): string[] {
  const replayers = graces(run).map((graceMs) => new Replayer({ graceMs }));
  return run.world.happenings.flatMap((each) => {
    if (typeof each === 'string') return each;
    const { happened, consequences } = (replayers[each.engine] as Replayer).apply(each.event);
    return [...(DEEDS.test(each.event.type) ? [happened] : []), ...consequences.map((text) => `  → ${text}`)];
  });
}

/** A journal holds one shell and its forks, so this is of the run's first. */
export function saveJournal(path: string, run: Run): void {
  const happenings = run.world.happenings.filter((each) => typeof each === 'string' || each.engine === 0);
  const steps = happenings.map((each) => (typeof each === 'string' ? each : null));
  const counterexample = { invariant: "the harness's own checks", message: run.failure ?? '', steps };
  const journal = new Journal(path, { graceMs: graces(run)[0] ?? 0, counterexample }, (error) => {
    throw error;
  });
  for (const each of happenings) if (typeof each !== 'string') journal.append(each.event as JournalEntry);
  journal.close();
}
