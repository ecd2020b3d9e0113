import { inspect } from 'node:util';
import type { TerminalSize } from '../effects/backends/backend.ts';
import type { Capabilities } from '../effects/grants/grant.ts';
import { HOST_PATTERN } from '../effects/grants/hosts.ts';
import { hasProc } from '../effects/processes/proc-files.ts';
import type { Allow } from '../effects/profiles/profile.ts';
import type { Limits } from '../effects/watching/limits.ts';

/** Misuse throws. Each check names the option and shows the bad value. */
export function refuse(name: string, wanted: string, value: unknown, Kind = TypeError): never {
  throw new Kind(`${name} must be ${wanted}, but it is ${inspect(value, { depth: 0, maxStringLength: 60 })}`);
}

/** Absent and Infinity both mean never. */
export function duration(name: string, value: number | undefined): number | null {
  if (value === undefined || value === Infinity) return null;
  if (typeof value !== 'number') refuse(name, 'a number of milliseconds', value);
  if (!(value >= 0)) refuse(name, 'zero or more milliseconds', value, RangeError);
  return value;
}

export function integerUpTo(name: string, value: number, most: number): number {
  if (!Number.isInteger(value) || value < 0 || value > most) {
    refuse(name, `a whole number from 0 to ${most}`, value, RangeError);
  }
  return value;
}

export function oneOf<Value extends string>(name: string, value: Value | undefined, allowed: readonly string[]): void {
  if (value !== undefined && !allowed.includes(value))
    refuse(name, allowed.map((item) => `'${item}'`).join(' or '), value);
}

export function optional(name: string, value: unknown, type: 'function' | 'boolean' | 'string'): void {
  if (value !== undefined && typeof value !== type) refuse(name, `a ${type}`, value);
}

/** Text that the operating system will see as a C string. */
export function systemText(name: string, value: string): string {
  if (typeof value !== 'string' || value.includes('\0')) refuse(name, 'a string without NUL', value);
  return value;
}

export function bytesOrText(name: string, value: unknown): asserts value is string | Uint8Array {
  if (typeof value !== 'string' && !(value instanceof Uint8Array)) refuse(name, 'a string or a Uint8Array', value);
}

export function abortSignal(value: AbortSignal | undefined): void {
  if (value !== undefined && typeof value?.addEventListener !== 'function') refuse('signal', 'an AbortSignal', value);
}

/** A misspelt option would otherwise be dropped in silence, and with it a timeout or a limit. */
export function knownKeys(name: string, options: object, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null) refuse(name, 'an object', options);
  for (const [key, value] of Object.entries(options)) {
    if (value !== undefined && !known.includes(key)) {
      throw new TypeError(`${name} has no option '${key}'; it takes ${known.join(', ')}`);
    }
  }
}

/** Values stay out of these messages, since they may be secrets. */
export function environment(env: Readonly<Record<string, string | undefined>>): Record<string, string> {
  if (typeof env !== 'object' || env === null) refuse('env', 'an object', typeof env);
  const entries = Object.entries(env).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) {
    if (!/^[^=\0]+$/.test(name)) refuse('a name in env', "neither empty nor hold '=' or NUL", name);
    if (typeof value !== 'string' || value.includes('\0'))
      throw new TypeError(`env.${name} must be a string without NUL`);
  }
  return Object.fromEntries(entries) as Record<string, string>;
}

function strings(name: string, list: readonly string[] | undefined): void {
  if (list !== undefined && !Array.isArray(list)) refuse(name, 'an array of strings', list);
  for (const item of list ?? [])
    if (systemText(`each of ${name}`, item) === '' && /\.fs|^allow/.test(name))
      refuse(`each of ${name}`, 'a path', item);
}

const DEFAULT_SIZE = { columns: 120, rows: 40 };
const MOST_CELLS = 1000;

/** What to run a command on: a pseudo-terminal of 120 by 40, or of this size. */
export type TerminalOption = boolean | Partial<TerminalSize>;

export function terminalSize(value: TerminalOption | undefined, otherwise = DEFAULT_SIZE): TerminalSize | undefined {
  if (typeof value !== 'object') {
    optional('terminal', value, 'boolean');
    return value ? otherwise : undefined;
  }
  knownKeys('terminal', value, ['columns', 'rows']);
  const { columns = otherwise.columns, rows = otherwise.rows } = value;
  for (const [name, cells] of Object.entries({ columns, rows }))
    if (!Number.isInteger(cells) || cells < 2 || cells > MOST_CELLS)
      refuse(name, `a whole number from 2 to ${MOST_CELLS}`, cells, RangeError);
  return { columns, rows };
}

/** The variables for one call, with the one that names the terminal's kind. */
export function overlay(
  env: Readonly<Record<string, string>> | undefined,
  terminal: TerminalOption | undefined,
): Record<string, string> | undefined {
  const wrong = Object.keys(environment(env ?? {})).find((name) => !/^[a-zA-Z_]\w*$/.test(name));
  if (wrong !== undefined) refuse('a name in env', 'letters, digits and underscores', wrong);
  return terminal ? { TERM: 'xterm-256color', ...environment(env ?? {}) } : env && environment(env);
}

export function limits(value: Limits | undefined): Limits | undefined {
  if (value === undefined) return undefined;
  knownKeys('limits', value, ['memoryBytes', 'processes']);
  for (const [name, most] of Object.entries(value))
    if (most !== undefined && !(typeof most === 'number' && most > 0))
      refuse(`limits.${name}`, 'more than zero', most, RangeError);
  if (!hasProc) throw new Error('limits need Linux');
  return value;
}

export function allowances(allow: Allow = {}): Allow {
  knownKeys('allow', allow, ['write', 'read', 'env', 'sockets']);
  for (const [name, list] of Object.entries(allow)) strings(`allow.${name}`, list);
  return allow;
}

export function capabilities(value: Capabilities | undefined): Capabilities | undefined {
  if (value === undefined) return undefined;
  knownKeys('capabilities', value, ['exec', 'fs', 'net']);
  const { exec, fs, net } = value;
  if (typeof net === 'object') {
    knownKeys('capabilities.net', net, ['hosts']);
    strings('capabilities.net.hosts', net.hosts ?? (null as never));
    const wrong = net.hosts.find((host) => !HOST_PATTERN.test(host));
    if (wrong !== undefined)
      refuse('each of capabilities.net.hosts', 'a host, such as *.example.com or db:5432', wrong);
  } else optional('capabilities.net', net, 'boolean');
  if (fs !== undefined) knownKeys('capabilities.fs', fs, ['read', 'write']);
  for (const access of ['read', 'write'] as const) strings(`capabilities.fs.${access}`, fs?.[access]);
  if (exec !== undefined && (Object(exec) !== exec || Array.isArray(exec)))
    refuse('capabilities.exec', 'an object, such as { git: [] }', exec);
  for (const [name, args] of Object.entries(exec ?? {})) strings(`capabilities.exec.${name}`, args ?? (null as never));
  return value;
}
