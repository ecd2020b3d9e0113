import type { StoryStep } from '../check.ts';
import { printable } from '../index.ts';

/** One step of a counterexample, as `check` and `replay` both print it. What the engine did not see is in brackets. */
export function storyLines(number: number, { happened, seen, consequences }: StoryStep): string {
  const lines = [
    `${String(number).padStart(4)}. ${seen ? happened : `(${happened})`}`,
    ...consequences.map((line) => `        → ${line}`),
  ];
  return lines.map((line) => `${printable(line)}\n`).join('');
}
