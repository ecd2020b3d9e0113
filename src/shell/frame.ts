import type { Capabilities } from '../effects/grants/grant.ts';
import type { Stream } from '../effects/output/pump.ts';
import type { Limits } from '../effects/watching/limits.ts';
import type { Interactive, Source } from '../languages/port.ts';
import type { Exchange } from './exchange.ts';
import {
  abortSignal,
  bytesOrText,
  capabilities,
  duration,
  knownKeys,
  limits,
  oneOf,
  optional,
  overlay,
  refuse,
  systemText,
  type TerminalOption,
  terminalSize,
} from './options.ts';
import type { Turn, TurnOutcome } from './outcome.ts';

const MOST_SOURCE_BYTES = 64 * 2 ** 20;

/** The turn runs on the host's own streams. If the host has a terminal, the turn is lent it. */
export interface Inherit {
  readonly regime: 'inherit';
  /** Ctrl-Z then ends the turn as stopped, and leaves a worker to `resume`. Otherwise it is ignored. */
  readonly jobControl?: boolean;
  /** For a host that is reading its own stdin. */
  readonly emptyStdin?: boolean;
}

export interface CaptureOptions {
  /** Empty by default. `{ from: 'host' }` passes on the host's own stdin. */
  readonly stdin?: string | Uint8Array | { readonly from: 'host' };
  /** Sends stderr to stdout, in the order written. */
  readonly mergeStderr?: boolean;
  /** With `buffer`, the result's `stdout` and `stderr` are bytes. */
  readonly encoding?: 'utf8' | 'buffer';
  /** Gets all of the output as it comes, in whole characters, whatever `maxOutputBytes` is. */
  readonly onOutput?: (text: string, stream: Stream) => void;
  /** Gets what ral's `surface` is given, as JSON. */
  readonly onSurface?: (value: unknown) => void;
  /** A turn still running after this long becomes a worker, and returns as `yielded`. */
  readonly yieldAfterMs?: number;
  /** Runs it on a pseudo-terminal. All its output is then `stdout`, with the terminal's CRLF. */
  readonly terminal?: TerminalOption;
  /** It also yields when it asks for input. Its stdin then stays open, for the worker's `write`. */
  readonly yieldOnInput?: boolean;
}

/** The turn's streams go to bounded buffers, which the outcome holds. */
export interface Capture extends CaptureOptions {
  readonly regime: 'capture';
}

interface ScopeOptions {
  /** The exchange that the turn belongs to. By default it hangs under the shell's root. */
  readonly scope?: Exchange;
  readonly signal?: AbortSignal;
  /** Counts from the turn's start, not from its submission. */
  readonly timeoutMs?: number;
  /** Narrows what the shell allows. Relative paths start at the turn's directory. */
  readonly capabilities?: Capabilities;
  /** Past one of these, or of the shell's, it is cancelled. */
  readonly limits?: Limits;
  /** More variables, for this turn alone. */
  readonly env?: Readonly<Record<string, string>>;
  /** The directory for this turn alone, from the shell's. The shell stays where it is. */
  readonly cwd?: string;
}

/** Text in the shell's language, or one program and its arguments. */
export type Command = string | readonly string[];

export interface RunOptions extends CaptureOptions, ScopeOptions {}

export type NestedOptions<Options> = Omit<Options, 'scope'>;

/** What a lifecycle callback is given. */
export interface HookContext {
  readonly source: string;
  /** Aborts when the turn is cancelled. The callback then has the grace to return. */
  readonly signal: AbortSignal;
  /** A nested turn. `shell.run` would queue behind the turn that is waiting for this callback. */
  run(source: Command, options?: NestedOptions<RunOptions>): Promise<Turn>;
  evalTurn(source: Command, frame: NestedOptions<Frame>): Promise<TurnOutcome>;
}

/** They run in this order, and never for a static or skipped turn. A throw becomes a warning. */
export interface Hooks {
  preExec?(context: HookContext): unknown;
  chpwd?(change: { readonly from: string; readonly to: string }, context: HookContext): unknown;
  postExec?(outcome: TurnOutcome, context: HookContext): unknown;
}

