import { InvalidArgumentError, Option } from 'commander';

export const languageOption = (): Option => new Option('--lang <name>', 'the language').choices(['bash', 'ral']);

export const profileOption = (initial: string): Option =>
  new Option(
    '--profile <name>',
    'what commands may do: anything; write only here and in a private temporary folder; or neither write nor use the network',
  )
    .choices(['unrestricted', 'workspace', 'read-only'])
    .default(initial);

export function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above zero.');
  return Number(text);
}
