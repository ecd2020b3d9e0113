import { type Command, Option } from 'commander';
import type { ShellOptions } from '../index.ts';
import { withInspector } from './inspect.ts';
import { languageOption, type ShellFlags, shellOptions, withShellFlags } from './shared.ts';

type ReplFlags = ShellFlags & Pick<ShellOptions, 'backend'> & { norc?: boolean };

export function addRepl(program: Command): void {
  withShellFlags(program.command('repl', { isDefault: true }), 'unrestricted')
    .description('an interactive shell (the default command)')
    .addOption(languageOption().default('bash'))
    .addOption(new Option('--backend <name>', 'the process backend').choices(['native', 'portable']))
    .option('--norc', 'do not read ~/.bashrc')
    .addHelpText('after', '\nInside it, :help lists its own commands.\n\nExample:\n  turnscope --lang ral')
    .allowExcessArguments()
    .action(async (flags: ReplFlags, command: Command) => {
      if (command.args.length > 0)
        command.error(`error: unknown command '${command.args[0]}'; to run a file, use turnscope run FILE`);
      const { runRepl } = await import('../hosts/repl/repl.ts');
      process.exitCode = await withInspector(flags.inspect, (onShell) =>
        runRepl({ ...shellOptions(flags), backend: flags.backend, rc: !flags.norc }, onShell),
      );
    });
}