/** The policy for one turn. Hosts differ only in the frames that they supply. */
export interface Frame extends ScopeOptions {
  readonly io: Inherit | Capture;
  readonly hooks?: Hooks;
  /** Installs ral's `watch`. It gets each line with its label, also after the turn has ended. */
  readonly onWatch?: (line: string) => void;
  /** Stop after the static phase. A source that passes it gives status 0. */
  readonly checkOnly?: boolean;
  /** The lifetime of every worker born in the turn. */
  readonly workerLifetimeMs?: number;
  readonly interactive?: Interactive;
  readonly script?: {
    /** The file that the source was read from, which then runs under its own name. */
    readonly path?: string;
    readonly args?: readonly string[];
    /** Descriptors of the host's, above 2, that its programs get under the same numbers. */
    readonly descriptors?: readonly number[];
  };
}

const CAPTURE_KEYS = [
  'stdin',
  'encoding',
  'mergeStderr',
  'onOutput',
  'onSurface',
  'yieldAfterMs',
  'terminal',
  'yieldOnInput',
];
const SCOPE_KEYS = ['scope', 'signal', 'timeoutMs', 'capabilities', 'limits', 'env', 'cwd'];
const FRAME_KEYS = ['io', 'hooks', 'onWatch', 'checkOnly', 'workerLifetimeMs', 'script', 'interactive', ...SCOPE_KEYS];
const HOOK_NAMES = ['preExec', 'chpwd', 'postExec'] as const;

export function captureFrame(options: RunOptions): Frame {
  knownKeys('run', options, [...SCOPE_KEYS, ...CAPTURE_KEYS]);
  const { scope, signal, timeoutMs, capabilities, limits, env, cwd, ...capture } = options;
  return { io: { regime: 'capture', ...capture }, scope, signal, timeoutMs, capabilities, limits, env, cwd };
}

export const isHostStdin = (stdin: CaptureOptions['stdin']): boolean =>
  (stdin as { from?: string } | null | undefined)?.from === 'host';

export function checkFrame(frame: Frame): void {
  knownKeys('the frame', frame, FRAME_KEYS);
  const { io, hooks } = frame;
  if (io?.regime === 'capture') {
    knownKeys('a capture', io, ['regime', ...CAPTURE_KEYS]);
    if (io.stdin !== undefined && !isHostStdin(io.stdin)) bytesOrText('stdin', io.stdin);
    oneOf('encoding', io.encoding, ['utf8', 'buffer']);
    optional('mergeStderr', io.mergeStderr, 'boolean');
    optional('onOutput', io.onOutput, 'function');
    optional('onSurface', io.onSurface, 'function');
    optional('yieldOnInput', io.yieldOnInput, 'boolean');
    terminalSize(io.terminal);
    duration('yieldAfterMs', io.yieldAfterMs);
  } else if (io?.regime === 'inherit') knownKeys('io', io, ['regime', 'jobControl', 'emptyStdin']);
  else refuse('io', "{ regime: 'inherit' } or { regime: 'capture' }", io);
  for (const name of HOOK_NAMES) optional(`hooks.${name}`, hooks?.[name], 'function');
  for (const fd of frame.script?.descriptors ?? [])
    if (!Number.isInteger(fd) || fd < 3) refuse('each of script.descriptors', 'a whole number above 2', fd);
  if (frame.interactive !== undefined) knownKeys('interactive', frame.interactive, ['history', 'startup']);
  optional('interactive.startup', frame.interactive?.startup, 'string');
  optional('onWatch', frame.onWatch, 'function');
  optional('checkOnly', frame.checkOnly, 'boolean');
  capabilities(frame.capabilities);
  limits(frame.limits);
  overlay(frame.env, false);
  abortSignal(frame.signal);
  duration('timeoutMs', frame.timeoutMs);
  duration('workerLifetimeMs', frame.workerLifetimeMs);
}

const quoted = (word: string): string => (/^[\w./+@:,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function sourceOf(
  given: Command | Uint8Array,
  { script = {}, cwd }: Pick<Frame, 'script' | 'cwd'> = {},
): Source {
  const argv = Array.isArray(given)
    ? given.map((word) => systemText('each word of an argument list', word))
    : undefined;
  if (argv && !argv[0]) refuse('an argument list', 'a program and its arguments', given);
  const source = argv?.map(quoted).join(' ') ?? (given as string | Uint8Array);
  bytesOrText('source', source);
  const size = Buffer.byteLength(source);
  if (size > MOST_SOURCE_BYTES) throw new RangeError(`a source may have at most 64 MiB, but this has ${size} bytes`);
  return {
    bytes: Buffer.from(source),
    argv,
    cwd: cwd === undefined ? undefined : systemText('cwd', cwd) || '.',
    path: script.path === undefined ? undefined : systemText('script.path', script.path),
    args: (script.args ?? []).map((arg) => systemText('each of script.args', arg)),
  };
}
