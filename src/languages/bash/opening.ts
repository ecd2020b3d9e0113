import type { Source } from '../port.ts';
import { Code } from './code.ts';
import type { Places } from './files.ts';
import { defineWrapper, trapDefence } from './hooks.ts';
import type { JobDesk } from './jobs/desk.ts';
import { quote, toBytes } from './quote.ts';
import type { BashState } from './state.ts';

/** What a bash must do, beyond loading the state, before it runs one source. All text is latin1. */
export interface Opening {
  /** For the prelude. Most sources need none. */
  readonly extras: string;
  /** Goes before the source, on its first line. */
  readonly firstLine: string;
  /** A blank line at its end changes nothing. It would in an open here-document, or after a backslash. */
  readonly mayBePadded: boolean;
  readonly wrapsTrap: boolean;
  /** The script may take the EXIT trap from us. */
  readonly mayLoseHook: boolean;
}

const readsStatus = (code: Code): boolean =>
  code.has(/\$\{?\?|PIPESTATUS/) || code.mayRun('exit|return') || code.isOpenEnded;

const overlay = (env: NonNullable<Source['env']>): string =>
  Object.entries(env)
    .map(([name, value]) => `\n\\builtin export ${quote(toBytes(`${name}=${value}`))}`)
    .join('');

export function openingFor(source: Source, state: BashState, jobs: JobDesk, places: Places): Opening {
  const { code: carriedCode, finale, setOptions, functions } = state.carried();
  const { interactive, lastStatus = 0 } = source;
  const text = source.bytes.toString('latin1');
  const code = new Code(`${finale}\n${interactive?.startup ? 'source ' : ''}\n${text}`, carriedCode);
  const defence = trapDefence(code);
  const history = interactive && code.mayRun('history|fc') ? (interactive.history ?? []) : [];
  const needsWrapper = defence === 'wrapperAlone' || (defence !== 'none' && trapDefence(carriedCode) === 'none');
  const extras = [
    needsWrapper && defineWrapper(places, defence === 'wrapperAlone'),
    jobs.standIns(code, functions.names, interactive !== undefined),
    ...history.map((entry) => `\\builtin history -s -- ${quote(toBytes(entry))}`),
    interactive?.startup && `__turnscope_startup=${quote(toBytes(interactive.startup))}`,
    source.cwd && `__turnscope_finale+=${quote(`\n\\builtin cd -- ${quote(toBytes(source.cwd))} || \\builtin exit 1`)}`,
    source.env && `__turnscope_finale+=${quote(overlay(source.env))}`,
    interactive && setOptions && `__turnscope_finale+=${quote(`\n${setOptions}`)}`,
  ];
  // `$?` is restored only for a source that may read it. One with no command must not get it, or it would exit with the
  // last turn's status.
  const status = lastStatus !== 0 && /^\s*[^#\s]/m.test(text) && readsStatus(code) ? lastStatus : 0;
  return {
    extras: extras.filter(Boolean).join('\n'),
    firstLine: `{ \\builtin eval "$__turnscope_finale"; __turnscope_finish ${status} "$__turnscope_underscore" && \\builtin : "$_"; } 2>/dev/null; `,
    mayBePadded: !text.includes('<<') && !text.endsWith('\\'),
    wrapsTrap: defence !== 'none',
    // A script that ends in `exec` saves no state either, and that is expected. So one that mentions `exec` gets no
    // warning.
    mayLoseHook: defence === 'bypassed' || (defence !== 'none' && !code.has(/\bexec\b/)),
  };
}
