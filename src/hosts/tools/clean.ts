// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are what this file is about
import stripAnsi from 'strip-ansi';
import { Emulator } from '../../index.ts';

/** A bell, and the shifts that some terminals' resets send, stand for no text. */
const SILENT = /[\x07\x0e\x0f]|\x1b[()][\w]|\x1b[=>78]/g;
const CONTROL = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;
const ERASES_LINE = /\x1b\[2K|(?<=\r)\x1b\[0?[KJ]/;
const SHOWS_PROGRESS = /\d\s*%|\d\s*\/\s*\d|\d\s*[kKMG]i?B|[⠀-⣿█-▓━─]|[=#.-]{4}|^\s*[|/\\-](?:\s|$)|\s[|/\\-]\s*$/;
const MOVES_UP = /\x1b\[(\d*)[AF]/g;

/** How far a redraw may reach back, and how many lines are emulated at a time. */
const [REACH, MOST_LINES] = [100, 2000];
const WIDEST = 1000;

const caret = (character: string): string => {
  const code = character.charCodeAt(0);
  return code > 0x7f ? `\\x${code.toString(16)}` : `^${String.fromCharCode(code ^ 0x40)}`;
};

const wordsOf = (text: string): string => text.replace(/[^\p{L}]+/gu, '').slice(0, 6);

/** A CR may be a redraw, or a stray one from a CRLF file. So what comes before it goes only if it was plainly superseded. */
function lastStates(line: string): string {
  const raw = line.replaceAll('\r', '\n\r').split('\n');
  const states = raw.map((state) => stripAnsi(state).replace('\r', ''));
  const last = states.findLastIndex((state) => state.trim() !== '');
  const isSuperseded = (state: string, index: number): boolean =>
    state.trim() === '' ||
    states[0] === '' ||
    ERASES_LINE.test(raw[index + 1] ?? '') ||
    SHOWS_PROGRESS.test(state) ||
    wordsOf(state) === wordsOf(states[index + 1] ?? '');
  return states.filter((state, index) => index === last || (index < last && !isSuperseded(state, index))).join('^M');
}

/** Without escape codes and superseded progress. Other control characters are shown, as `^@` is for NUL. */
export function clean(raw: string): string {
  if (!/[\0-\x08\x0b-\x1f\x7f-\x9f]/.test(raw)) return raw.toWellFormed();
  const lines = raw.replaceAll('\r\n', '\n').replace(/^[^\r\n]*\r[^\n]*/gm, lastStates);
  let plain = stripAnsi(lines).replace(SILENT, '');
  // man's bold, and a spinner's step back.
  for (let rounds = 0; rounds < 80 && /[^\n\x08]\x08/.test(plain); rounds++)
    plain = plain.replace(/[^\n\x08]\x08/g, '');
  return plain.replace(CONTROL, caret).toWellFormed();
}

async function emulated(lines: readonly string[], columns: number | undefined): Promise<string> {
  const widest = lines.reduce((most, line) => Math.max(most, line.length), 80);
  const width = columns ?? Math.min(widest, WIDEST);
  const wrapped = lines.reduce((count, line) => count + Math.floor(line.length / width), 0);
  const emulator = new Emulator({ columns: width, rows: REACH }, undefined, MOST_LINES + REACH + wrapped);
  await emulator.write(lines.join('\r\n').replaceAll('\0', '^@'));
  return (await emulator.screen(true)).text;
}

/** The same, but where a display moves the cursor up to redraw itself, only its last state. `columns` is for a terminal's output. */
export async function render(raw: string, columns?: number): Promise<string> {
  if (raw.search(MOVES_UP) < 0) return clean(raw);
  const lines = raw.split('\n');
  const rises = lines.map((line) =>
    [...line.matchAll(MOVES_UP)].reduce((sum, [, count]) => sum + Number(count || 1), 0),
  );
  const nextRise = (from: number): number => {
    for (let index = from; index < rises.length; index++) if (rises[index]) return index;
    return -1;
  };
  const parts: string[] = [];
  let done = 0;
  for (let first = nextRise(0); first >= 0; first = nextRise(done)) {
    const start = Math.max(done, first - REACH);
    let [end, latest, height] = [first, first, first - start];
    for (
      ;
      end < lines.length && end - latest <= Math.min(rises[latest] as number, REACH) && height < MOST_LINES;
      end++
    ) {
      height += 1 - (rises[end] as number);
      if (rises[end]) latest = end;
    }
    if (start > done) parts.push(clean(lines.slice(done, start).join('\n')));
    parts.push(await emulated(lines.slice(start, end), columns));
    done = end;
  }
  return [...parts, ...(done < lines.length ? [clean(lines.slice(done).join('\n'))] : [])].join('\n');
}

const SAMPLE = 8192;

export function isBinary(raw: string): boolean {
  const sample = raw.slice(0, SAMPLE);
  const strange = sample.match(/[\x01-\x06\x10-\x1a\x1c-\x1f]|\0(?=\0)/g)?.length ?? 0;
  return strange > 4 && strange > sample.length / 50;
}
