/** Lists the trees that a process belongs to, innermost last, as `:mark::mark:`. */
export const MARKS_VARIABLE = 'TURNSCOPE_MARKS';

/** A mark is a number: nine digits that name the engine, then nine that name the tree. */
const DIGITS = 9;

export function newEngineMark(): string {
  return String(10 ** (DIGITS - 1) + Math.floor(Math.random() * 9 * 10 ** (DIGITS - 1)));
}

export const treeMark = (engineMark: string, serial: number): string =>
  engineMark + String(serial % 10 ** DIGITS).padStart(DIGITS, '0');

/** An enclosing turnscope must still find what we start, even when `env` replaces the environment. */
export const inheritedMarks = (): string => process.env[MARKS_VARIABLE] ?? '';

/** What a process's environment says: that it is this tree's, a sibling tree's, or nothing. */
export function readMarks(environment: string, mark: string): 'ours' | 'sibling' | 'none' {
  if (environment.includes(`:${mark}:`)) return 'ours';
  return environment.includes(`:${mark.slice(0, DIGITS)}`) ? 'sibling' : 'none';
}
