import { type Command, Option } from 'commander';
import type { ShellOptions } from '../index.ts';
import { inspectOption, withInspector } from './inspect.ts';
import { languageOption, profileOption } from './shared.ts';

type ReplFlags = Pick<ShellOptions, 'profile' | 'backend' | 'journal'> & {
  inspect?: boolean;
  norc?: boolean;
  lang?: ShellOptions['language'];
};

export function addRepl(program: Command): void {
  program
    .command('repl', { isDefault: true })
    .description('an interactive shell (the default command)')
    .addOption(languageOption().default('bash'))
    .addOption(profileOption('unrestricted'))
    .addOption(new Option('--backend <name>', 'the process backend').choices(['native', 'portable']))
    .option('--journal <file>', 'write every event to this file')
    .option('--norc', 'do not read ~/.bashrc')
    .addOption(inspectOption())
    .addHelpText('after', '\nInside it, :help lists its own commands.\n\nExample:\n  turnscope --lang ral')
    .allowExcessArguments()
    .action(async ({ lang: language, profile, backend, journal, inspect, norc }: ReplFlags, command: Command) => {
      if (command.args.length > 0)
        command.error(`error: unknown command '${command.args[0]}'; to run a file, use turnscope run FILE`);
      const { runRepl } = await import('../hosts/repl/repl.ts');
      process.exitCode = await withInspector(inspect, (onShell) =>
        runRepl({ language, profile, backend, journal, rc: !norc }, onShell),
      );
    });
}
