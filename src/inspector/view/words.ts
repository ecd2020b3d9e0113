import type { Life, Recording } from '../recording.ts';

/** The first that matches a state's dotted path says it for a user. */
const STATES: [RegExp, string][] = [
  [/^terminating\.killing/, 'being killed, after the grace'],
  [/^terminating|^cancelling|^stopping/, 'being stopped'],
  [/^abandoned/, 'would not die'],
  [/stopped$/, 'suspended'],
  [/requesting$/, 'waiting for its model'],
  [/backingOff$/, 'waiting to ask its model again'],
  [/compacting$/, 'compacting its conversation'],
  [/calling$/, 'running its calls'],
  [/^queued/, 'waiting for the turn before it'],
  [/^compiling|^spawning|^starting|^waking/, 'starting'],
  [/^preExec|postExec$/, 'in a hook'],
  [/^outlived/, 'ended, and left others running'],
  [/^draining|^waited|^collecting|^finishing/, 'finishing'],
  [/running/, 'running'],
  [/idle$/, 'idle'],
  [/^open/, 'busy'],
];

const CAUSES = { interrupt: 'interrupted', explicit: 'cancelled', deadline: 'timed out', rootAbort: 'aborted' };

export const stateInWords = (state: string): string => STATES.find(([path]) => path.test(state))?.[1] ?? state;

/** How a turn or a worker ended. */
export function resultOf({ ending, status, children }: Life): { text: string; failed: boolean } {
  if (!ending) return { text: 'running', failed: false };
  if (ending.cause) return { text: CAUSES[ending.cause], failed: true };
  if (ending.kind === 'static') return { text: 'did not compile', failed: true };
  if (ending.kind === 'yielded') return { text: 'went on as a worker', failed: false };
  const code = status ?? children.at(-1)?.status;
  return code ? { text: `failed with ${code}`, failed: true } : { text: code === 0 ? 'ok' : 'ended', failed: false };
}

/** A child is known to a user by its command. */
function commandOf({ lives }: Recording, life: Life): string {
  return life.moves.child && life.label === 'bash' ? (lives.get(life.parent ?? '')?.label ?? life.label) : life.label;
}

/** One of the narrator's sentences, with commands for children and results for kinds. */
export function inWords(recording: Recording, sentence: string): string {
  return sentence.replace(/\b(t\d+) ends as .*?(?=;|$)|\bc\d+\b/g, (whole, turn: string | undefined) => {
    const life = recording.lives.get(turn ?? whole);
    if (!life) return whole;
    return turn ? `${turn} ends: ${resultOf(life).text}` : `“${commandOf(recording, life).slice(0, 40)}”`;
  });
}
