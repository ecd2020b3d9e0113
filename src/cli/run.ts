import type { Command } from 'commander';
import { runBatch } from '../hosts/batch.ts';
import { inlineScript, readScript, requireBashEncoding } from '../hosts/script.ts';
import { inheritedDescriptors } from './descriptors.ts';
import { parseDuration } from './duration.ts';
import { withInspector } from './inspect.ts';
import { languageOption, parseCount, parseSize, type ShellFlags, shellOptions, withShellFlags } from './shared.ts';

interface RunFlags extends ShellFlags {
  command?: string;
  check?: boolean;
  timeout?: number;
  grace?: number;
  json?: boolean;
  terminal?: boolean;
  maxMemory?: number;
  maxProcesses?: number;
}

export function addRun(program: Command): void {
  withShellFlags(program.command('run'), 'unrestricted')
    .description('run one script as a turn, and stop whatever it leaves behind')
    .usage('[options] [FILE | -c SOURCE | -] [ARGS...]')
    .argument('[words...]', 'the file (- for stdin) unless -c is given, then the arguments $1, $2, ...')
    .option('-c, --command <source>', 'run this text')
    .addOption(languageOption().default(undefined, 'ral for a .ral file, or else bash'))
    .option('--check', 'only parse and typecheck it')
    .option('--timeout <time>', 'stop it after this long: seconds, or 500ms, 2m (0 for never)', parseDuration)
    .option('--grace <time>', 'the time between the first signal and SIGKILL (default: 500ms)', parseDuration)
    .option('--terminal', 'run it on a pseudo-terminal of its own, on which our stdin is typed')
    .option('--max-memory <size>', 'stop it once its processes use more, such as 512M or 2G', parseSize)
    .option('--max-processes <count>', 'stop it once it has more', parseCount)
    .option('--json', 'capture the output, and print the outcome as JSON')
    .passThroughOptions()
    .addHelpText(
      'after',
      `
It exits with the script's status: 124 at the timeout, 130 on Ctrl-C.

Examples:
  turnscope run --timeout 2m ./test.sh --verbose
  turnscope run --json -c 'make 2>&1 | tail'`,
    )
    .action(async (words: string[], flags: RunFlags, command: Command) => {
      const descriptors = inheritedDescriptors();
      const script =
        flags.command === undefined
          ? await readScript(words.shift() ?? command.error('error: give a FILE, -c SOURCE, or - for stdin'))
          : inlineScript(flags.command);
      const { timeout, grace: graceMs, json = false, check = false } = flags;
      const { maxMemory: memoryBytes, maxProcesses: processes } = flags;
      const limits = (memoryBytes ?? processes) ? { memoryBytes, processes } : undefined;
      const language = flags.lang ?? (/\.ral$/i.test(script.name) ? 'ral' : 'bash');
      if (language === 'bash' && flags.command === undefined) requireBashEncoding(script);
      process.exitCode = await withInspector(flags.inspect, (onShell) =>
        runBatch(script, words, {
          timeoutMs: timeout || undefined,
          shell: { ...shellOptions(flags), language, graceMs, limits },
          terminal: flags.terminal ?? false,
          descriptors,
          json,
          check,
          onShell,
        }),
      );
    });
}
