import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ShellOptions } from '../index.ts';
import { inspectOption } from './inspect.ts';

/** The flags of every command that opens a shell. */
export interface ShellFlags extends Pick<ShellOptions, 'profile' | 'cwd' | 'journal'> {
  lang?: ShellOptions['language'];
  allowWrite?: string[];
  allowRead?: string[];
  allowEnv?: string[];
  allowSocket?: string[];
  net?: string;
  inspect?: boolean;
}

const addPath = (path: string, earlier: string[] = []): string[] => [...earlier, resolve(path)];

function parseFolder(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new InvalidArgumentError('There is no such folder.');
  return resolve(path);
}

export const languageOption = (): Option => new Option('--lang <name>', 'the language').choices(['bash', 'ral']);

export const withShellFlags = (command: Command, profile: ShellOptions['profile']): Command =>
  command
    .option('--cwd <folder>', 'where to start, which is also the workspace', parseFolder)
    .addOption(
      new Option(
        '--profile <name>',
        'what commands may do: anything; write only in the workspace; or neither write nor use the network',
      )
        .choices(['unrestricted', 'workspace', 'read-only'])
        .default(profile),
    )
    .option('--allow-write <path>', 'let the profile write here too (each --allow flag may be repeated)', addPath)
    .option('--allow-read <path>', 'let it read this credential store', addPath)
    .option(
      '--allow-env <name>',
      'pass on this variable, although it looks like a credential',
      (names, earlier: string[] = []) => [...earlier, ...names.split(',')],
    )
    .option('--allow-socket <path>', 'let it connect to this socket', addPath)
    .option('--net <off|hosts>', 'no network, or only HTTP and HTTPS to these, such as *.npmjs.org,db:5432')
    .option('--journal <file>', 'write every event to this file')
    .addOption(inspectOption());

export function shellOptions(flags: ShellFlags): ShellOptions {
  const { lang: language, profile, cwd, journal, net } = flags;
  const allow = { write: flags.allowWrite, read: flags.allowRead, env: flags.allowEnv, sockets: flags.allowSocket };
  const capabilities =
    net === undefined ? undefined : { net: net !== 'off' && { hosts: net.split(',').map((host) => host.trim()) } };
  return { language, profile, cwd, journal, allow, capabilities };
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above zero.');
  return Number(text);
}

export function parseSize(text: string): number {
  const [, amount, unit = ''] = /^(\d+\.?\d*)(?:([KMGT])(?:i?B)?)?$/i.exec(text) ?? [];
  if (!Number(amount)) throw new InvalidArgumentError('Give bytes, or a number with K, M, G or T, such as 512M.');
  return Math.ceil(Number(amount) * 1024 ** ' KMGT'.indexOf(unit.toUpperCase() || ' '));
}
