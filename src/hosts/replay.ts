import { type EngineEvent, type EngineState, replay } from '../check.ts';
import { printable } from '../index.ts';
import { HostError } from './script.ts';
import { storyLines } from './story.ts';

type Detail = 'summary' | 'notable' | 'all';

/** The bookkeeping of a turn that goes well. It is shown only when something follows from it. */
const ROUTINE: ReadonlySet<EngineEvent['type']> = new Set([
  'task.compiled',
  'task.evaluated',
  'turn.hookReturned',
  'turn.collected',
  'child.surveyed',
  'child.drained',
]);

const BATCH_LENGTH = 64 * 1024;
const UNREADABLE = 2;

/** Waits for the reader, so that a slow one cannot make us buffer the whole timeline. False once it has gone. */
const write = (text: string): Promise<boolean> =>
  new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)));

function unfinished(state: EngineState | undefined): string {
  const working = [...(state?.turn ?? []), ...(state?.worker ?? [])].map(
    ({ value, context }) => `${context.id} (${value})`,
  );
  return working.length > 0 ? `Still at work when the journal ends: ${working.join(', ')}.\n` : '';
}

export async function runReplay(path: string, detail: Detail): Promise<number> {
  let text = '';
  let events = 0;
  let violations = 0;
  let state: EngineState | undefined;
  try {
    for await (const item of replay(path)) {
      if (item.kind === 'torn') {
        text += `Line ${item.line} is unfinished, as after a crash, and was skipped.\n`;
        continue;
      }
      const { event, happened, consequences, breach, story } = item;
      events++;
      state = item.state;
      const notable = consequences.length > 0 || !ROUTINE.has(event.type);
      if (story.length > 0) {
        if (breach || detail !== 'summary') text += story.map((step) => storyLines(step.number, step)).join('');
      } else if (breach || detail === 'all' || (detail === 'notable' && notable)) {
        text += `${(event.at / 1000).toFixed(3).padStart(10)}s  ${printable(happened)}\n`;
        for (const line of consequences) text += `               → ${printable(line)}\n`;
      }
      if (breach) {
        violations++;
        text += `VIOLATED at line ${item.line}: ${printable(`${breach.invariant}: ${breach.message}`)}${story.length > 0 ? ` (step ${story.at(-1)?.number})` : ''}\n`;
      }
      if (text.length < BATCH_LENGTH) continue;
      if (!(await write(text))) return violations > 0 ? 1 : 0;
      text = '';
    }
  } catch (error) {
    await write(text);
    const { name, message } = error as Error;
    throw new HostError(UNREADABLE, name === 'JournalError' ? `${path}: ${message}` : message);
  }
  const verdict = violations === 0 ? 'every invariant holds' : `${violations} of them broke an invariant`;
  await write(`${text}${unfinished(state)}${events} events replayed; ${verdict}.\n`);
  return violations > 0 ? 1 : 0;
}
