/** A job, as `jobs` shows it. */
export interface Listed {
  readonly number: number;
  /** One for each command of its pipeline. */
  readonly pids: readonly number[];
  readonly state: string;
  readonly text: string;
}

const ENTRY = /^\[(\d+)\][-+ ] +(\d+) (.+?) {2,}(.*)$/s;
const NEXT_COMMAND = /\n {5} *(\d+) [^|\n]*(?=\| )/g;

/** Reads what bash's own `jobs -l` printed. */
export function parseListing(printed: string): Listed[] {
  return printed.split(/\n(?=\[\d+\][-+ ] +\d+ )/).flatMap((entry) => {
    const [, number, pid, state, rest] = ENTRY.exec(entry) ?? [];
    if (state === undefined || rest === undefined) return [];
    const pids = [pid, ...Array.from(rest.matchAll(NEXT_COMMAND), ([, next]) => next)].map(Number);
    return { number: Number(number), pids, state, text: rest.replace(NEXT_COMMAND, ' ').replace(/ &$/, '') };
  });
}

/** `mark` is + for the current job, - for the one before, or a space. */
export function showJob({ number, pids, state, text }: Listed, mark: string, long: boolean): string {
  return `[${number}]${mark} ${long ? pids[0] : ''} ${state.padEnd(23)} ${text}${state === 'Running' ? ' &' : ''}`;
}
